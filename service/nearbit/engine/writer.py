"""The only way in which a process changes a collection: plan against the mirror, then compare and append."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nearbit.engine.index import Index
from nearbit.engine.loading import is_bulky
from nearbit.engine.mirror import LostPosition, Mirror
from nearbit.engine.records import Entry, State, encoded, new_token
from nearbit.engine.replica import Replica
from nearbit.errors import StoreUnavailable
from nearbit.store.contract import Batch, Outcome, Position

_PATIENCE_SECONDS, _WAIT_SECONDS = 30, 0.001
# A process that falls off the log reloads. At this size, replaying a full log costs about as much as that.
_MIN_LOG_BYTES, _LOG_BYTES_PER_DOCUMENT = 128 << 10, 64


class Outdated(Exception):
    """Raised by a plan that finds the store ahead of the mirror."""


@dataclass
class Change:
    """A batch for the store, and the same change for this process's index."""

    state: State
    batch: Batch
    apply: Callable[[Index], None] = lambda index: None


Plan = Callable[[Mirror], Awaitable[Change | None]]


def batch_of(entry: Entry, documents_held: int, **writes: Any) -> Batch:
    """By default the batch's buckets are those of the entry's current model."""
    log_limit = max(_MIN_LOG_BYTES, _LOG_BYTES_PER_DOCUMENT * documents_held)
    writes.setdefault("slot", entry.state.model.slot)
    return Batch(new_token(), encoded(entry), log_limit, removed_documents=entry.removed, **writes)


class Writer:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._name = new_token()
        self._queue = asyncio.Lock()

    async def transact(self, plan: Plan) -> bool:
        """Commit what `plan` returns, planning again whenever another process got in first. False if it returned None.

        While the plan runs the mirror stands still, so rows keep their meaning.
        """
        async with self._queue:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while True:
                mirror = await self._replica.current()
                async with mirror.advancing:
                    outcome = await self._attempt(mirror, plan)
                if outcome in (None, Outcome.COMMITTED):
                    return outcome is not None
                if time.monotonic() > deadline:
                    raise StoreUnavailable("Other writers kept this write from the store. Try again shortly.")
                if outcome is Outcome.WAIT:
                    await asyncio.sleep(_WAIT_SECONDS)
                with suppress(LostPosition):  # then it is not caught up, and `current` reloads it
                    await mirror.follow()

    async def _attempt(self, mirror: Mirror, plan: Plan) -> Outcome | None:
        if not (mirror.caught_up and mirror.has_current_model):
            return Outcome.CONFLICT
        try:
            change = await plan(mirror)
        except Outdated:
            return Outcome.WAIT
        if change is None:
            return None
        batch = change.batch
        outcome = await self._replica.store.commit(mirror.address, mirror.position, batch, self._name)
        if outcome is Outcome.COMMITTED:
            size = sum(map(len, batch.documents.values()))
            slow = is_bulky(len(batch.documents) + len(batch.removed_documents), size)
            await mirror.advance(
                Position(mirror.position.sequence + 1, batch.token), change.state, change.apply, slow=slow
            )
        return outcome
