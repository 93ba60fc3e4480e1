"""One refit: take the lease, fit, stage the model and its buckets, and switch. Reads and writes go on meanwhile.

Every step is a commit that first checks the lease in the state, so a process that has lost it can write nothing.
Beginning, switching and giving up each drop the slot that they leave behind in the same commit: there is no litter.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec.structs import replace

from nearbit.engine.fitter import Fitter
from nearbit.engine.index import Index, bucket_members
from nearbit.engine.mirror import LostPosition, Mirror
from nearbit.engine.records import FORMAT, Entry, State, StoredModel, model_parts
from nearbit.engine.replica import Replica
from nearbit.engine.writer import Change, Writer, batch_of
from nearbit.errors import FitFailed, NearbitError
from sketchcore.arrays import Bytes, Ints

_MEMBERS_PER_COMMIT, _HEARTBEATS_PER_LEASE = 5000, 5


class LeaseLost(Exception):
    """Another process took this refit for dead, and began its own."""


def state_change(mirror: Mirror, state: State, **writes: Any) -> Change:
    return Change(state, batch_of(Entry(FORMAT, state), len(mirror.index), **writes))


class Refit:
    def __init__(self, replica: Replica, writer: Writer, fitter: Fitter, lease_seconds: float) -> None:
        self._replica, self._writer, self._fitter = replica, writer, fitter
        self._lease_seconds = lease_seconds
        self._model: StoredModel | None = None
        # What the staged buckets hold. Numbers ascend.
        self._numbers: Ints = np.zeros(0, np.int64)
        self._codes: Bytes = np.zeros((0, replica.serving.settings.bits // 8), np.uint8)

    async def run(self, still_due: Callable[[], bool]) -> None:
        async def begin(mirror: Mirror) -> Change | None:
            if not still_due():
                return None
            state = mirror.state
            self._model = StoredModel.begun(
                state.model.version + 1, len(mirror.index), state.writes, state.fit_requests
            )
            dead = state.staged and state.staged.slot
            state = replace(state, staged=self._model, heartbeats=state.heartbeats + 1)
            return state_change(mirror, state, dropped_slot=dead)

        async with self._fitter.turn:
            # Once the commit is sent it may land, so it must be over before giving up can undo it.
            beginning = asyncio.ensure_future(self._writer.transact(begin))
            try:
                if await asyncio.shield(beginning):
                    await self._under_lease()
            except LeaseLost:
                pass
            except BaseException as error:
                await asyncio.wait([beginning])
                await self._give_up(failed=isinstance(error, Exception))
                raise

    async def _under_lease(self) -> None:
        finished = asyncio.Event()
        heart = asyncio.create_task(self._beat_until(finished))
        try:
            serving = self._replica.serving
            await self._stage_model(*await self._fitter.fit(serving.address, serving.settings))
            await self._switch(await self._successor())
        except LostPosition:
            raise FitFailed("The new model fell too far behind the writes.") from None
        finally:
            finished.set()
            await heart
        await self._replica.current()

    async def _beat_until(self, finished: asyncio.Event) -> None:
        while not finished.is_set():
            try:
                await asyncio.wait_for(finished.wait(), self._lease_seconds / _HEARTBEATS_PER_LEASE)
            except TimeoutError:
                with suppress(LeaseLost, NearbitError):  # the refit's own next step will meet the same error
                    await self._step()

    async def _stage_model(self, model: bytes, documents: int) -> None:
        assert self._model
        parts = model_parts(model)
        for number, part in enumerate(parts):
            await self._step(model_parts={number: part})
        # With its parts counted the model is prepared, and every process starts to build for it.
        self._model = replace(self._model, parts=len(parts), documents=documents, fitted_at=int(time.time()))
        await self._step()

    async def _successor(self) -> Mirror:
        await self._replica.sync()
        self._leased(self._replica.serving.state)
        if successor := self._replica.successor:
            await successor.settled.wait()
        if not (successor and successor.mirror):
            raise FitFailed("The new model could not be loaded.")
        return successor.mirror

    async def _switch(self, successor: Mirror) -> None:
        """Stage the buckets until one commit can hold what is still missing, and switch in that commit."""
        while True:
            await successor.follow()
            numbers, codes = await successor.read(_filing, slow=True)
            added, removed = await asyncio.to_thread(self._difference, numbers, codes)
            if len(added) + len(removed) <= _MEMBERS_PER_COMMIT:
                break
            for first in range(0, max(len(added), len(removed)), _MEMBERS_PER_COMMIT):
                some = slice(first, first + _MEMBERS_PER_COMMIT)
                await self._step(members=added[some], removed_members=removed[some])
            self._numbers, self._codes = numbers, codes

        async def switch(mirror: Mirror) -> Change:
            state = self._leased(mirror.state)
            # The successor is now at the mirror's position, or past it and then the commit will conflict.
            await successor.follow()
            added, removed = await successor.read(lambda index: self._difference(*_filing(index)), slow=True)
            switched = replace(state, model=self._model, staged=None)
            return state_change(mirror, switched, members=added, removed_members=removed, dropped_slot=state.model.slot)

        await self._writer.transact(switch)

    def _difference(self, numbers: Ints, codes: Bytes) -> tuple[list[bytes], list[bytes]]:
        """The members to add to the staged buckets, and to remove, to make them hold these documents."""
        new, gone = ~np.isin(numbers, self._numbers), ~np.isin(self._numbers, numbers)
        return bucket_members(codes[new], numbers[new]), bucket_members(self._codes[gone], self._numbers[gone])

    async def _step(self, **writes: Any) -> None:
        async def plan(mirror: Mirror) -> Change:
            state = self._leased(mirror.state)
            assert self._model
            state = replace(state, staged=self._model, heartbeats=state.heartbeats + 1)
            return state_change(mirror, state, slot=self._model.slot, **writes)

        await self._writer.transact(plan)

    async def _give_up(self, failed: bool) -> None:
        async def plan(mirror: Mirror) -> Change:
            state = self._leased(mirror.state)
            assert self._model
            refused = self._model.fit_requests if failed else state.failed_fit_requests
            state = replace(state, staged=None, failed_fit_requests=refused)
            return state_change(mirror, state, dropped_slot=self._model.slot)

        with suppress(LeaseLost, NearbitError):  # then the lease lapses, and the next refit drops the slot
            await self._replica.sync()
            await self._writer.transact(plan)

    def _leased(self, state: State) -> State:
        if not (state.staged and self._model and state.staged.key == self._model.key):
            raise LeaseLost
        return state


def _filing(index: Index) -> tuple[Ints, Bytes]:
    rows = index.stored_rows()
    return index.numbers[rows], index.searcher.hamming.codes(rows)
