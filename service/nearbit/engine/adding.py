"""Add and replace documents. Requests that wait at the same moment share one commit, and so one fsync."""

import asyncio
from collections import deque
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nearbit.engine.concurrency import answer, run
from nearbit.engine.index import Index, bucket_members
from nearbit.engine.intake import Arrival
from nearbit.engine.loading import PAGE_DOCUMENTS, is_bulky
from nearbit.engine.mirror import Mirror
from nearbit.engine.records import FORMAT, Entry, State
from nearbit.engine.replica import Replica
from nearbit.engine.writer import Change, Writer, batch_of
from nearbit.store.contract import PAGE_BYTES
from sketchcore.model.model import Model
from sketchcore.search.searcher import Encoded


def fills_a_commit(documents: int, size: int) -> bool:
    return documents >= PAGE_DOCUMENTS or size >= PAGE_BYTES


class _Waiting(NamedTuple):
    arrivals: list[Arrival]
    done: asyncio.Future[list[bool]]


class Adder:
    def __init__(self, replica: Replica, writer: Writer) -> None:
        self._replica, self._writer = replica, writer
        self._waiting: deque[_Waiting] = deque()
        self._committer: asyncio.Task[None] | None = None

    def add(self, arrivals: list[Arrival]) -> asyncio.Future[list[bool]]:
        """Store all of `arrivals` or none, after those of earlier calls. Says of each whether its id was new."""
        loop = asyncio.get_running_loop()
        self._waiting.append(_Waiting(arrivals, done := loop.create_future()))
        self._committer = self._committer or loop.create_task(self._commit_all())
        return done

    async def _commit_all(self) -> None:
        while self._waiting:
            await self._commit_some()
        self._committer = None

    async def _commit_some(self) -> None:
        arrivals: list[Arrival] = []
        futures, bounds, size = [], [0], 0
        while self._waiting and not fills_a_commit(len(arrivals), size):
            more, done = self._waiting.popleft()
            arrivals += more
            size += sum(len(arrival.record) for arrival in more)
            futures.append(done)
            bounds.append(len(arrivals))
        work = self._commit(_Addition(arrivals, is_bulky(len(arrivals), size)))
        await answer(futures, work, lambda is_new, part: is_new[bounds[part] : bounds[part + 1]])

    async def _commit(self, addition: "_Addition") -> list[bool]:
        await addition.encode(self._replica.serving.index.model)  # before the mirror has to stand still
        await self._writer.transact(addition.plan)
        return addition.is_new


class _Addition:
    """One commit's documents. Planning again after a conflict reuses their encoding."""

    def __init__(self, arrivals: list[Arrival], bulky: bool) -> None:
        self._arrivals, self._bulky = arrivals, bulky
        self._encoding: tuple[Model, Encoded] | None = None
        self.is_new: list[bool] = []

    async def encode(self, model: Model) -> Encoded:
        if not self._encoding or self._encoding[0] is not model:
            texts = [arrival.document.text for arrival in self._arrivals]
            self._encoding = model, await run(Encoded.of, model, texts, slow=self._bulky)
        return self._encoding[1]

    async def plan(self, mirror: Mirror) -> Change:
        encoded = await self.encode(mirror.index.model)
        return await mirror.read(lambda index: self._change(index, mirror.state, encoded), slow=self._bulky)

    def _change(self, index: Index, state: State, encoded: Encoded) -> Change:
        latest: dict[str, int] = {}
        self.is_new = []
        for position, (document, _) in enumerate(self._arrivals):
            self.is_new.append(document.id not in latest and index.find(document.id) is None)
            latest[document.id] = position
        kept = self._arrivals
        if len(latest) < len(kept):
            positions = sorted(latest.values())
            kept, encoded = [kept[position] for position in positions], encoded.take(np.array(positions))

        numbers = range(state.next_number, state.next_number + len(kept))
        replaced = index.stored_rows(latest)
        state = replace(state, next_number=numbers.stop, writes=state.writes + len(kept))
        batch = batch_of(
            Entry(FORMAT, state, removed=index.numbers[replaced].tolist()),
            len(index),
            documents={number: arrival.record for number, arrival in zip(numbers, kept, strict=True)},
            members=bucket_members(encoded.codes, np.arange(numbers.start, numbers.stop)),
            removed_members=index.members(replaced) if len(replaced) else (),
        )
        documents = [arrival.document for arrival in kept]
        return Change(state, batch, lambda index: index.add(numbers, documents, encoded))
