"""Delete documents, and change their metadata."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from nearbit.config import Config
from nearbit.engine.index import Index
from nearbit.engine.intake import check_metadata, merged
from nearbit.engine.loading import PAGE_DOCUMENTS, is_bulky, read_page
from nearbit.engine.mirror import Mirror
from nearbit.engine.records import FORMAT, Entry, State, encoded
from nearbit.engine.writer import Change, Outdated, Writer, batch_of
from nearbit.results import Document
from nearbit.store.contract import Store
from sketchcore.arrays import Ints

Key = TypeVar("Key", str, int)


async def delete(writer: Writer, keys: Sequence[Key], rows_of: Callable[[Index, Sequence[Key]], Ints]) -> int:
    """Delete by id or by number, a page to a commit, and count the documents that could still be seen."""
    deleted = 0
    for first in range(0, len(keys), PAGE_DOCUMENTS):
        deleted += await _delete_page(writer, keys[first : first + PAGE_DOCUMENTS], rows_of)
    return deleted


async def _delete_page(writer: Writer, keys: Sequence[Key], rows_of: Callable[[Index, Sequence[Key]], Ints]) -> int:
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

    await writer.transact(lambda mirror: mirror.read(partial(change, mirror.state), slow=is_bulky(len(keys))))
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
        document.metadata = merged(document.metadata, patch)
        check_metadata(document.metadata, config)
        patched.append(document.presented(code, mirror.index.version))
        entry = Entry(FORMAT, mirror.state, patched=[number])
        batch = batch_of(entry, len(mirror.index), documents={number: encoded(document)})
        return Change(mirror.state, batch, lambda index: index.set_metadata(row, document.metadata))

    await writer.transact(plan)
    return patched[-1]
