"""A band table over an index, in which a document is found only within its scope."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nearbit.engine.concurrency import run
from nearbit.engine.index import Bookmark, Index
from nearbit.engine.loading import is_bulky
from nearbit.engine.metadata.values import typed, values_at
from nearbit.engine.mirror import Mirror
from sketchcore.arrays import Bools, Floats, Ints
from sketchcore.copies.bands import NO_SCOPE, BandTable, Rows, bands_for
from sketchcore.copies.fingerprints import Lanes

_SPARE_ROWS = 64


def scope_of(metadata: dict[str, Any], field: str | None) -> Hashable | None:
    """Equal where a filter would find the values equal. None for a document without a value, which copies nothing."""
    return () if field is None else frozenset(map(typed, values_at(metadata, field))) or None


class ScopeNumbers(dict[Hashable, int]):
    def number(self, scope: Hashable | None) -> int:
        return NO_SCOPE if scope is None else self.setdefault(scope, len(self))


class ScopedTable:
    """It has room for twice the rows that it starts with, and is then made anew."""

    def __init__(self, field: str | None, threshold: float, rows: int) -> None:
        room = 2 * rows + _SPARE_ROWS
        self._field, self._bands = field, BandTable.empty(bands_for(threshold), room)
        self._numbers = ScopeNumbers()
        self._scopes: Ints = np.full(room, NO_SCOPE, np.int64)
        self._deadlines: Floats = np.zeros(room)
        self._bookmark = Bookmark()
        self._rows: Rows

    def serves(self, threshold: float, rows: int) -> bool:
        return self._bands.bands >= bands_for(threshold) and rows <= len(self._scopes)

    async def catch_up(self, mirror: Mirror, index: Index, fingerprints: Lanes) -> bool:
        """File the new rows, and those whose scope was changed. False if there is no room for them."""
        bookmark, first, count = self._bookmark, self._bookmark.rows_counted, len(fingerprints)

        def changes(_: Index) -> tuple[list[int], list[dict[str, Any]], Bools]:
            index.bookmarks.add(bookmark)
            self._deadlines[first:count] = index.deadlines(range(first, count))
            changed = [*bookmark.counted_as]
            bookmark.rows_counted, bookmark.counted_as = count, {}
            return changed, [index.metadata[row] for row in changed] + index.metadata[first:count], index.visible

        def file(changed: list[int], metadata: list[dict[str, Any]], visible: Bools) -> bool:
            rows = np.concatenate((np.array(changed, np.int64), np.arange(first, count)))
            scopes = np.array([self._numbers.number(scope_of(each, self._field)) for each in metadata], np.int64)
            moved = rows[visible[rows] & (scopes != self._scopes[rows])]
            if len(moved) > self._bands.room:
                return False
            self._scopes[rows] = scopes
            self._rows = Rows(fingerprints, self._scopes, visible)
            self._bands.add(self._rows, moved)
            return True

        slow = is_bulky(count - first + len(bookmark.counted_as))
        return await run(file, *await mirror.read(changes, slow=slow), slow=slow)

    def candidates(
        self, fingerprints: Lanes, scopes: list[Hashable | None], deadlines: Floats, threshold: float
    ) -> Ints:
        """Pairs of a position in `fingerprints` and a visible row that it may copy and would not outlive.

        Each position's rows ascend.
        """
        numbers = np.array([self._numbers.get(scope, NO_SCOPE) for scope in scopes], np.int64)
        pairs = self._bands.candidates(self._rows, fingerprints, numbers, threshold)
        # A position gets only a few candidates, and those that expire too soon may have crowded out one that lasts.
        again = np.unique(pairs[self._deadlines[pairs[:, 1]] < deadlines[pairs[:, 0]], 0])
        if not len(again):
            return pairs
        parts = [pairs[~np.isin(pairs[:, 0], again)]]
        visible = self._rows.live[: len(self._deadlines)]
        for deadline in np.unique(deadlines[again]):
            positions = again[deadlines[again] == deadline]
            lasting = self._rows._replace(live=visible & (self._deadlines[: len(visible)] >= deadline))
            parts.append(
                found := self._bands.candidates(lasting, fingerprints[positions], numbers[positions], threshold)
            )
            found[:, 0] = positions[found[:, 0]]
        return np.concatenate(parts)
