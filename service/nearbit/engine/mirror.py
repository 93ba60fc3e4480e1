"""An index that follows a collection's log."""

import asyncio
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

from nearbit.engine.clock import StoreClock
from nearbit.engine.concurrency import Gate, run
from nearbit.engine.index import Index
from nearbit.engine.loading import PAGE_DOCUMENTS, is_bulky, read_model, read_page
from nearbit.engine.records import Entry, Header, State, StoredDocument, StoredModel, damaged, decoded
from nearbit.errors import CollectionNotFound, StoreUnavailable
from nearbit.store.contract import Description, Position, Store

_LOG_PAGE = 256
_NOWHERE = Position(0, "")
# During a long catch-up the log is read this often, before it can be trimmed past the mirror's position.
_LOG_SECONDS = 1.0


class LostPosition(Exception):
    """The log no longer holds this position: it was trimmed, flushed, failed over, or dropped and made anew."""


def not_found(name: str) -> CollectionNotFound:
    return CollectionNotFound(f"There is no collection named '{name}'. Add a document to it, or create it with PUT.")


class Mirror:
    """`position` and `state` are as far as the log has been read. The index has all of that once `caught_up`."""

    def __init__(self, store: Store, description: Description, header: Header, state: State, index: Index) -> None:
        self._store = store
        self.address, self.position = description.address, description.newest.position
        self.settings, self.state, self.index = header.settings, state, index
        self.advancing = asyncio.Lock()  # held by whoever moves the position or renumbers the rows
        self.caught_up = True
        self.clock = StoreClock(store)
        self.not_in_store: set[int] = set()  # numbers that a reader did not find, until the replica has checked why
        self._gate = Gate()
        self._added: deque[int] = deque()
        self._patched: set[int] = set()
        self._removed: set[int] = set()
        self._missing: set[int] = set()  # asked for and not found, so the log must go on to remove them

    @classmethod
    async def load(cls, store: Store, name: str, stored_model: StoredModel | None = None) -> Mirror:
        """Note the head, read the documents, then replay the log from that head. By default under the current model."""
        description = await store.describe(name)
        if description is None:
            raise not_found(name)
        header, state = decoded(description.header, Header), decoded(description.newest.entry, Entry).state
        stored_model = stored_model or state.model
        model = await read_model(store, description.address, stored_model)
        if model is None:
            if description := await store.describe(name):
                state = decoded(description.newest.entry, Entry).state
            raise damaged("model") if description and stored_model in (state.model, state.staged) else LostPosition
        mirror = cls(store, description, header, state, Index(model, stored_model))
        numbers = await store.numbers(description.address)
        mirror._added.extend(islice(numbers, bisect_left(numbers, state.next_number)))
        del numbers
        await mirror.follow()
        return mirror

    @property
    def has_current_model(self) -> bool:
        return self.index.stored_model.key == self.state.model.key

    async def read[Result](self, work: Callable[[Index], Result], *, slow: bool = False) -> Result:
        """Rows mean nothing outside `work`, unless `advancing` is held."""
        if self.clock.may_have_passed(self.index.next_deadline):
            await self._hide_expired()
        return await self._gate.read(lambda: work(self.index), slow=slow)

    async def advance(self, position: Position, state: State, apply: Callable[[Index], None], *, slow: bool) -> None:
        """Take a commit that this process made while holding `advancing`, without reading it back."""

        def take() -> None:
            apply(self.index)
            self.position, self.state = position, state

        await self._change(take, slow=slow)

    async def follow(self) -> None:
        """Apply every entry that was in the log when this was called. If interrupted, it can be called again."""
        async with self.advancing:
            self.caught_up = False
            log_read = await self._read_log()
            while self._added or self._patched:
                await (self._fetch_added() if self._added else self._fetch_patched())
                # A missing document was deleted or replaced since the log was read. Reading on finds its successor.
                if self._missing or time.monotonic() - log_read > _LOG_SECONDS:
                    log_read = await self._read_log()
            # Removals come last, so that a query never falls between a document and its replacement.
            if removed := self._removed:
                await self._change(
                    lambda: self.index.remove(self.index.rows_numbered(removed)), slow=is_bulky(len(removed))
                )
            self._removed, self.caught_up = set(), True

    async def compact(self) -> None:
        def compacted(index: Index) -> Index:
            copy = index.compacted()
            copy.expire(self.clock.estimate)
            return copy

        async with self.advancing:
            self.index = await self.read(compacted, slow=True)

    async def _hide_expired(self) -> None:
        with suppress(StoreUnavailable):  # searches go on during an outage, by the last reading
            await self.clock.now()
        if self.index.next_deadline <= self.clock.estimate:
            await self._change(lambda: self.index.expire(self.clock.estimate), slow=True)

    async def _change(self, work: Callable[[], None], *, slow: bool) -> None:
        """`work` runs whole or not at all, even if the caller is cancelled, so it does its own bookkeeping."""

        def change() -> None:
            try:
                work()
            except Exception:
                # The index may be half changed, say for want of memory, so it must be reloaded.
                self.position, self.caught_up = _NOWHERE, False
                raise

        await self._gate.write(change, slow=slow)

    async def _read_log(self) -> float:
        while True:
            logged = await self._store.log(self.address, self.position.sequence, _LOG_PAGE)
            if not logged or logged[0].position != self.position:
                raise LostPosition
            for position, stored in logged[1:]:
                entry = decoded(stored, Entry)
                self._added.extend(range(self.state.next_number, entry.state.next_number))
                self._patched.update(entry.patched)
                self._removed.update(entry.removed)
                self.position, self.state = position, entry.state
            if len(logged) < _LOG_PAGE:
                break
            await asyncio.sleep(0)  # SQLite answers without ever yielding
        if not self._missing <= self._removed:  # deleted in a history that a failover has since lost
            raise LostPosition
        self._missing.clear()
        return time.monotonic()

    async def _fetch_added(self) -> None:
        covered, found, bulky = await self._fetch(self._added)
        encoded = await run(self.index.encode, found.values(), slow=bulky)

        def add() -> None:
            self.index.add([*found], [*found.values()], encoded)
            for _ in covered:
                self._added.popleft()

        await self._change(add, slow=bulky)

    async def _fetch_patched(self) -> None:
        covered, found, bulky = await self._fetch(self._patched)

        def patch() -> None:
            for row in self.index.rows_numbered(found).tolist():
                document = found[int(self.index.numbers[row])]
                if document.digest() != self.index.digests[row]:  # a failover gave the number to another document
                    raise LostPosition
                self.index.set_metadata(row, document.metadata)
            self._patched.difference_update(covered)

        await self._change(patch, slow=bulky)

    async def _fetch(self, pending: Iterable[int]) -> tuple[list[int], dict[int, StoredDocument], bool]:
        """A page's worth of the pending numbers, the documents found under them, and whether those are bulky."""
        numbers = list(islice(pending, PAGE_DOCUMENTS))
        covered, found, bulky = await read_page(self._store, self.address, numbers)
        del numbers[covered:]
        self._missing.update(number for number in numbers if number not in found and number not in self._removed)
        return numbers, found, bulky
