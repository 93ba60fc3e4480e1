"""The collections that a process serves: create, load, look up and drop."""

import asyncio
import logging
import re
import time
from typing import NamedTuple

from msgspec.structs import replace

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.fitter import Fitter
from nearbit.engine.mirror import Mirror, not_found
from nearbit.engine.records import FORMAT, Entry, Header, State, StoredModel, encoded, model_parts, new_token
from nearbit.engine.replica import load_mirror
from nearbit.engine.runtime import release_memory
from nearbit.engine.store_monitor import StoreMonitor
from nearbit.engine.writer import batch_of
from nearbit.errors import (
    CollectionNotFound,
    InvalidRequest,
    NearbitError,
    SettingsConflict,
    StoreUnavailable,
    UnreadableCollection,
)
from nearbit.requests.collections import CollectionSettings
from nearbit.results import CollectionInfo, Settings
from nearbit.store import store_at
from nearbit.store.contract import Address
from sketchcore.model.fit import fit_model

logger = logging.getLogger(__name__)

NAME_PATTERN = "[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}"
_TICK_SECONDS, _RELEASE_SECONDS = 0.2, 5
# A collection that could not be read is left alone for this many times as long as the attempt took.
_REST_AFTER_DAMAGE = 50


class _Damage(NamedTuple):
    address: Address
    message: str
    retry_at: float


class Catalog:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.store = store_at(config.store_location)
        self.monitor = StoreMonitor(self.store)
        self.loaded = False  # every collection that was there at the start
        self._fitter = Fitter(config.store_location)
        self._collections: dict[str, Collection] = {}
        self._loading: dict[str, asyncio.Task[Collection]] = {}
        self._damage: dict[str, _Damage] = {}
        self._tasks: list[asyncio.Task[None]] = []

    async def open(self) -> None:
        await self.store.open()
        jobs = self._load_all, self._keep_up, self._keep_releasing, self.monitor.watch
        self._tasks = [asyncio.create_task(job()) for job in jobs]

    async def close(self) -> None:
        tasks = [*self._tasks, *self._loading.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, *(each.close() for each in self._collections.values()), return_exceptions=True)
        await self._fitter.close()
        await self.store.close()

    async def get(self, name: str) -> Collection:
        """The collection, with every write that was acknowledged before this call."""
        collection = self.as_last_seen(name) or await self._load(name)
        await collection.refresh()
        return collection

    async def get_or_stale(self, name: str) -> tuple[Collection, bool]:
        """As `get`, but what is in memory will do while the store is unreachable. Says whether it had to."""
        try:
            return await self.get(name), False
        except StoreUnavailable:
            if not (collection := self.as_last_seen(name)):
                raise
            return collection, True

    async def get_or_create(self, name: str, settings: CollectionSettings | None = None) -> Collection:
        """Any setting that is given must match an existing collection's. A write gives no `settings` at all."""
        try:
            collection = await self.get(name)
        except CollectionNotFound:
            if settings is not None:
                await self.monitor.write_off(name)
            elif await self.monitor.check(name):
                raise UnreadableCollection(
                    f"The store has lost '{name}', and a write would make an empty one with default settings. "
                    "Restore the store, or start afresh: create the collection with PUT, or drop it."
                ) from None
            elif not self.config.auto_create:
                raise CollectionNotFound(
                    f"There is no collection named '{name}', and NEARBIT_AUTO_CREATE is off. Create it with PUT."
                ) from None
            await self._create(name, settings or CollectionSettings())
            collection = await self.get(name)
        existing = collection.replica.serving.settings
        for setting, value in settings.model_dump(exclude_unset=True).items() if settings else ():
            if (held := getattr(existing, setting)) != value:
                raise SettingsConflict(f"'{name}' already has {setting}={held!r}. Use another name, or drop it first.")
        return collection

    def as_last_seen(self, name: str) -> Collection | None:
        """For a write that needs no check of the head, as its commit is one."""
        collection = self._collections.get(name)
        return None if collection is None or collection.retired else collection

    def in_memory(self) -> list[Collection]:
        return [collection for collection in self._collections.values() if not collection.retired]

    async def describe_all(self) -> list[CollectionInfo]:
        """One that cannot be read is left out; asking for it by name says why."""
        infos = []
        for name in await self.store.names():
            try:
                infos.append(await (await self.get(name)).info())
            except CollectionNotFound, UnreadableCollection:
                continue
        return infos

    async def drop(self, name: str) -> None:
        if not (await self.store.drop(checked_name(name)) or await self.monitor.write_off(name)):
            raise not_found(name)
        if collection := self._collections.get(name):
            collection.retired = True

    async def _create(self, name: str, settings: CollectionSettings) -> None:
        """If another request creates it first, that one stands."""
        parts = model_parts(await asyncio.to_thread(lambda: fit_model([], settings.for_model()).to_bytes()))
        model = replace(StoredModel.begun(version=0, documents=0), parts=len(parts), fitted_at=int(time.time()))
        header = encoded(Header(FORMAT, Settings(**settings.model_dump())))
        batch = batch_of(Entry(FORMAT, State(model)), 0, header=header, model_parts=dict(enumerate(parts)))
        await self.store.commit(Address(name, new_token()), None, batch, writer="")

    async def _load(self, name: str) -> Collection:
        # Asked apart from the shared load, which may have begun before the collection was created.
        if await self.store.head(checked_name(name)) is None:
            raise not_found(name)
        if collection := self.as_last_seen(name):
            return collection
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(self._load_once(name))
        return await asyncio.shield(self._loading[name])

    async def _load_once(self, name: str) -> Collection:
        try:
            await self._forget(name)
            await self.monitor.check(name)
            collection = Collection(self.store, await self._load_unless_damaged(name), self._fitter, self.config)
            collection.replica.on_rollback = self.monitor.record_rollback
            collection.replica.on_lost_documents = self.monitor.record_lost_documents
            self._collections[name] = collection
            return collection
        finally:
            del self._loading[name]

    async def _load_unless_damaged(self, name: str) -> Mirror:
        if not (description := await self.store.describe(name)):
            raise not_found(name)
        began, damage = time.monotonic(), self._damage.pop(name, None)
        if not (damage and damage.address == description.address and began < damage.retry_at):
            try:
                return await load_mirror(self.store, name)
            except UnreadableCollection as error:
                retry_at = began + _REST_AFTER_DAMAGE * (time.monotonic() - began)
                damage = _Damage(description.address, str(error), retry_at)
        self._damage[name] = damage
        raise UnreadableCollection(damage.message)

    async def _forget(self, name: str) -> None:
        if collection := self._collections.pop(name, None):
            self.monitor.suspect(name)
            await collection.close()

    async def _load_all(self) -> None:
        while not self.loaded:
            try:
                for name in await self.store.names():
                    try:
                        await self.get(name)
                    except Exception as error:
                        await self.store.ping()  # unless the whole store is at fault, the others can still load
                        logger.error(
                            "Could not load '%s': %s", name, error, exc_info=not isinstance(error, NearbitError)
                        )
                self.loaded = True
            except StoreUnavailable as error:
                logger.warning("%s", error)
                await asyncio.sleep(1)

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            await self._tick()

    async def _keep_releasing(self) -> None:
        while True:
            await asyncio.sleep(_RELEASE_SECONDS)
            in_use = len(self._loading) + sum(each.replica.mirror_count for each in self.in_memory())
            await asyncio.to_thread(release_memory, in_use)

    async def _tick(self) -> None:
        for name, collection in list(self._collections.items()):
            if not collection.retired:
                collection.tick()
            elif self._collections.get(name) is collection:
                await self._forget(name)


def checked_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidRequest(
            "A collection's name is 1 to 128 ASCII letters, digits, '_', '-' and '.', and cannot start with '-' or '.'."
        )
    return name
