"""One process's copy of a collection, kept at the log's head and moved to each new model."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from nearbit.engine.concurrency import SharedCall
from nearbit.engine.loading import is_bulky
from nearbit.engine.mirror import LostPosition, Mirror, not_found
from nearbit.errors import StoreUnavailable
from nearbit.store.contract import Store

_LOAD_ATTEMPTS = 5


async def load_mirror(store: Store, name: str) -> Mirror:
    for _ in range(_LOAD_ATTEMPTS):
        with suppress(LostPosition):
            return await Mirror.load(store, name)
    raise StoreUnavailable(f"'{name}' kept changing faster than it could be loaded. Try again shortly.")


class _Successor(NamedTuple):
    model_key: str
    loading: asyncio.Task[Mirror]


class Replica:
    """Owns the mirror that serves a collection, and during a refit the one that will. Its collection alone keeps it."""

    def __init__(self, store: Store, serving: Mirror) -> None:
        self.store, self.name = store, serving.address.name
        self.serving = serving
        self.on_rollback: Callable[[str], None] = lambda name: None  # told when the store has gone backwards
        self.on_lost_documents: Callable[[str], None] = lambda name: None
        self._shared = SharedCall()
        self._successor: _Successor | None = None

    @property
    def mirror_count(self) -> int:
        return 1 + bool(self._successor)

    def sync(self) -> asyncio.Future[None]:
        """Await it to see every write that was acknowledged, by any process, before the call."""
        return self._shared(self._sync)

    async def current(self) -> Mirror:
        """The serving mirror, once its codes are those of the stored buckets. Reads need not wait for that."""
        while not (self.serving.has_current_model and self.serving.caught_up):
            await self.sync()
            if not self.serving.has_current_model:
                await self.successor()
        return self.serving

    async def successor(self) -> Mirror | None:
        """The mirror under the next model, once it is loaded and at the head. If None, `sync` may begin another."""
        if not (successor := self._successor):
            return None
        await asyncio.wait([successor.loading])
        if successor is not self._successor:
            return None
        try:
            mirror = successor.loading.result()
            await mirror.follow()
        except Exception as error:
            if successor is self._successor:
                self._discard_successor()
            if isinstance(error, LostPosition):
                return None
            raise
        return mirror

    def close(self) -> None:
        self._discard_successor()

    async def _sync(self) -> None:
        mirror = self.serving
        before, not_in_store = mirror.position, mirror.not_in_store
        mirror.not_in_store = set()  # the head that is read next may be too early to explain later ones
        head = await self.store.head(self.name)
        if head is None:
            raise not_found(self.name)
        if head not in (before, self.serving.position) or not self.serving.caught_up:
            try:
                await self.serving.follow()
            except LostPosition:
                await self._reload()
        if not_in_store and mirror is self.serving:
            await self._check_deleted(not_in_store)
        if self._successor or self.serving.state.staged or not self.serving.has_current_model:
            await self._track_model()

    async def _check_deleted(self, numbers: set[int]) -> None:
        """The store lacks these documents. Unless the log has deleted them, they are lost, as by an eviction."""
        if await self.serving.read(lambda index: len(index.rows_numbered(numbers)), slow=is_bulky(len(numbers))):
            await self._reload()
            self.on_lost_documents(self.name)

    async def _reload(self) -> None:
        self._discard_successor()
        address, position = self.serving.address, self.serving.position
        # A log that was only trimmed goes on with later entries. One that went back has none, or another in this place.
        logged = [each.position for each in await self.store.log(address, position.sequence, 1)]
        is_undone = all(found.sequence == position.sequence and found != position for found in logged)
        self.serving = await load_mirror(self.store, self.name)
        if is_undone and self.serving.address == address:
            self.on_rollback(self.name)

    async def _track_model(self) -> None:
        """Load for the model that has been switched to, or is about to be, and move over when both have happened."""
        switched = not self.serving.has_current_model
        wanted = self.serving.state.model if switched else self.serving.state.staged
        if self._successor and not (wanted and wanted.key == self._successor.model_key):
            self._discard_successor()
        if not self._successor:
            if wanted and wanted.parts:
                loading = asyncio.create_task(Mirror.load(self.store, self.name, wanted))
                self._successor = _Successor(wanted.key, loading)
        elif switched and self._successor.loading.done() and (mirror := await self.successor()):
            self.serving, self._successor = mirror, None

    def _discard_successor(self) -> None:
        if self._successor:
            self._successor.loading.cancel()
            self._successor = None
