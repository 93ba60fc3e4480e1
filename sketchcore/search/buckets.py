"""Hamming balls by enumeration and look-up: multi-index hashing (Norouzi, Punjani and Fleet).

Each table files the rows under one field of their codes. If a code is within `radius` of the query, then for some table
`t` its field is within `(radius - t) // tables` of the query's, so only those small balls are enumerated. With one
table over the whole code this is the query of Light Stochastic Binarization.
"""

from functools import lru_cache
from math import comb
from threading import Lock
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.counter_hash import mix
from sketchcore.intrinsics import lowest_bit, popcount, prefetch
from sketchcore.search.packed import ROW_BITS, Hits, Words, bit_field, distance_to

# Costs in nanoseconds, as `python -m benchmarks.ball --costs` measures them at a million codes. Only ratios matter.
SCAN_A_BIT = 0.001
PROBE = 30.0
CANDIDATE = 4.0
FILE_A_ROW = 13.0

_SHORTEST_SCAN_TO_AVOID = 4_000.0  # about what the call around it takes
_MOST_TABLES = 5  # each takes 6 to 8 bytes a row
_WIDEST_FIELD = 32

_building = Lock()  # shared, so that an index can be copied and pickled


class Layout(NamedTuple):
    tables: int
    width: int
    slots: int

    @staticmethod
    def of(bits: int, count: int) -> "Layout":
        """Fields just wide enough to tell `count` random codes apart, or wider, and one to two rows a slot."""
        tables = max(1, min(bits // count.bit_length(), _MOST_TABLES))
        return Layout(tables, min(bits // tables, _WIDEST_FIELD), 1 << count.bit_length() - 1)


class Tables:
    """An unchanging index of the first `count` rows. `rows[t, starts[t, s] : starts[t, s + 1]]` share slot `s`."""

    def __init__(self, codes: Words, bits: int, count: int) -> None:
        self.count, self.layout = count, Layout.of(bits, count)
        self._starts = np.zeros((self.layout.tables, self.layout.slots + 1), np.uint32)
        self._rows = np.empty((self.layout.tables, count), np.uint32)
        _file_rows(codes, self.layout.width, self._starts, self._rows)

    def within(self, codes: Words, live: Bytes, query: Words, radius: int, budget: float) -> Hits | None:
        """The live rows within `radius`, in no order; or None if finding them would cost more than `budget`."""
        tables, width, _ = self.layout
        probes = probe_count(tables, width, radius)
        # Probes are wasted if the buckets turn out to be too full, so they get half of the budget at most.
        if 2 * probes * PROBE > budget:
            return None
        return _look_up(codes, live, self._starts, self._rows, width, query, radius, probes, budget / CANDIDATE)


class Buckets:
    """Decides when tables are built: once the scans that they would have saved have cost as much as building them.

    Rows added since are left to the scan, which counts toward the next build in the same way. So the total cost stays
    within about twice the best in hindsight, and an index that is never asked for small balls has no tables.
    """

    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._tables: Tables | None = None
        self._missed_savings = 0.0

    def within(self, codes: Words, count: int, live: Bytes, query: Words, radius: int) -> tuple[Hits, int] | None:
        """The hits among the leading rows and the number of those rows, or None where a scan is cheaper."""
        if count * self._bits * SCAN_A_BIT < _SHORTEST_SCAN_TO_AVOID:
            return None
        tables = self._tables
        if count > (tables.count if tables else 0):
            self._consider_building(codes, count, radius)
            tables = self._tables
        if tables is None:
            return None
        hits = tables.within(codes, live, query, radius, tables.count * self._bits * SCAN_A_BIT)
        return None if hits is None else (hits, tables.count)

    def _consider_building(self, codes: Words, count: int, radius: int) -> None:
        # While one reader builds, the others carry on with what there is.
        if not _building.acquire(blocking=False):
            return
        try:
            tables, width, slots = Layout.of(self._bits, count)
            look_up = probe_count(tables, width, radius) * (PROBE + CANDIDATE * count / slots)
            unfiled = count - (self._tables.count if self._tables else 0)
            saving = min(unfiled * self._bits * SCAN_A_BIT, count * self._bits * SCAN_A_BIT - look_up)
            self._missed_savings += max(saving, 0)
            if self._missed_savings > tables * count * FILE_A_ROW:
                self._tables, self._missed_savings = Tables(codes, self._bits, count), 0.0
        finally:
            _building.release()


@lru_cache(maxsize=1024)
def probe_count(tables: int, width: int, radius: int) -> int:
    """How many field values a query enumerates."""
    return sum(comb(width, flips) for table in range(tables) for flips in range((radius - table) // tables + 1))


@inlined
def _slot(field: int, starts: Ints) -> int:
    return np.int64(mix(np.uint64(field))) & (starts.shape[1] - 2)  # type: ignore[no-any-return]


@kernel
def _file_rows(codes: Words, width: int, starts: Ints, rows: Ints) -> None:
    """A counting sort of the rows by slot, for each table."""
    tables, count = rows.shape
    slots = np.empty(count, np.uint32)
    for table in range(tables):
        for row in range(count):
            slots[row] = _slot(bit_field(codes, row, table * width, width), starts)
        for row in range(count):
            starts[table, slots[row]] += 1
        for slot in range(1, starts.shape[1]):
            starts[table, slot] += starts[table, slot - 1]
        for row in range(count - 1, -1, -1):
            starts[table, slots[row]] -= 1
            rows[table, starts[table, slots[row]]] = row


@inlined
def _next_with_as_many_bits(value: int) -> int:
    """Gosper's step through the integers that have a given number of set bits. Zero has no successor."""
    carried = value + (value & -value)
    return carried | (value ^ carried) >> 2 >> lowest_bit(value) if value else 1 << _WIDEST_FIELD


@inlined
def _reaches(starts: Ints, query: Words, width: int, radius: int) -> Ints:
    """The radius to enumerate in each table. Any order of the tables is exact, so the emptiest buckets come first."""
    tables = len(starts)
    sizes, reaches = np.empty(tables, np.int64), np.empty(tables, np.int64)
    for table in range(tables):
        slot = _slot(bit_field(query, 0, table * width, width), starts)
        sizes[table] = starts[table, slot + 1] - starts[table, slot]
    for table in range(tables):
        rank = 0
        for other in range(tables):
            rank += sizes[other] < sizes[table] + (other < table)
        reaches[table] = min((radius - rank) // tables, width)
    return reaches


@inlined
def _first_table(codes: Words, row: int, query: Words, width: int, reaches: Ints) -> int:
    """The first table whose enumeration reaches a row of the ball. Only that one reports it."""
    table = 0
    while True:
        flipped = bit_field(codes, row, table * width, width) ^ bit_field(query, 0, table * width, width)
        if popcount(flipped) <= reaches[table]:
            return table
        table += 1


@kernel
def _look_up(
    codes: Words, live: Bytes, starts: Ints, rows: Ints, width: int, query: Words, radius: int, probes: int, most: float
) -> Hits | None:
    """The ball, or None if its buckets hold over `most` rows. Each pass prefetches what the next one reads."""
    reaches = _reaches(starts, query, width, radius)
    probed = np.empty((probes, 4), np.int64)  # table, field, and where its slot starts and stops
    probe = 0
    for table in range(len(rows)):
        centre = bit_field(query, 0, table * width, width)
        for flips in range(reaches[table] + 1):
            flipped = (1 << flips) - 1
            while flipped < 1 << width:
                probed[probe, 0], probed[probe, 1] = table, centre ^ flipped
                prefetch(starts, table * starts.shape[1] + _slot(centre ^ flipped, starts))
                probe, flipped = probe + 1, _next_with_as_many_bits(flipped)

    candidates = 0
    for probe in range(probes):
        table, slot = probed[probe, 0], _slot(probed[probe, 1], starts)
        probed[probe, 2], probed[probe, 3] = starts[table, slot], starts[table, slot + 1]
        prefetch(rows, table * rows.shape[1] + probed[probe, 2])
        candidates += probed[probe, 3] - probed[probe, 2]
    if candidates > most:
        return None

    for probe in range(probes):
        for position in range(probed[probe, 2], probed[probe, 3]):
            prefetch(codes, np.int64(rows[probed[probe, 0], position]) * codes.shape[1])

    hits, size = np.empty(candidates, np.int64), 0
    for probe in range(probes):
        table, field = probed[probe, 0], probed[probe, 1]
        for position in range(probed[probe, 2], probed[probe, 3]):
            row = int(rows[table, position])
            distance = distance_to(codes, row, query)
            if (
                distance <= radius
                and live[row >> 3] >> (row & 7) & 1
                and bit_field(codes, row, table * width, width) == field  # other fields share the slot
                and _first_table(codes, row, query, width, reaches) == table
            ):
                hits[size] = distance << ROW_BITS | row
                size += 1
    return hits[:size]
