"""Hamming balls by enumeration and look-up: multi-index hashing (Norouzi, Punjani and Fleet).

Each table files the rows under one field of their codes. If a code is within `radius` of the query, then for some table
`t` its field is within `(radius - t) // tables` of the query's, so only those small balls are enumerated. With one
table over the whole code this is the query of Light Stochastic Binarization.

Beside each row a table keeps its code folded to 32 bits by XOR. Folding never increases a distance, so most rows of a
bucket are ruled out without fetching their codes.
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
from sketchcore.search.packed import MAX_ROWS, Hits, Words, as_hit, bit_field, distance_between, has_bit

# Costs in nanoseconds, as `python -m benchmarks.ball --costs` measures them at a million codes. Only ratios matter.
SCAN_A_BIT = 0.001
PROBE = 40.0
CANDIDATE = 2.5
FILE_A_ROW = 6.0

_SHORTEST_SCAN_TO_AVOID = 4_000.0  # about what the call around it takes
_MOST_TABLES = 5  # each takes up to 9 bytes a row
_WIDEST_FIELD = 32
_ROWS_AHEAD = 32
_QUERY, _TABLE, _FIELD, _START, _STOP = range(5)  # the columns of a probe

_building = Lock()  # shared, so that an index can be copied and pickled


class Layout(NamedTuple):
    tables: int
    width: int
    slots: int

    @staticmethod
    def of(bits: int, count: int) -> Layout:
        """Fields just wide enough to tell `count` random codes apart, or wider, and four to eight rows a slot."""
        tables = max(1, min(bits // count.bit_length(), _MOST_TABLES))
        return Layout(tables, min(bits // tables, _WIDEST_FIELD), 1 << max(count.bit_length() - 3, 0))


class Tables:
    """An unchanging index of the first `count` rows.

    `entries[t, starts[t, s] : starts[t, s + 1]]` share slot `s` of table `t`. Each is `folded code << 32 | row`.
    """

    def __init__(self, codes: Words, bits: int, count: int) -> None:
        self.count, self.layout = count, Layout.of(bits, count)
        self._starts = np.zeros((self.layout.tables, self.layout.slots + 1), np.uint32)
        self._entries = np.empty((self.layout.tables, count), np.int64)
        _file_rows(codes, self.layout.width, self._starts, self._entries)

    def within(
        self, codes: Words, live: Bytes, queries: Words, radius: int, budget: float, covered: Ints
    ) -> tuple[Hits, int] | None:
        """As `Buckets.within`. A query is left out if looking it up would cost more than `budget`."""
        tables, width, _ = self.layout
        probes = probe_count(tables, width, radius)
        # Probes are wasted if the buckets turn out to be too full, so they get half of the budget at most.
        if 2 * probes * PROBE > budget:
            return None
        most = budget / CANDIDATE
        return _look_up(codes, live, self._starts, self._entries, width, queries, radius, probes, most, covered)


class Buckets:
    """Decides when tables are built: once the scans that they would have saved have cost as much as building them.

    Rows added since are left to the scan, which counts toward the next build in the same way. So the total cost stays
    within about twice the best in hindsight, and an index that is never asked for small balls has no tables.
    """

    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._tables: Tables | None = None
        self._missed_savings = 0.0

    def within(
        self, codes: Words, count: int, live: Bytes, queries: Words, radius: int, covered: Ints
    ) -> tuple[Hits, int] | None:
        """The live rows within `radius` of the queries, in no order; or None where a scan is cheaper.

        `covered` receives the number of leading rows that were searched for each query, and stays 0 if its buckets are
        too full. The least of these numbers is returned with the hits.
        """
        if count * self._bits * SCAN_A_BIT < _SHORTEST_SCAN_TO_AVOID:
            return None
        tables = self._tables
        if count > (tables.count if tables else 0):
            self._consider_building(codes, count, radius, len(queries))
            tables = self._tables
        if tables is None:
            return None
        return tables.within(codes, live, queries, radius, tables.count * self._bits * SCAN_A_BIT, covered)

    def _consider_building(self, codes: Words, count: int, radius: int, queries: int) -> None:
        # While one reader builds, the others carry on with what there is.
        if not _building.acquire(blocking=False):
            return
        try:
            tables, width, slots = Layout.of(self._bits, count)
            look_up = probe_count(tables, width, radius) * (PROBE + CANDIDATE * count / slots)
            unfiled = count - (self._tables.count if self._tables else 0)
            saving = min(unfiled * self._bits * SCAN_A_BIT, count * self._bits * SCAN_A_BIT - look_up)
            self._missed_savings += queries * max(saving, 0)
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


@inlined
def _folded(codes: Words, row: int) -> int:
    """The XOR of a code's runs of 32 bits, in the upper half of a word."""
    folded = np.int64(0)
    for word in range(codes.shape[1]):
        folded ^= np.int64(codes[row, word])
    return (folded >> 32 ^ folded) << 32  # type: ignore[return-value]


@kernel
def _file_rows(codes: Words, width: int, starts: Ints, entries: Ints) -> None:
    """A counting sort of the rows by slot, for each table."""
    tables, count = entries.shape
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
            entries[table, starts[table, slots[row]]] = _folded(codes, row) | row


@inlined
def _next_with_as_many_bits(value: int) -> int:
    """Gosper's step through the integers that have a given number of set bits. Zero has no successor."""
    carried = value + (value & -value)
    return carried | (value ^ carried) >> 2 >> lowest_bit(value) if value else 1 << _WIDEST_FIELD


@kernel
def _reaches(starts: Ints, queries: Words, width: int, radius: int) -> Ints:
    """Each query's radius in each table. Any order of the tables is exact, so the emptiest buckets come first."""
    # `radius + 1` tables are enough. One more gives a choice, and each beyond that is a cache miss for little gain.
    count, tables = len(queries), min(len(starts), radius + 2)
    slots, reaches = np.empty((count, tables), np.int64), np.empty((count, tables), np.int64)
    for query in range(count):
        for table in range(tables):
            slots[query, table] = _slot(bit_field(queries, query, table * width, width), starts)
            prefetch(starts, table * starts.shape[1] + slots[query, table])
    sizes, (reach, widest) = np.empty(tables, np.int64), divmod(radius, tables)
    for query in range(count):
        for table in range(tables):
            sizes[table] = starts[table, slots[query, table] + 1] - starts[table, slots[query, table]]
        for table in range(tables):
            rank = 0
            for other in range(tables):
                rank += sizes[other] < sizes[table] + (other < table)
            reaches[query, table] = min(reach - (rank > widest), width)
    return reaches


@kernel
def _probes(starts: Ints, queries: Words, width: int, reaches: Ints, probes: int) -> Ints:
    """A line for each bucket of each query. Where its slot starts and stops is filled in later."""
    probed, probe = np.empty((len(queries) * probes, 5), np.int64), 0
    for query in range(len(queries)):
        for table in range(reaches.shape[1]):
            centre = bit_field(queries, query, table * width, width)
            for flips in range(reaches[query, table] + 1):
                flipped = (1 << flips) - 1
                while flipped < 1 << width:
                    probed[probe, _QUERY], probed[probe, _TABLE], probed[probe, _FIELD] = query, table, centre ^ flipped
                    prefetch(starts, table * starts.shape[1] + _slot(centre ^ flipped, starts))
                    probe, flipped = probe + 1, _next_with_as_many_bits(flipped)
    return probed


@kernel
def _look_up(
    codes: Words,
    live: Bytes,
    starts: Ints,
    entries: Ints,
    width: int,
    queries: Words,
    radius: int,
    probes: int,
    most: float,
    covered: Ints,
) -> tuple[Hits, int]:
    """The balls whose buckets hold at most `most` rows. Each pass prefetches, for all queries, what the next reads."""
    reaches = _reaches(starts, queries, width, radius)
    probed = _probes(starts, queries, width, reaches, probes)

    room, least_covered = 0, entries.shape[1]
    for query in range(len(queries)):
        candidates = 0
        for probe in range(query * probes, (query + 1) * probes):
            table, slot = probed[probe, _TABLE], _slot(probed[probe, _FIELD], starts)
            probed[probe, _START], probed[probe, _STOP] = starts[table, slot], starts[table, slot + 1]
            prefetch(entries, table * entries.shape[1] + probed[probe, _START])
            prefetch(entries, table * entries.shape[1] + probed[probe, _STOP] - 1)
            candidates += probed[probe, _STOP] - probed[probe, _START]
        if candidates <= most:
            covered[query], room = entries.shape[1], room + candidates
        else:
            least_covered = 0

    hits, end = np.empty(room, np.int64), 0  # at first each is `probe << 32 | row`
    for query in range(len(queries)):
        folded = _folded(queries, query)
        for probe in range(query * probes, (query + 1) * probes if covered[query] else 0):
            table = probed[probe, _TABLE]
            for position in range(probed[probe, _START], probed[probe, _STOP]):
                entry = entries[table, np.uint64(position)]
                hits[np.uint64(end)] = probe << 32 | entry & MAX_ROWS
                end += popcount((entry ^ folded) & ~MAX_ROWS) <= radius

    size = fetched = 0
    for position in range(end):
        while fetched < min(position + _ROWS_AHEAD, end):
            prefetch(codes, (hits[fetched] & MAX_ROWS) * codes.shape[1])
            prefetch(live, (hits[fetched] & MAX_ROWS) >> 3)
            fetched += 1
        probe, row = hits[position] >> 32, hits[position] & MAX_ROWS
        query, table, field = probed[probe, _QUERY], probed[probe, _TABLE], probed[probe, _FIELD]
        distance = distance_between(codes, row, queries, query)
        # Other fields share the slot, and only the first table whose enumeration reaches a row reports it.
        wanted = distance <= radius and bit_field(codes, row, table * width, width) == field
        for other in range(table):
            flipped = bit_field(codes, row, other * width, width) ^ bit_field(queries, query, other * width, width)
            wanted &= popcount(flipped) > reaches[query, other]
        hits[size] = as_hit(query, distance, row)
        size += wanted & has_bit(live, row)
    return hits[:size], least_covered
