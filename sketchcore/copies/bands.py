"""Find the fingerprints that resemble one in bounded time, however many rows there are.

A row is filed once for each *band* of three MinHash values, and once under its digest. Shared boilerplate would crowd a
band's bucket and make the search quadratic, so a full bucket passes newcomers on to one keyed by one more value,
as in an LSH Forest. They soon reach a value that comes from their own words.
"""

import math
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bools, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.copies.fingerprints import LANES, MINIMA, MISS_CHANCE, Lanes, agreement, digest_of, least_agreement
from sketchcore.counter_hash import draw

MOST_CANDIDATES = 16
_MOST_FROM_CROWDS = 4
NO_SCOPE = -1  # a row with it neither has a copy nor is one
_BAND_LANES, _BUCKET_ROWS, _MOST_LEVELS = 3, 8, 24
_ROW, _NEXT = 0, 1
_VACANT = 1 << 62


def bands_for(threshold: float) -> int:
    """Enough that a pair at the threshold shares one, as far as the fingerprint reaches."""
    apart = max(1 - threshold**_BAND_LANES, MISS_CHANCE)
    return min(math.ceil(math.log(MISS_CHANCE) / math.log(apart)), MINIMA // _BAND_LANES)


class Rows(NamedTuple):
    """What a table needs to know of the rows that it files. Only live rows of the same scope are found."""

    fingerprints: Lanes
    scopes: Ints
    live: Bools


class BandTable(NamedTuple):
    """Buckets as linked lists. Entry 0 ends a list, and its row counts the entries in use."""

    bands: int
    heads: Ints
    entries: Ints

    @classmethod
    def empty(cls, bands: int, rows: int) -> BandTable:
        entries = rows * (bands + 1)
        return cls(bands, np.zeros(2 << entries.bit_length(), np.uint32), np.zeros((entries + 1, 2), np.uint32))

    @property
    def room(self) -> int:
        """How many more rows can be filed."""
        return (len(self.entries) - 1 - int(self.entries[0, _ROW])) // (self.bands + 1)

    def add(self, rows: Rows, added: Ints) -> None:
        if len(added) > self.room:
            raise ValueError(f"The table has room for {self.room} more rows, not {len(added)}.")
        _file_all(self, rows, added)

    def candidates(self, rows: Rows, fingerprints: Lanes, scopes: Ints, threshold: float) -> Ints:
        """Pairs of a position in `fingerprints` and a row that it may copy, ascending."""
        return _pairs(self, rows, fingerprints, scopes, least_agreement(threshold))


@inlined
def _first_key(table: BandTable, fingerprint: Lanes, scope: int, band: int) -> np.uint64:
    if band == table.bands:
        return draw(digest_of(fingerprint), scope)
    key = np.uint64(band)
    for at in range(band * _BAND_LANES, (band + 1) * _BAND_LANES):
        key = key << np.uint64(16) | np.uint64(fingerprint[at])
    return draw(key, scope)


@inlined
def _next_key(key: np.uint64, fingerprint: Lanes, band: int, level: int) -> np.uint64:
    # The stride spreads the bands' further lanes over the whole fingerprint.
    return draw(key, fingerprint[(band * 7 + level * 13 + MINIMA // 2) % MINIMA])


@kernel
def file_row(table: BandTable, rows: Rows, row: int) -> None:
    fingerprint, scope = rows.fingerprints[row], rows.scopes[row]
    if scope == NO_SCOPE or not digest_of(fingerprint):
        return
    heads, entries, live = table.heads, table.entries, rows.live
    for band in range(table.bands + 1):
        key = _first_key(table, fingerprint, scope, band)
        for level in range(_MOST_LEVELS):
            bucket = key & np.uint64(len(heads) - 1)
            entry, length = heads[bucket], 0
            while entry and length < _BUCKET_ROWS and live[entries[entry, _ROW]]:
                entry, length = entries[entry, _NEXT], length + 1
            if length < _BUCKET_ROWS:
                break
            key = _next_key(key, fingerprint, band, level)
        # A dead row gives up its place, so that a much edited document does not crowd itself out.
        if not entry or length == _BUCKET_ROWS:
            entries[0, _ROW] += 1
            entry = entries[0, _ROW]
            entries[entry, _NEXT], heads[bucket] = heads[bucket], entry
        entries[entry, _ROW] = row


@kernel
def find_candidates(table: BandTable, rows: Rows, fingerprint: Lanes, scope: int, least: int) -> Ints:
    """The rows that agree best with a fingerprint, and on at least `least` lanes, ascending.

    Those from full buckets compete apart: by their sheer number, some would outdo a true copy.
    """
    ranks = np.full(MOST_CANDIDATES, _VACANT, np.int64)
    if scope == NO_SCOPE or not digest_of(fingerprint):
        return ranks[:0]
    heads, entries, (fingerprints, scopes, live) = table.heads, table.entries, rows
    members = np.empty(_BUCKET_ROWS, np.int64)
    for band in range(table.bands + 1):
        key = _first_key(table, fingerprint, scope, band)
        for level in range(_MOST_LEVELS):
            entry, length, count = heads[key & np.uint64(len(heads) - 1)], 0, 0
            while entry and count < _BUCKET_ROWS:
                members[count], entry = entries[entry, _ROW], entries[entry, _NEXT]
                length, count = length + 1, count + live[members[count]]
            first, last = (_MOST_FROM_CROWDS, MOST_CANDIDATES) if length < _BUCKET_ROWS else (0, _MOST_FROM_CROWDS)
            for member in range(count):
                row = members[member]
                equal = agreement(fingerprints[row], fingerprint)
                rank = (LANES - equal) << 32 | row
                if equal >= least and rank < ranks[last - 1] and scopes[row] == scope:
                    _insert(ranks[first:last], rank)
            if length < _BUCKET_ROWS:
                break
            key = _next_key(key, fingerprint, band, level)
    found = np.full(MOST_CANDIDATES, _VACANT, np.int64)
    for rank in ranks:
        if rank != _VACANT:
            _insert(found, rank & 0xFFFFFFFF)
    return found[: np.count_nonzero(found != _VACANT)]


@inlined
def _insert(least: Ints, value: np.integer) -> None:
    """Keep the least distinct values, ascending."""
    for at in range(len(least)):
        if value == least[at]:
            break
        least[at], value = min(least[at], value), max(least[at], value)


@kernel
def _file_all(table: BandTable, rows: Rows, added: Ints) -> None:
    for row in added:
        file_row(table, rows, row)


@kernel
def _pairs(table: BandTable, rows: Rows, fingerprints: Lanes, scopes: Ints, least: int) -> Ints:
    pairs, count = np.empty((len(fingerprints) * MOST_CANDIDATES, 2), np.int64), 0
    for position in range(len(fingerprints)):
        for row in find_candidates(table, rows, fingerprints[position], scopes[position], least):
            pairs[count, 0], pairs[count, 1] = position, row
            count += 1
    return pairs[:count]
