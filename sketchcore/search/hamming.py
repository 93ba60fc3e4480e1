"""Exact search among binary codes: the public face of the scan and the buckets."""

from operator import index

import numpy as np
from numpy.typing import ArrayLike

from sketchcore.arrays import Bools, Bytes, Ints, with_room
from sketchcore.compiled import kernel
from sketchcore.cores import over_slices
from sketchcore.intrinsics import LANES
from sketchcore.search.buckets import Buckets
from sketchcore.search.packed import MAX_ROWS, QUERIES_A_PASS, Words, as_words, distances_to, has_bit, split_hits
from sketchcore.search.scan import Planes

# A thread pays for itself from about this many comparisons. Starting a query costs as much as the second number.
_COMPARISONS_A_THREAD, _COMPARISONS_TO_START = 8_000_000, 30_000

_BYTE = np.dtype(np.uint8)  # NumPy would convert the bare type at each use


class HammingIndex:
    """Exact nearest neighbours and balls under the Hamming distance, with adds, removals and a filter.

    A code is a row of `bits // 8` bytes, as `numpy.packbits` makes them. Rows are numbered from 0 in the order of
    adding, and a number is never reused. Results are ordered by distance, then by row.

    A row takes about twice its code's size, and up to 45 bytes more once small balls are asked for often. Removing it
    frees nothing: to reclaim the space, add `codes(rows)` to a new index. Any number of threads may read at once, but
    `add` and `remove` must run alone.

    >>> codes = np.array([[0, 0, 0, 0], [0, 0, 0, 7], [0, 0, 0, 1]], np.uint8)
    >>> index = HammingIndex(bits=32)
    >>> index.add(codes)
    >>> distances, rows = index.search(codes[:1], k=2)
    >>> distances.tolist(), rows.tolist()
    ([[0, 1]], [[0, 2]])
    >>> index.remove([0])
    >>> index.ball(codes[0], radius=3)[1].tolist()
    [2, 1]
    >>> limits, distances, rows = index.balls(codes, radius=1)
    >>> limits.tolist(), rows.tolist()
    ([0, 1, 2, 3], [2, 1, 2])
    """

    def __init__(self, bits: int = 128) -> None:
        self.bits = index(bits)
        if bits % 8 or not 32 <= bits <= 1024:
            raise ValueError(f"bits must be a multiple of 8 from 32 to 1024, not {bits}")
        self._added = self._removed = 0
        self._codes = as_words(np.zeros((0, bits // 8), np.uint8))
        self._live: Bytes = np.zeros(0, np.uint8)  # a bit a row
        self._planes = Planes(self.bits)
        self._buckets = Buckets(self.bits)

    def __len__(self) -> int:
        """The number of rows that have not been removed."""
        return self._added - self._removed

    @property
    def words(self) -> Words:
        """Every row's code, for other kernels to read. Spare rows follow them."""
        return self._codes

    def add(self, codes: Bytes) -> None:
        """Append uint8 codes of shape (n, bits // 8), in amortised constant time each."""
        start, stop = self._added, self._added + len(codes)
        if stop > MAX_ROWS:
            raise ValueError(f"an index holds at most {MAX_ROWS:,} rows, removed ones included; start another")
        codes = self._checked(codes, "codes", 2)
        self._codes = with_room(self._codes, stop + -stop % 8)
        self._live = with_room(self._live, (stop + -stop % LANES) // 8)
        self._codes.view(_BYTE)[start:stop, : self.bits // 8] = codes
        self._planes.write(self._codes, self._live, start, stop)
        self._added = stop

    def remove(self, rows: ArrayLike) -> None:
        """Leave these rows out of all later results. Removing a row twice is harmless."""
        self._removed += _clear(self._live, self._rows(rows))

    def codes(self, rows: ArrayLike) -> Bytes:
        """The codes of these rows, removed or not."""
        return np.ascontiguousarray(self._codes.take(self._rows(rows), axis=0).view(np.uint8)[:, : self.bits // 8])

    def distances(self, code: Bytes, rows: ArrayLike) -> Ints:
        """The distance from one code to each of these rows, removed or not."""
        return distances_to(self._codes, self._rows(rows), as_words(self._checked(code, "code", 1)))

    def search(
        self, queries: Bytes, k: int, mask: Bools | None = None, threads: int | None = None
    ) -> tuple[Ints, Ints]:
        """The `k` nearest rows to each query, as (distances, rows), each of shape (len(queries), k).

        Short results are padded with row -1 and the largest int32 as distance, as in FAISS. `mask` has a bool for
        every row ever added, and only rows marked True are found. Queries are shared among `threads`, by default one
        for each core.
        """
        words, k = as_words(self._checked(queries, "queries", 2)), _at_least(1, k, "k")
        threads = None if threads is None else _at_least(1, threads, "threads")
        eligible = self._eligible(self._mask(mask))
        if len(words) <= 1:
            return self._planes.nearest(self._codes, eligible, self._added, words, k)
        passes = over_slices(
            lambda some: self._planes.nearest(self._codes, eligible, self._added, words[some], k),
            len(words),
            threads,
            least=1 + _COMPARISONS_A_THREAD // (self._added + _COMPARISONS_TO_START),
            most=QUERIES_A_PASS,
        )
        distances, rows = zip(*passes, strict=True)
        return np.concatenate(distances), np.concatenate(rows)

    def ball(self, code: Bytes, radius: int, mask: Bools | None = None) -> tuple[Ints, Ints]:
        """Every row at a distance of at most `radius` from one code, as (distances, rows). `mask` is as in `search`.

        It looks up buckets or scans, whichever costs less. The call that finds it worthwhile builds the tables.
        """
        return self._balls(as_words(self._checked(code, "code", 1)), radius, self._mask(mask), np.zeros(2, np.int64))

    def balls(self, codes: Bytes, radius: int, mask: Bools | None = None) -> tuple[Ints, Ints, Ints]:
        """The `ball` of each code, far faster than a call for each, as (limits, distances, rows).

        Code `i` has `rows[limits[i] : limits[i + 1]]`. FAISS's `range_search` finds the same at `radius + 1`.
        """
        words, mask = as_words(self._checked(codes, "codes", 2)), self._mask(mask)
        limits, passes = np.zeros(len(words) + 1, np.int64), []
        for first in range(0, len(words) or 1, QUERIES_A_PASS):
            last = first + QUERIES_A_PASS
            passes.append(self._balls(words[first:last], radius, mask, limits[first : last + 1]))
        distances, rows = zip(*passes, strict=True)
        return limits, np.concatenate(distances), np.concatenate(rows)

    def _balls(self, queries: Words, radius: int, mask: Bools | None, limits: Ints) -> tuple[Ints, Ints]:
        """One pass. The tables cover what they can of each query's rows, and the scan takes the rest."""
        radius, covered = min(_at_least(0, radius, "radius"), self.bits), np.zeros(len(queries), np.int64)
        looked_up = self._buckets.within(self._codes, self._added, self._live, queries, radius, covered)
        if looked_up is None:
            hits = self._planes.within(self._codes, self._eligible(mask), covered, self._added, queries, radius)
        else:
            hits, least_covered = looked_up
            if least_covered < self._added:
                scanned = self._planes.within(self._codes, self._live, covered, self._added, queries, radius)
                hits = np.concatenate((hits, scanned))
            if mask is not None:
                hits = hits[mask[hits & MAX_ROWS]]
        hits.sort()
        distances, rows = np.empty(len(hits), np.int32), np.empty(len(hits), np.int64)
        split_hits(hits, limits, distances, rows)
        return distances, rows

    def _eligible(self, mask: Bools | None) -> Bytes:
        if mask is None:
            return self._live
        eligible, packed = self._live.copy(), np.packbits(mask, bitorder="little")
        eligible[: len(packed)] &= packed
        return eligible

    def _checked(self, codes: Bytes, name: str, dimensions: int) -> Bytes:
        """The codes as a matrix."""
        codes, length = np.asarray(codes), self.bits // 8
        if codes.dtype != _BYTE or codes.ndim != dimensions or codes.shape[-1] != length:
            shape = f"(n, {length})" if dimensions == 2 else f"({length},)"
            raise ValueError(
                f"{name} must be uint8 of shape {shape}, as numpy.packbits makes from {self.bits} bits, "
                f"not {codes.dtype} of shape {codes.shape}"
            )
        return codes if dimensions == 2 else codes[None]

    def _rows(self, rows: ArrayLike) -> Ints:
        given = np.asarray(rows)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise ValueError(f"rows must be a flat list of integers, not {given.dtype} of shape {given.shape}")
        numbers = given.astype(np.int64)
        if (position := _first_outside(numbers, self._added)) >= 0:
            raise IndexError(f"there is no row {given[position]}: {self._added} have been added, numbered from 0")
        return numbers

    def _mask(self, mask: Bools | None) -> Bools | None:
        if mask is None:
            return None
        mask = np.asarray(mask)
        if mask.dtype != np.bool_ or mask.shape != (self._added,):
            raise ValueError(
                f"mask must have a bool for each of the {self._added} rows ever added, "
                f"not {mask.dtype} of shape {mask.shape}"
            )
        return mask


def _at_least(least: int, value: int, name: str) -> int:
    if (number := index(value)) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return number


@kernel
def _first_outside(rows: Ints, count: int) -> int:
    for position in range(len(rows)):
        if not 0 <= rows[position] < count:
            return position
    return -1


@kernel
def _clear(flags: Bytes, rows: Ints) -> int:
    """Clear the bits of `rows`, and return how many were set."""
    cleared = 0
    for row in rows:
        cleared += has_bit(flags, row)
        flags[row >> 3] &= ~(1 << (row & 7))
    return cleared
