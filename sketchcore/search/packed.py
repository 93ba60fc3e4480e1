"""Codes as rows of 64-bit words, and hits as single integers: what the scan and the buckets have in common."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from sketchcore.arrays import Bytes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.intrinsics import popcount, prefetch

type Words = NDArray[np.uint64]

type Hits = NDArray[np.int64]
"""Each holds a query's place in its pass, a distance and a row, and they sort in that order."""

QUERIES_A_PASS = 64
"""As many queries as fit in the first-level cache beside the tile that they share."""

_ROW_BITS, _DISTANCE_BITS = 32, 16
MAX_ROWS = 2**_ROW_BITS - 1

ZERO = cast(int, np.int64(0))
"""For a literal 0, numba would compile a second copy of each function that receives it."""

_ROWS_AHEAD = 16
_WORD = np.dtype(np.uint64)


def as_words(codes: Bytes) -> Words:
    """A copy of the codes, padded with zeros to whole words. Kernels thus meet one array type, and compile once."""
    count, length = codes.shape
    if length % 8 == 0:
        return codes.copy().view(_WORD)
    padded = np.zeros((count, length + -length % 8), np.uint8)
    padded[:, :length] = codes
    return padded.view(_WORD)


@inlined
def bit_field(codes: Words, row: int, start: int, width: int) -> int:
    """`width` bits of a code, at most 32, from bit `start` on."""
    low, high = codes[np.uint64(row), np.uint64(start >> 6)], codes[np.uint64(row), np.uint64(start + width - 1 >> 6)]
    field = low >> np.uint64(start & 63) | high << np.uint64(1) << np.uint64(~start & 63)
    return np.int64(field) & ((1 << width) - 1)  # type: ignore[return-value]


@inlined
def has_bit(flags: Bytes, row: int) -> int:
    return flags[row >> 3] >> (row & 7) & 1  # type: ignore[no-any-return]


@inlined
def distance_between(codes: Words, row: int, queries: Words, query: int) -> int:
    distance = 0
    for word in range(codes.shape[1]):
        distance += popcount(codes[np.uint64(row), word] ^ queries[np.uint64(query), word])
    return distance


@inlined
def distance_to(codes: Words, row: int, query: Words) -> int:
    return distance_between(codes, row, query, ZERO)


@inlined
def as_hit(query: int, distance: int, row: int) -> int:
    return (query << _DISTANCE_BITS | distance) << _ROW_BITS | row


@inlined
def parts_of(hit: int) -> tuple[int, int, int]:
    """The query, distance and row."""
    return hit >> _ROW_BITS + _DISTANCE_BITS, hit >> _ROW_BITS & (1 << _DISTANCE_BITS) - 1, hit & MAX_ROWS


@kernel
def distances_to(codes: Words, rows: Ints, query: Words) -> Ints:
    distances = np.empty(len(rows), np.int32)
    for position in range(len(rows)):
        if position + _ROWS_AHEAD < len(rows):
            prefetch(codes, rows[position + _ROWS_AHEAD] * codes.shape[1])
        distances[position] = distance_to(codes, rows[position], query)
    return distances


@kernel
def split_hits(hits: Hits, limits: Ints, distances: Ints, rows: Ints) -> None:
    """Unpack sorted hits. `limits[1:]` receives where each query's hits end, counting on from `limits[0]`."""
    position = 0
    for query in range(len(limits) - 1):
        while position < len(hits) and parts_of(hits[position])[0] == query:
            _, distances[position], rows[position] = parts_of(hits[position])
            position += 1
        limits[query + 1] = limits[0] + position
