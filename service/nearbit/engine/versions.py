"""Read from the store the very versions of documents that an index chose.

An index chooses at one moment and the store is read at a later one. In between a document may be replaced, and after
a failover its number may even belong to another text. What is read therefore counts only if it has the digest that
the index holds. A patch leaves the digest alone, since metadata is taken from the index.
"""

from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import NamedTuple, Self

from nearbit.engine.index import Index
from nearbit.engine.loading import Page, is_bulky, read_pages
from nearbit.engine.metadata import Filter
from nearbit.engine.mirror import Mirror
from nearbit.engine.replica import Replica
from nearbit.engine.selecting import is_slow
from nearbit.errors import StoreUnavailable
from nearbit.store.contract import Store
from sketchcore.arrays import Ints

READ_ATTEMPTS = 100


class Versions(NamedTuple):
    """Some documents as an index held them. Unlike rows, they keep their meaning while the index changes."""

    ids: list[str]
    numbers: list[int]
    digests: list[int]

    @classmethod
    def at(cls, index: Index, rows: Ints) -> Self:
        return cls(
            [index.ids[row] for row in rows.tolist()], index.numbers[rows].tolist(), index.digests[rows].tolist()
        )

    @classmethod
    def named(cls, ids: Sequence[str], index: Index, filter: Filter | None = None) -> Self:
        """Those of `ids` that are visible and pass the filter, in the order of writing."""
        rows = index.stored_rows(ids)
        passing = index.visible if filter is None else index.visible & index.columns.matches(filter)
        return cls.at(index, rows[passing[rows]])

    def take(self, places: Sequence[int]) -> Versions:
        return Versions(
            [self.ids[at] for at in places], [self.numbers[at] for at in places], [self.digests[at] for at in places]
        )


async def read_versions(store: Store, mirror: Mirror, versions: Versions) -> AsyncIterator[tuple[Versions, Page]]:
    """Each page's share of `versions`, and those of its documents that the store still holds in that version."""
    done = 0
    async for page in read_pages(store, mirror.address, versions.numbers):
        asked = versions.take(range(done, done := done + page.covered))
        mirror.not_in_store.update(number for number in asked.numbers if number not in page.documents)
        intact = {
            number: document
            for number, digest in zip(asked.numbers, asked.digests, strict=True)
            if (document := page.documents.get(number)) and document.digest() == digest
        }
        yield asked, page._replace(documents=intact)


async def read_latest(
    replica: Replica, mirror: Mirror, versions: Versions, filter: Filter | None
) -> AsyncIterator[Page]:
    """As `read_versions`, but a document that was replaced meanwhile comes last, if it still passes the filter."""
    for _ in range(READ_ATTEMPTS):
        lost: list[str] = []
        async for asked, page in read_versions(replica.store, mirror, versions):
            lost += [id for id, number in zip(asked.ids, asked.numbers, strict=True) if number not in page.documents]
            yield page
        if not lost:
            return
        await replica.sync()
        mirror = replica.serving
        slow = is_bulky(len(lost)) or is_slow(mirror.index, 0, None, filter)
        versions = await mirror.read(partial(Versions.named, lost, filter=filter), slow=slow)
    raise kept_changing()


def kept_changing() -> StoreUnavailable:
    return StoreUnavailable("A document kept changing while it was read. Try again shortly.")
