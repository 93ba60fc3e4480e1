"""One column: the values of one kind and encoding at one path, each with its row."""

import operator
from array import array
from bisect import bisect_right
from collections.abc import Iterable
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearbit.engine.metadata.encodings import Encoding
from nearbit.engine.metadata.kernels import count_each, is_among, look_up, mark_rows
from nearbit.engine.metadata.language import Beyond
from sketchcore.arrays import Bools, Ints

# By (above, inclusive).
_COMPARISONS = {
    (True, True): operator.ge,
    (True, False): operator.gt,
    (False, True): operator.le,
    (False, False): operator.lt,
}
_TOLERATED_DISORDER = 16


class Column:
    """Entries of (row, value), those of one row side by side.

    A row is found by bisection among the leading entries, which are in order, or else through `_late`. Once a quarter
    of the entries are erased or late, the column is rewritten, so that every write takes amortised O(log n).
    The entries are in `array`s, which cost far less than NumPy's when a column holds a single value.
    """

    __slots__ = ("_encoding", "_erased", "_late", "_ordered", "_rows", "_values")

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._rows = array("I")
        self._values: array[Any] = array(encoding.typecode)
        self._ordered = 0
        self._late: dict[int, int] = {}  # row -> the position after its last entry
        self._erased = 0

    def __len__(self) -> int:
        return len(self._rows) - self._erased

    def add(self, rows: list[int], values: list[Any]) -> None:
        """Add entries, in order of row, for rows that have none."""
        start = len(self._rows)
        self._rows.fromlist(rows)
        self._values.fromlist(values)
        if start == self._ordered and (start == 0 or self._rows[start - 1] < rows[0]):
            self._ordered = len(self._rows)
        else:
            self._late.update(zip(rows, count(start + 1)))
            self._tidy()

    def erase(self, row: int, entries: int) -> None:
        """Erase a row, given how many entries it has."""
        end = self._late.pop(row, 0) or bisect_right(self._rows, row, hi=self._ordered)
        for position in range(end - entries, end):
            self._values[position] = self._encoding.erased
        self._erased += entries
        self._tidy()

    def mark_present(self, mask: Bools) -> None:
        self._mark(self._live(), mask)

    def mark_among(self, operands: Iterable[Any], mask: Bools) -> None:
        if wanted := [stored for stored in map(self._stored, operands) if stored is not None]:
            self._mark(is_among(_view(self._values), wanted, self._encoding.erased), mask)

    def count_rows(self, operands: Iterable[Any], mask: Bools) -> Ints:
        """Return how many of the rows in `mask` hold each operand."""
        stored = [*map(self._stored, operands)]
        counts = np.zeros(len(stored), np.int64)
        if wanted := {place: value for place, value in enumerate(stored) if value is not None}:
            entries = _view(self._values), _view(self._rows)
            counts[[*wanted]] = count_each(*entries, mask, [*wanted.values()], self._encoding.erased)
        return counts

    def mark_beyond(self, test: Beyond, mask: Bools) -> None:
        # Among integers, x >= 1.5 is x >= 2 and x < 1.5 is x < 2, whereas x > 1.5 is x > 1.
        bound = self._encoding.rounded(test.bound, up=test.above == test.inclusive)
        matches = _COMPARISONS[test.above, test.inclusive](_view(self._values), bound)
        self._mark(matches & self._live() if self._erased else matches, mask)

    def _stored(self, operand: Any) -> float | None:
        """What an entry that equals `operand` holds, or None if no entry can equal it."""
        return self._encoding.rounded(operand, up=True) if self._encoding.holds(operand) else None

    def _mark(self, matches: Bools, mask: Bools) -> None:
        mark_rows(_view(self._rows), matches, mask)

    def _live(self) -> Bools:
        return _view(self._values) >= self._encoding.lowest

    def _tidy(self) -> None:
        if self._erased + len(self._late) <= len(self._rows) // 4 + _TOLERATED_DISORDER:
            return
        live = np.flatnonzero(self._live())
        order = live[np.argsort(_view(self._rows)[live], kind="stable")]
        self._rows = array("I", _view(self._rows)[order].tobytes())
        self._values = array(self._encoding.typecode, self._compacted(_view(self._values)[order]).tobytes())
        self._ordered, self._late, self._erased = len(order), {}, 0

    def _compacted(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return what to store for `values`, which are all that remain."""
        return values


class DictionaryColumn(Column):
    """A column that keeps each distinct value once, and its position in that dictionary in each entry."""

    __slots__ = ("_positions",)

    def __init__(self, encoding: Encoding) -> None:
        super().__init__(encoding)
        self._positions: dict[Any, int] = {}

    def add(self, rows: list[int], values: list[Any]) -> None:
        positions = self._positions
        super().add(rows, [positions.setdefault(value, len(positions)) for value in values])

    def mark_beyond(self, test: Beyond, mask: Bools) -> None:
        distinct = np.fromiter(self._positions, object, len(self._positions))
        # As an object, since NumPy would make a bare string one of its own and drop any trailing NUL.
        passes = _COMPARISONS[test.above, test.inclusive](distinct, np.array(test.bound, object))
        self._mark(look_up(_view(self._values), 0, passes), mask)

    def _stored(self, operand: Any) -> float | None:
        return self._positions.get(operand)

    def _compacted(self, values: NDArray[Any]) -> NDArray[Any]:
        used = np.bincount(values, minlength=len(self._positions)) > 0
        self._positions = dict(zip(compress(self._positions, used.tolist()), count()))
        return np.take(np.cumsum(used, dtype=values.dtype) - 1, values)


def _view(entries: array[Any]) -> NDArray[Any]:
    """An `array` cannot grow while it is viewed, so no view outlives the method that makes it."""
    return np.frombuffer(entries, entries.typecode)
