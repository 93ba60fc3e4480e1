"""Delete documents, and change their metadata."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from nearbit.config import Config
from nearbit.engine.index import Index
from nearbit.engine.intake import check_metadata, merge_patch
from nearbit.engine.loading import PAGE_DOCUMENTS, is_bulky, read_page
from nearbit.engine.mirror import Mirror
from nearbit.engine.records import FORMAT, Entry, State, encoded
from nearbit.engine.writer import Change, Outdated, Writer, batch_of
from nearbit.results import Document
from nearbit.store.contract import Store
from sketchcore.arrays import Ints


async def delete[Key: (str, int)](
    writer: Writer, keys: Sequence[Key], rows_of: Callable[[Index, Sequence[Key]], Ints], *, slow: bool = False
) -> int:
    """Delete by id or by number, a page to a commit, and count the documents that could still be seen.

    `rows_of` runs as each commit is planned. By then a number may name a changed document, or after a failover another
    one altogether, so it must check again whatever the number was chosen for.
    """
    deleted = 0
    for first in range(0, len(keys), PAGE_DOCUMENTS):
        page = keys[first : first + PAGE_DOCUMENTS]
        deleted += await _delete_page(writer, page, rows_of, slow or is_bulky(len(page)))
    return deleted


async def reap(writer: Writer, mirror: Mirror) -> None:
    """Log the deletes of the documents that have expired."""

    def still_expired(index: Index, numbers: Sequence[int]) -> Ints:
        rows = index.rows_numbered(numbers)
        return rows.compress(~index.visible[rows])

    slow = is_bulky(len(mirror.index.expired))
    numbers = await mirror.read(lambda index: index.numbers[list(index.expired)].tolist(), slow=slow)
    await delete(writer, numbers, still_expired)


async def _delete_page[Key: (str, int)](
    writer: Writer, keys: Sequence[Key], rows_of: Callable[[Index, Sequence[Key]], Ints], slow: bool
) -> int:
    seen = 0

    def change(state: State, index: Index) -> Change | None:
        nonlocal seen
        rows = rows_of(index, keys)
        seen = int(index.visible[rows].sum())
        if not len(rows):
            return None
        state = replace(state, writes=state.writes + len(rows))
        entry = Entry(FORMAT, state, removed=index.numbers[rows].tolist())
        batch = batch_of(entry, len(index), removed_members=index.members(rows))
        return Change(state, batch, lambda index: index.remove(rows))

    await writer.transact(lambda mirror: mirror.read(partial(change, mirror.state), slow=slow))
    return seen


async def patch_metadata(
    writer: Writer, store: Store, document_id: str, patch: dict[str, object], config: Config
) -> Document:
    check_metadata(patch, config)
    patched: list[Document] = []

    def locate(index: Index) -> tuple[int, int, str]:
        row = index.row(document_id)
        return row, int(index.numbers[row]), index.hex_code(row)

    async def plan(mirror: Mirror) -> Change:
        row, number, code = await mirror.read(locate)
        document = (await read_page(store, mirror.address, [number])).documents.get(number)
        if document is None:
            raise Outdated
        document.metadata = merge_patch(document.metadata, patch)
        check_metadata(document.metadata, config)
        patched.append(document.presented(code, mirror.index.version))
        entry = Entry(FORMAT, mirror.state, patched=[number])
        batch = batch_of(entry, len(mirror.index), documents={number: encoded(document)})
        return Change(mirror.state, batch, lambda index: index.set_metadata(row, document.metadata))

    await writer.transact(plan)
    return patched[-1]
