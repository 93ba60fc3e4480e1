"""Shingles of stored documents. They are made from the store's texts when needed, and never kept."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from nearbit.engine.concurrency import run
from nearbit.engine.loading import is_bulky, read_pages
from nearbit.store.contract import Address, Store
from sketchcore.arrays import Ints
from sketchcore.text.shingles import Shingles

_QUICK_SHINGLES = 20_000  # about half a millisecond


class ShingledPage(NamedTuple):
    """The documents at `span` of the numbers asked for. One that has just been deleted has no id and no shingles."""

    span: slice
    ids: list[str]
    shingles: Shingles
    bulky: bool


def are_many(shingles: Shingles) -> bool:
    """Too many to compare on the event loop."""
    return len(shingles.hashes) > _QUICK_SHINGLES


async def shingled(texts: Sequence[str]) -> Shingles:
    return await run(Shingles.of, texts, slow=is_bulky(len(texts), sum(map(len, texts))))


async def shingled_pages(store: Store, address: Address, numbers: Ints) -> AsyncIterator[ShingledPage]:
    wanted, done = numbers.tolist(), 0
    async for page in read_pages(store, address, wanted):
        span = slice(done, done := done + page.covered)
        documents = [page.documents.get(number) for number in wanted[span]]
        shingles = await shingled([document.text if document else "" for document in documents])
        yield ShingledPage(span, [document.id if document else "" for document in documents], shingles, page.bulky)


async def read_shingles(store: Store, address: Address, numbers: Ints) -> ShingledPage:
    """All of `numbers` as one page."""
    pages = [page async for page in shingled_pages(store, address, numbers)]
    bulky = len(pages) > 1 or any(page.bulky for page in pages)
    shingles = await run(Shingles.joined, [page.shingles for page in pages], slow=bulky)
    return ShingledPage(slice(len(numbers)), [id for page in pages for id in page.ids], shingles, bulky)
