"""A process's fingerprints of a collection. None exist until someone asks about duplicates."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import numpy as np

from nearbit.engine.concurrency import run
from nearbit.engine.duplicates.table import ScopedTable
from nearbit.engine.duplicates.texts import shingled_pages
from nearbit.engine.index import Index
from nearbit.engine.loading import is_bulky
from nearbit.engine.mirror import Mirror
from nearbit.engine.replica import Replica
from nearbit.engine.versions import Versions
from nearbit.store.contract import Store
from sketchcore.arrays import Ints, appended, with_room
from sketchcore.copies.fingerprints import LANES, Lanes, fingerprints_of

_MOST_TABLES = 4


class Fingerprinted:
    """The fingerprints of the first `count` rows of one index, and the tables that writers have asked for."""

    def __init__(self, mirror: Mirror) -> None:
        self.mirror, self.index = mirror, mirror.index
        self.count = 0
        self.missed: list[int] = []  # visible rows whose texts had left the store, so that their fingerprints are void
        self._rows: Lanes = np.zeros((0, LANES), np.uint16)
        self._tables: dict[str | None, ScopedTable] = {}

    @property
    def rows(self) -> Lanes:
        return self._rows[: self.count]

    def inherit(self, earlier: Fingerprinted) -> None:
        """Numbers outlive a refit or a compaction, though rows do not. Deleted documents are left behind."""
        known, numbers = earlier.index.numbers[: earlier.count], self.index.numbers
        self.count = int(np.searchsorted(numbers, known[-1], "right")) if len(known) else 0
        self._rows = earlier.rows[np.searchsorted(known, numbers[: self.count])]

    def extend(self, fingerprints: Lanes) -> None:
        self._rows = appended(self._rows, self.count, fingerprints)
        self.count += len(fingerprints)

    async def catch_up(self, store: Store) -> None:
        def missing(_: Index) -> tuple[int, Ints, Versions]:
            rows = self.count + np.flatnonzero(self.index.visible[self.count :])
            return len(self.index.ids), rows, Versions.at(self.index, rows)

        count, rows, versions = await self.mirror.read(missing, slow=is_bulky(len(self.index.ids) - self.count))
        self._rows = with_room(self._rows, count)
        self.missed = [row for row in self.missed if self.index.visible[row]]
        async for page in shingled_pages(store, self.mirror, versions):
            self.missed += rows[page.span][page.gone].tolist()
            self._rows[rows[page.span]] = await run(fingerprints_of, page.shingles, slow=page.bulky)
        self.count = count

    async def table(self, field: str | None, threshold: float) -> ScopedTable:
        # Out of the dictionary while it changes, so that a failure leaves no half-made table.
        table = self._tables.pop(field, None)
        if table is None or not table.serves(threshold, self.count):
            table = ScopedTable(field, threshold, self.count)
        if not await table.catch_up(self.mirror, self.index, self.rows):
            return await self.table(field, threshold)
        if len(self._tables) == _MOST_TABLES:
            del self._tables[next(iter(self._tables))]
        self._tables[field] = table
        return table


class Fingerprints:
    """They are read from the store at first use, while reads and writes go on, and caught up at each later one."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._known: Fingerprinted | None = None
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def current(self) -> AsyncIterator[Fingerprinted]:
        """Those of every row that is being served, for the caller alone."""
        async with self._lock:
            known = await self._of_serving_index()
            await known.catch_up(self._replica.store)
            yield known

    async def prepare(self, field: str | None, threshold: float) -> None:
        """Do the long part of a writer's check before it holds up other writers."""
        async with self.current() as known:
            await known.table(field, threshold)

    def offer(self, index: Index, first_row: int, fingerprints: Lanes) -> None:
        """A writer has those of the rows that it added, which saves reading their texts back."""
        known = self._known
        if known and known.index is index and known.count == first_row and not self._lock.locked():
            known.extend(fingerprints)

    async def tidy(self) -> None:
        """Let go of an index that has been replaced, and so of deleted documents."""
        if self._known and not self._lock.locked():
            async with self._lock:
                await self._of_serving_index()

    async def _of_serving_index(self) -> Fingerprinted:
        earlier, mirror = self._known, self._replica.serving
        if earlier and earlier.index is mirror.index:
            return earlier
        known = Fingerprinted(mirror)
        if earlier and await self._share_history(earlier.mirror, mirror):
            await mirror.read(lambda _: known.inherit(earlier), slow=True)
        self._known = known
        return known

    async def _share_history(self, earlier: Mirror, later: Mirror) -> bool:
        """After a failover, or a drop, the same numbers may belong to other texts."""
        if earlier is later:
            return True
        position = earlier.position
        logged = await self._replica.store.log(later.address, position.sequence, 1)
        return bool(logged) and logged[0].position == position
