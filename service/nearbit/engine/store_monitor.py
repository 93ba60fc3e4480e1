"""Notice when the store has lost data, or cannot be trusted with more, and tell the operator."""

import asyncio
import logging
from contextlib import suppress

from nearbit.errors import NearbitError, UnreadableCollection
from nearbit.store.contract import Address, Store

logger = logging.getLogger(__name__)

_EVERY_SECONDS = 1


class StoreMonitor:
    """Remembers which collections the store has had, loaded or not, so as to tell one that is lost from a new name.

    The catalog owns it, and asks it before a write creates a collection.
    """

    def __init__(self, store: Store) -> None:
        self.losses = {"vanished": 0, "rolled_back": 0, "lost_documents": 0}  # events since the start
        self._store = store
        self._known: dict[str, Address] = {}
        self._lost: set[str] = set()  # these stay in `_known`, under the address that they had
        self._suspects: set[str] = set()
        self._checking = asyncio.Lock()  # or an older answer of the store could overwrite a newer one
        self._hazard = ""

    async def watch(self) -> None:
        """Until cancelled."""
        while True:
            self._log_hazard()
            with suppress(NearbitError):  # requests meet the same fault, and report it
                await self._check_changed()
            await asyncio.sleep(_EVERY_SECONDS)

    async def check(self, name: str) -> Address | None:
        """Look at what the store has under a name. If it has lost that collection, return the address that it had."""
        async with self._checking:
            description = await self._store.describe(name)
            known, current = self._known.get(name), description.address if description else None
            if known and known != current and not await self._store.was_dropped(known):
                if name not in self._lost:
                    self.losses["vanished"] += 1
                    logger.error("The store has lost '%s', which nobody dropped. Was it emptied or replaced?", name)
                if not current:
                    self._lost.add(name)
                    return known
            self._lost.discard(name)
            if current:
                self._known[name] = current
            else:
                self._known.pop(name, None)
            return None

    async def write_off(self, name: str) -> bool:
        """Have every process treat a lost collection as dropped. Says whether it was lost."""
        if lost := await self.check(name):
            await self._store.record_drop(lost)
        return bool(lost)

    def suspect(self, name: str) -> None:
        """Check it soon, even if the store's list still has it, as when one node of a cluster is emptied."""
        self._suspects.add(name)

    def record_rollback(self, name: str) -> None:
        self.losses["rolled_back"] += 1
        logger.error("The store has gone back to an earlier state of '%s', so its latest writes are lost.", name)

    def record_lost_documents(self, name: str) -> None:
        self.losses["lost_documents"] += 1
        logger.error("The store has lost documents of '%s', which nobody deleted. Were they evicted?", name)

    async def _check_changed(self) -> None:
        differing = await self._store.addresses() ^ set(self._known.values())
        differing -= {self._known[name] for name in self._lost}  # a request for one of these checks it again
        for name in {address.name for address in differing} | self._suspects:
            with suppress(UnreadableCollection):  # whoever asks for it is told
                await self.check(name)
            self._suspects.discard(name)
            await asyncio.sleep(0)  # SQLite answers without ever yielding

    def _log_hazard(self) -> None:
        before, self._hazard = self._hazard, self._store.hazard()
        if self._hazard and self._hazard != before:
            logger.error("Writes are refused. %s", self._hazard)
        elif before and not self._hazard:
            logger.info("The store takes writes again.")
