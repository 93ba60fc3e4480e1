"""Add and replace documents. Requests that wait at the same moment share one commit, and so one fsync."""

import asyncio
from collections import deque
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nearbit.engine.concurrency import answer, run
from nearbit.engine.duplicates.fingerprints import Fingerprints
from nearbit.engine.duplicates.skipping import Skipper, SkipRule
from nearbit.engine.index import Index, bucket_members
from nearbit.engine.intake import Arrival
from nearbit.engine.loading import PAGE_DOCUMENTS, is_bulky
from nearbit.engine.mirror import Mirror
from nearbit.engine.records import FORMAT, Entry, State
from nearbit.engine.replica import Replica
from nearbit.engine.writer import Change, Writer, batch_of
from nearbit.results import Copy
from nearbit.store.contract import PAGE_BYTES
from sketchcore.model.model import Model
from sketchcore.search.searcher import Encoded

type Fate = bool | Copy  # whether a stored document's id was new, or what a skipped one copies


def fills_a_commit(documents: int, size: int) -> bool:
    return documents >= PAGE_DOCUMENTS or size >= PAGE_BYTES


def _size(arrivals: list[Arrival]) -> int:
    return sum([len(arrival.record) for arrival in arrivals])


def _start_ttls(arrivals: list[Arrival], now: float) -> None:
    """All from one moment, so that of two copies with the same `ttl` neither outlives the other."""
    for arrival in arrivals:
        arrival.start_ttl(now)


class _Waiting(NamedTuple):
    arrivals: list[Arrival]
    rule: SkipRule | None
    done: asyncio.Future[list[Fate]]


class Adder:
    def __init__(self, replica: Replica, writer: Writer, fingerprints: Fingerprints) -> None:
        self._replica, self._writer, self._fingerprints = replica, writer, fingerprints
        self._waiting: deque[_Waiting] = deque()
        self._committer: asyncio.Task[None] | None = None

    async def add(self, arrivals: list[Arrival], rule: SkipRule | None = None) -> list[Fate]:
        """Store all of `arrivals` that `rule` does not skip, or none. For a rule, the replica has been synced."""
        if rule:
            await self._fingerprints.prepare(rule.scope_field, rule.threshold)
        if is_bulky(len(arrivals), _size(arrivals)):  # encoded while the commit before it is under way
            return await self._commit(arrivals, rule, bulky=True)
        loop = asyncio.get_running_loop()
        done: asyncio.Future[list[Fate]] = loop.create_future()
        self._waiting.append(_Waiting(arrivals, rule, done))
        self._committer = self._committer or loop.create_task(self._commit_all())
        return await done

    async def _commit_all(self) -> None:
        while self._waiting:
            await self._commit_some()
        self._committer = None

    async def _commit_some(self) -> None:
        arrivals: list[Arrival] = []
        futures, bounds, size = [], [0], 0
        rule = self._waiting[0].rule
        while self._waiting and self._waiting[0].rule == rule and not fills_a_commit(len(arrivals), size):
            more, _, done = self._waiting.popleft()
            arrivals += more
            size += _size(more)
            futures.append(done)
            bounds.append(len(arrivals))
        work = self._commit(arrivals, rule, is_bulky(len(arrivals), size))
        await answer(futures, work, lambda fates, part: fates[bounds[part] : bounds[part + 1]])

    async def _commit(self, arrivals: list[Arrival], rule: SkipRule | None, bulky: bool) -> list[Fate]:
        if any(arrival.ttl for arrival in arrivals):
            await run(_start_ttls, arrivals, await self._replica.serving.clock.now(), slow=bulky)
        addition = _Addition(arrivals, bulky)
        await addition.encode(self._replica.serving.index)  # before the mirror has to stand still
        if rule is None:
            await self._writer.transact(lambda mirror: addition.plan(mirror, {}))
            return addition.fates
        skipper = await run(Skipper, [arrival.document for arrival in arrivals], rule, bulky, slow=bulky)

        async def plan(mirror: Mirror) -> Change | None:
            return await addition.plan(mirror, await skipper.originals(self._replica.store, mirror, self._fingerprints))

        if await self._writer.transact(plan):
            index, first_row, ids = addition.placed
            self._fingerprints.offer(index, first_row, skipper.fingerprints(ids))
        return addition.fates


def _fates(ids: list[str], held: set[str], skipped: dict[str, Copy]) -> list[Fate]:
    fates: list[Fate] = []
    for id in ids:
        fates.append(skipped.get(id, id not in held))
        held.add(id)
    return fates


class _Addition:
    """One commit's documents. Planning again after a conflict reuses their encoding."""

    def __init__(self, arrivals: list[Arrival], bulky: bool) -> None:
        self._arrivals, self._bulky = arrivals, bulky
        self._documents = [arrival.document for arrival in arrivals]
        self._encoding: tuple[Model, Encoded] | None = None
        self.fates: list[Fate] = []
        self.placed: tuple[Index, int, list[str]]  # the first new row of that index, and the ids from there on

    async def encode(self, index: Index) -> Encoded:
        if not self._encoding or self._encoding[0] is not index.model:
            self._encoding = index.model, await run(index.encode, self._documents, slow=self._bulky)
        return self._encoding[1]

    async def plan(self, mirror: Mirror, skipped: dict[str, Copy]) -> Change | None:
        encoded = await self.encode(mirror.index)
        # A full commit is planned in a millisecond or two, which is less than the store would idle for a thread.
        return await mirror.read(lambda index: self._change(index, mirror.state, encoded, skipped))

    def _change(self, index: Index, state: State, encoded: Encoded, skipped: dict[str, Copy]) -> Change | None:
        ids = [document.id for document in self._documents]
        latest = {id: position for position, id in enumerate(ids) if id not in skipped}
        replaced = index.stored_rows(latest)
        self.fates = _fates(ids, {index.ids[row] for row in replaced.tolist() if row not in index.expired}, skipped)
        if not latest:
            return None
        kept = self._arrivals
        if len(latest) < len(kept):
            positions = sorted(latest.values())
            kept, encoded = [kept[position] for position in positions], encoded.take(np.array(positions))

        numbers = range(state.next_number, state.next_number + len(kept))
        state = replace(state, next_number=numbers.stop, writes=state.writes + len(kept))
        batch = batch_of(
            Entry(FORMAT, state, removed=index.numbers[replaced].tolist()),
            len(index),
            documents={number: arrival.record for number, arrival in zip(numbers, kept, strict=True)},
            members=bucket_members(encoded.codes, np.arange(numbers.start, numbers.stop)),
            removed_members=index.members(replaced) if len(replaced) else (),
        )
        documents = [arrival.document for arrival in kept]
        self.placed = index, len(index.ids), [document.id for document in documents]
        return Change(state, batch, lambda index: index.add(numbers, documents, encoded))
