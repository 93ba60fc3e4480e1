"""Shingles of stored documents. They are made from the store's texts when needed, and never kept."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from nearbit.engine.concurrency import run
from nearbit.engine.loading import Page, is_bulky
from nearbit.engine.mirror import Mirror
from nearbit.engine.versions import Versions, read_versions
from nearbit.store.contract import Store
from sketchcore.text.shingles import Shingles

_QUICK_SHINGLES = 20_000  # about half a millisecond


class ShingledPage(NamedTuple):
    """The documents at `span` of the versions asked for."""

    span: slice
    ids: list[str]
    shingles: Shingles
    gone: list[int]  # the places of those that were replaced or deleted just now, and so have no shingles
    bulky: bool


def are_many(shingles: Shingles) -> bool:
    """Too many to compare on the event loop."""
    return len(shingles.hashes) > _QUICK_SHINGLES


async def shingled(texts: Sequence[str]) -> Shingles:
    return await run(Shingles.of, texts, slow=is_bulky(len(texts), sum(map(len, texts))))


async def shingle_page(page: Page) -> tuple[list[str], Shingles]:
    documents = page.documents.values()
    return [document.id for document in documents], await shingled([document.content for document in documents])


async def shingled_pages(store: Store, mirror: Mirror, versions: Versions) -> AsyncIterator[ShingledPage]:
    done = 0
    async for asked, page in read_versions(store, mirror, versions):
        documents = map(page.documents.get, asked.numbers)
        shingles = await shingled([document.content if document else "" for document in documents])
        gone = [at for at, number in enumerate(asked.numbers) if number not in page.documents]
        yield ShingledPage(slice(done, done := done + page.covered), asked.ids, shingles, gone, page.bulky)
