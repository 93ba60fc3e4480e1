"""One refit: take the lease, fit, stage the model and its buckets, and switch. Reads and writes go on meanwhile.

Every step is a commit that first checks the lease in the state, so a process that has lost it can write nothing.
Beginning, switching and giving up each drop the slot that they leave behind in the same commit: there is no litter.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np
from msgspec.structs import replace

from nearbit.engine.concurrency import uninterrupted
from nearbit.engine.fit_failures import RefitError, diagnose_error
from nearbit.engine.fitter import Fitter
from nearbit.engine.index import Index
from nearbit.engine.mirror import LostPosition, Mirror
from nearbit.engine.records import FORMAT, Entry, State, StoredModel, model_parts
from nearbit.engine.replica import Replica
from nearbit.engine.writer import Change, Writer, batch_of
from nearbit.errors import NearbitError, StoreFull, StoreUnavailable
from nearbit.results import FitFailure
from sketchcore.arrays import Bools

_MEMBERS_PER_COMMIT, _HEARTBEATS_PER_LEASE = 5000, 5
_ABANDONED = "The worker that was fitting stopped, perhaps for want of memory, or could not reach the store."


class LeaseLost(Exception):
    """Another process took this refit for dead, and began its own."""


def state_change(mirror: Mirror, state: State, **writes: Any) -> Change:
    return Change(state, batch_of(Entry(FORMAT, state), len(mirror.index), **writes))


def _record_failure(state: State, error: RefitError) -> State:
    return replace(state, fit_failure=FitFailure(error.cause, str(error), datetime.now(UTC).replace(microsecond=0)))


class Refit:
    def __init__(self, replica: Replica, writer: Writer, fitter: Fitter, lease_seconds: float) -> None:
        self._replica, self._writer, self._fitter = replica, writer, fitter
        self._lease_seconds = lease_seconds
        self._model: StoredModel | None = None
        self._heartbeats = 0  # the state's count after the last step that was acknowledged
        # Which of the successor's rows are in the staged buckets. Only a serving mirror is compacted, so rows hold.
        self._filed: Bools = np.zeros(0, np.bool_)

    async def run(self, still_due: Callable[[], bool]) -> None:
        async def begin(mirror: Mirror) -> Change | None:
            if not still_due():
                return None
            state = mirror.state
            self._model = StoredModel.begun(
                state.model.version + 1, len(mirror.index), state.writes, state.fit_requests
            )
            dead = state.staged and state.staged.slot
            if dead:
                state = _record_failure(state, RefitError("abandoned", _ABANDONED))
            state = replace(state, staged=self._model, heartbeats=state.heartbeats + 1)
            return state_change(mirror, state, dropped_slot=dead)

        async with self._fitter.turn:
            try:
                await self._replica.sync()
                # Once the commit is sent it may land, so it must be over before giving up can undo it.
                if await uninterrupted(self._writer.transact(begin)):
                    await self._under_lease()
            except LeaseLost:
                pass
            except BaseException as error:
                await self._give_up(diagnose_error(error) if isinstance(error, Exception) else None)
                raise

    async def _under_lease(self) -> None:
        """Beat while the work goes on. A beat that finds the lease lost stops the work, and frees the fitter."""
        work = asyncio.create_task(self._fit_and_switch())
        try:
            while not (await asyncio.wait([work], timeout=self._lease_seconds / _HEARTBEATS_PER_LEASE))[0]:
                with suppress(StoreUnavailable, StoreFull):  # it may be over before the work needs the store
                    await self._step()
            work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        await self._replica.current()

    async def _fit_and_switch(self) -> None:
        serving = self._replica.serving
        await self._stage_model(*await self._fitter.fit(serving.address, serving.settings))
        successor = None
        while not successor:
            await self._replica.sync()
            self._intact(self._replica.serving.state)
            successor = await self._replica.successor()
        try:
            await self._switch(successor)
        except LostPosition:
            raise RefitError("error", "The new model fell too far behind the writes.") from None

    async def _stage_model(self, model: bytes, documents: int) -> None:
        assert self._model
        parts = model_parts(model)
        for number, part in enumerate(parts):
            await self._step(model_parts={number: part})
        # With its parts counted the model is prepared, and every process starts to build for it.
        self._model = replace(self._model, parts=len(parts), documents=documents, fitted_at=int(time.time()))
        await self._step()

    async def _switch(self, successor: Mirror) -> None:
        """Stage the buckets until one commit can hold what is still missing, and switch in that commit."""
        while True:
            await successor.follow()
            stored, added, removed = await successor.read(self._unfiled, slow=True)
            if len(added) + len(removed) <= _MEMBERS_PER_COMMIT:
                break
            for first in range(0, max(len(added), len(removed)), _MEMBERS_PER_COMMIT):
                some = slice(first, first + _MEMBERS_PER_COMMIT)
                await self._step(members=added[some], removed_members=removed[some])
            self._filed = stored

        async def switch(mirror: Mirror) -> Change:
            state = self._intact(mirror.state)
            # The successor is now at the mirror's position, or past it and then the commit will conflict.
            await successor.follow()
            _, added, removed = await successor.read(self._unfiled, slow=True)
            switched = replace(state, model=self._model, staged=None, fit_failure=None)
            return state_change(mirror, switched, members=added, removed_members=removed, dropped_slot=state.model.slot)

        await self._writer.transact(switch)

    def _unfiled(self, index: Index) -> tuple[Bools, list[bytes], list[bytes]]:
        """Which rows are stored, and the members to add to the staged buckets, and remove, to make them hold those."""
        stored = index.visible.copy()
        stored[list(index.expired)] = True
        filed = np.pad(self._filed, (0, len(stored) - len(self._filed)))
        return stored, index.members(np.flatnonzero(stored & ~filed)), index.members(np.flatnonzero(filed & ~stored))

    async def _step(self, **writes: Any) -> None:
        heartbeats = 0

        async def plan(mirror: Mirror) -> Change:
            nonlocal heartbeats
            assert self._model
            heartbeats = self._intact(mirror.state).heartbeats + 1
            state = replace(mirror.state, staged=self._model, heartbeats=heartbeats)
            return state_change(mirror, state, slot=self._model.slot, **writes)

        await self._writer.transact(plan)
        self._heartbeats = heartbeats

    async def _give_up(self, failure: RefitError | None) -> None:
        """Without a failure this worker is shutting down, and another takes up the request."""

        async def plan(mirror: Mirror) -> Change:
            state = self._leased(mirror.state)
            assert self._model
            state = replace(state, staged=None)
            if failure:
                state = replace(_record_failure(state, failure), failed_fit_requests=self._model.fit_requests)
            return state_change(mirror, state, dropped_slot=self._model.slot)

        if self._model:
            with suppress(LeaseLost, NearbitError):  # then the lease lapses, and the next refit drops the slot
                await self._replica.sync()
                await self._writer.transact(plan)

    def _leased(self, state: State) -> State:
        if not (state.staged and self._model and state.staged.key == self._model.key):
            raise LeaseLost
        return state

    def _intact(self, state: State) -> State:
        if self._leased(state).heartbeats < self._heartbeats:
            raise RefitError("store", "A failover of the store lost part of the new model.")
        return state
