"""Delete by ids or by a filter."""

from collections.abc import Sequence

from nearbit.engine.collection import Collection
from nearbit.engine.editing import delete
from nearbit.engine.index import Index
from nearbit.engine.selecting import required_filter
from nearbit.requests.documents import DeleteRequest
from sketchcore.arrays import Ints


async def delete_matching(collection: Collection, request: DeleteRequest) -> int:
    mirror = collection.replica.serving
    if request.ids is not None:
        collection.config.require("max_batch", len(request.ids), "The number of ids")
        ids = [*dict.fromkeys(request.ids)]
        if request.dry_run:
            return await mirror.read(lambda index: int(index.visible[index.stored_rows(ids)].sum()), slow=True)
        return await delete(collection.writer, ids, Index.stored_rows)

    filter = required_filter(request.filter or {}, collection.config)
    numbers = await mirror.read(lambda index: index.numbers[index.visible & index.columns.mask(filter)], slow=True)

    def still_matching(index: Index, numbers: Sequence[int]) -> Ints:
        rows = index.rows_numbered(numbers)
        return rows.compress(index.columns.matches(filter)[rows])

    if request.dry_run:
        return len(numbers)
    return await delete(collection.writer, numbers.tolist(), still_matching, slow=True)
