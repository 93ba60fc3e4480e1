"""Exact search among binary codes."""

import numpy as np
from numpy.typing import ArrayLike

from sketchcore.arrays import Bools, Bytes, Ints, with_room


class HammingIndex:
    """Exact nearest codes and Hamming balls."""

    def __init__(self, bits: int = 128) -> None:
        self.bits = bits
        self._count = 0
        self._codes = np.zeros((0, bits // 8), np.uint8)
        self._live = np.zeros(0, np.bool_)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._live))

    def add(self, codes: Bytes) -> None:
        start, self._count = self._count, self._count + len(codes)
        self._codes, self._live = with_room(self._codes, self._count), with_room(self._live, self._count)
        self._codes[start : self._count], self._live[start : self._count] = codes, True

    def remove(self, rows: ArrayLike) -> None:
        self._live[np.asarray(rows, np.int64)] = False

    def codes(self, rows: ArrayLike) -> Bytes:
        return self._codes[np.asarray(rows, np.int64)]

    def distances(self, code: Bytes, rows: ArrayLike) -> Ints:
        return np.bitwise_count(self.codes(rows) ^ code).sum(axis=1, dtype=np.int32)

    def ball(self, code: Bytes, radius: int, mask: Bools | None = None) -> tuple[Ints, Ints]:
        live = self._live[: self._count]
        rows = np.flatnonzero(live if mask is None else live & mask)
        distances = self.distances(code, rows)
        order = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= radius)]
        return distances[order], rows[order]

    def search(self, queries: Bytes, k: int, mask: Bools | None = None, threads: int | None = None) -> tuple[Ints, Ints]:
        distances, rows = np.full((len(queries), k), 2**31 - 1, np.int32), np.full((len(queries), k), -1)
        for number, query in enumerate(queries):
            near, found = self.ball(query, self.bits, mask)
            distances[number, : len(near)], rows[number, : len(near)] = near[:k], found[:k]
        return distances, rows
