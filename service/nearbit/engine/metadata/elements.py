"""The elements of the lists at one path, numbered so that `$elemMatch` can filter them as if they were documents."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nearbit.engine.metadata.values import Metadata, elements_at, path_key
from sketchcore.arrays import Bools, Ints, appended

_TOLERATED_WASTE = 64


class Elements:
    """Knows each element and the row that owns it, like Lucene's nested documents.

    A write only adds its row to `changed`. The next `catch_up` retires that row's elements and numbers its new ones.
    """

    def __init__(self, path: str) -> None:
        self.changed: set[int] = set()
        self._path = path
        self._rows_read = 0
        self._values: list[Any] = []
        self._owners: Ints = np.zeros(0, np.int32)
        self._current: Bools = np.zeros(0, np.bool_)
        self._retired = 0

    @property
    def is_wasteful(self) -> bool:
        return self._retired > len(self._values) // 2 + _TOLERATED_WASTE

    def is_behind(self, rows: int) -> bool:
        return bool(self.changed) or self._rows_read < rows

    def metadata_of(self, element: int) -> Metadata:
        """A document that holds this element alone at the path, so that a filter's paths mean the same in it."""
        return {self._path: self._values[element]}

    def catch_up(self, present: Bools, metadata_of: Callable[[int], Metadata]) -> list[Metadata]:
        """Read the new and changed rows that are `present`, and return their elements as documents to index."""
        first, unread = len(self._values), np.zeros(len(present), np.bool_)
        unread[self._rows_read :] = True
        if self.changed:
            unread[list(self.changed)] = True
            self._current[:first] &= ~unread[self._owners[:first]]
            self._retired = first - int(np.count_nonzero(self._current[:first]))
        rows, counts = np.flatnonzero(unread & present), []
        for row in rows.tolist():
            found = elements_at(metadata_of(row), self._path)
            self._values += found
            counts.append(len(found))
        owners = np.repeat(rows.astype(np.int32), counts)
        self._owners = appended(self._owners, first, owners)
        self._current = appended(self._current, first, np.ones(len(owners), np.bool_))
        self._rows_read, self.changed = len(present), set()
        # A list inside the list is one element. Flattened, two of its members could each meet half of the conditions.
        key = path_key(self._path)
        return [{key: [] if isinstance(value, list) else value} for value in self._values[first:]]

    def mark_owners(self, passing: Bools, mask: Bools) -> None:
        """Mark the rows that own an element which is `passing`."""
        mask[self._owners[np.flatnonzero(passing & self._current[: len(passing)])]] = True
