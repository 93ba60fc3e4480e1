"""One process's copy of a collection, kept at the log's head and moved to each new model."""

import asyncio
import logging
import time

from nearbit.engine.concurrency import SharedCall
from nearbit.engine.mirror import LostPosition, Mirror, not_found
from nearbit.engine.records import StoredModel, damaged
from nearbit.errors import NearbitError, StoreUnavailable
from nearbit.store.contract import Store

logger = logging.getLogger(__name__)

_LOAD_ATTEMPTS, _FOLLOW_SECONDS = 5, 0.1


async def load_mirror(store: Store, name: str) -> Mirror:
    for _ in range(_LOAD_ATTEMPTS):
        try:
            return await Mirror.load(store, name)
        except LostPosition:
            continue
    raise damaged("model")


class Successor:
    """A mirror under the next model, built in the background and kept close to the head until it takes over."""

    def __init__(self, store: Store, name: str, model: StoredModel) -> None:
        self.model = model
        self.mirror: Mirror | None = None
        self.promoted = False
        self.settled = asyncio.Event()  # the mirror is loaded, or never will be
        self.task = asyncio.create_task(self._build(store, name))

    async def _build(self, store: Store, name: str) -> None:
        try:
            self.mirror = await Mirror.load(store, name, self.model)
            self.settled.set()
            while not self.promoted:
                await self.mirror.follow()
                await asyncio.sleep(_FOLLOW_SECONDS)
        except (LostPosition, NearbitError) as error:
            logger.warning("Could not keep up with model %d of '%s': %r", self.model.version, name, error)
        finally:
            self.settled.set()


class Replica:
    def __init__(self, store: Store, serving: Mirror) -> None:
        self.store, self.name = store, serving.address.name
        self.serving = serving
        self.successor: Successor | None = None
        self.synced_at = time.monotonic()
        self.sync = SharedCall(self._sync)
        """Await it to see every write that was acknowledged, by any process, before the call."""

    async def current(self) -> Mirror:
        """The serving mirror, once its codes are those of the stored buckets. Reads need not wait for that."""
        while not (self.serving.has_current_model and self.serving.caught_up):
            await self.sync()
            if not self.serving.has_current_model and (successor := self.successor):
                await successor.settled.wait()
                if successor.mirror is None and successor is self.successor:
                    raise StoreUnavailable(f"The new model of '{self.name}' could not be loaded. Try again shortly.")
        return self.serving

    def close(self) -> None:
        self._discard_successor()

    async def _sync(self) -> None:
        before = self.serving.position
        head = await self.store.head(self.name)
        if head is None:
            raise not_found(self.name)
        if head not in (before, self.serving.position) or not self.serving.caught_up:
            try:
                await self.serving.follow()
            except LostPosition:
                self._discard_successor()
                self.serving = await load_mirror(self.store, self.name)
        if self.successor or self.serving.state.staged or not self.serving.has_current_model:
            await self._track_model()
        self.synced_at = time.monotonic()

    async def _track_model(self) -> None:
        """Build for the model that has been switched to, or is about to be, and move over when both are ready."""
        state = self.serving.state
        wanted = state.staged if self.serving.has_current_model else state.model
        if self.successor and (not wanted or self.successor.model.key != wanted.key or self.successor.task.done()):
            self._discard_successor()
        if not wanted or not wanted.parts:
            return
        successor = self.successor = self.successor or Successor(self.store, self.name, wanted)
        if successor.mirror and not self.serving.has_current_model:
            try:
                await successor.mirror.follow()
            except LostPosition:
                self._discard_successor()
                return
            successor.promoted = True
            self.serving, self.successor = successor.mirror, None

    def _discard_successor(self) -> None:
        if self.successor:
            self.successor.task.cancel()
            self.successor.settled.set()
            self.successor = None
