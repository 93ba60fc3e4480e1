"""Codes as rows of 64-bit words, and hits as single integers: what the scan and the buckets have in common."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sketchcore.arrays import Bytes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.intrinsics import popcount, prefetch

Words: TypeAlias = NDArray[np.uint64]

Hits: TypeAlias = NDArray[np.int64]
"""Each is `distance << ROW_BITS | row`, so hits sort by (distance, row)."""

ROW_BITS = 32
MAX_ROWS = 2**ROW_BITS - 1

_ROWS_AHEAD = 16


def as_words(codes: Bytes) -> Words:
    """A copy of the codes, padded with zeros to whole words. Kernels thus meet one array type, and compile once."""
    count, length = codes.shape
    if length % 8 == 0:
        return codes.copy().view(np.uint64)
    padded = np.zeros((count, length + -length % 8), np.uint8)
    padded[:, :length] = codes
    return padded.view(np.uint64)


@inlined
def bit_field(codes: Words, row: int, start: int, width: int) -> int:
    """`width` bits of a code, at most 32, from bit `start` on."""
    word, shift = start >> 6, start & 63
    field = codes[row, word] >> np.uint64(shift)
    if shift + width > 64:
        field |= codes[row, word + 1] << np.uint64(64 - shift)
    return np.int64(field) & ((1 << width) - 1)  # type: ignore[return-value]


@inlined
def distance_to(codes: Words, row: int, query: Words) -> int:
    distance = 0
    for word in range(codes.shape[1]):
        distance += popcount(codes[row, word] ^ query[0, word])
    return distance


@kernel
def distances_to(codes: Words, rows: Ints, query: Words) -> Ints:
    distances = np.empty(len(rows), np.int32)
    for position in range(len(rows)):
        if position + _ROWS_AHEAD < len(rows):
            prefetch(codes, rows[position + _ROWS_AHEAD] * codes.shape[1])
        distances[position] = distance_to(codes, rows[position], query)
    return distances


@kernel
def split_hits(hits: Hits, distances: Ints, rows: Ints) -> None:
    for position in range(len(hits)):
        distances[position], rows[position] = hits[position] >> ROW_BITS, hits[position] & MAX_ROWS
