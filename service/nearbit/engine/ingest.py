"""One request's documents, from parsed JSON to the store. A bad one fails alone."""

import asyncio
from typing import Any

from nearbit.engine.adding import Fate, fills_a_commit
from nearbit.engine.catalog import Catalog, checked_name
from nearbit.engine.duplicates.skipping import SkipRule
from nearbit.engine.intake import Arrival, validate_document
from nearbit.errors import CollectionNotFound, NearbitError
from nearbit.results import AddResult, Copy, FailedDocument, Problem, SkippedDuplicate


class Ingest:
    """Call `take` for each document, `flush` whenever it `is_full`, and then `finish`."""

    def __init__(self, catalog: Catalog, name: str, rule: SkipRule | None = None) -> None:
        self._catalog, self._name, self._rule = catalog, checked_name(name), rule
        self.count, self.is_full = 0, False
        self._result = AddResult(added=0, updated=0, skipped=0, failed=0, ids=[], duplicates=[], errors=[])
        self._arrivals: list[Arrival] = []
        self._places: list[int] = []  # of each arrival in the request
        self._size = 0
        self._commit: asyncio.Task[None] | None = None

    @property
    def failures(self) -> int:
        return self._result.failed

    def take(self, sent: Any, line: int | None = None) -> None:
        """The message names the `line` if the document is refused."""
        try:
            arrival = validate_document(sent, self._catalog.config)
        except NearbitError as error:
            self.refuse(error, line)
            return
        self._arrivals.append(arrival)
        self._places.append(self.count)
        self._size += len(arrival.record)
        self._result.ids.append(arrival.document.id)
        self.count, self.is_full = self.count + 1, fills_a_commit(len(self._arrivals), self._size)

    def refuse(self, error: NearbitError, line: int | None = None) -> None:
        message = f"Line {line}: {error}" if line else str(error)
        self._result.errors.append(FailedDocument(self.count, error.code, message))
        self.count += 1
        self._result.failed += 1
        self._result.ids.append(None)

    async def flush(self) -> None:
        """Start to commit what has been taken. The next documents can be read meanwhile."""
        await self.settle()
        if self._arrivals:
            self._commit = asyncio.create_task(self._store(self._arrivals, self._places))
            self._arrivals, self._places, self._size, self.is_full = [], [], 0, False

    async def settle(self) -> None:
        """Wait for the commit under way."""
        commit, self._commit = self._commit, None
        if commit:
            await commit

    async def finish(self) -> AddResult:
        await self.settle()
        result = self._result
        if self._arrivals:
            await self._store(self._arrivals, self._places)
        elif result.failed and result.failed == self.count:
            first = result.errors[0]
            result.error = Problem(first.code, f"No document was stored. The first failed with: {first.message}")
        elif not self.count:
            await self._catalog.get_or_create(self._name)
        return result

    async def _store(self, arrivals: list[Arrival], places: list[int]) -> None:
        result = self._result
        try:
            fates = await self._add(arrivals)
        except NearbitError as error:
            if stored := result.added + result.updated:
                raise type(error)(f"{error} The first {stored} were stored, and sending all again is safe.") from error
            raise
        result.added += fates.count(True)
        result.updated += fates.count(False)
        for arrival, place, fate in zip(arrivals, places, fates, strict=True):
            if isinstance(fate, Copy):
                result.skipped += 1
                result.duplicates.append(SkippedDuplicate(place, arrival.document.id, fate.id, fate.similarity))

    async def _add(self, arrivals: list[Arrival]) -> list[Fate]:
        collection = None if self._rule else self._catalog.as_last_seen(self._name)
        try:
            return await (collection or await self._catalog.get_or_create(self._name)).adder.add(arrivals, self._rule)
        except CollectionNotFound:  # dropped in mid-write, so this write comes after and creates it anew
            return await (await self._catalog.get_or_create(self._name)).adder.add(arrivals, self._rule)
