"""Array types, the one way in which arrays grow, and scratch space."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Bools = NDArray[np.bool_]
type Bytes = NDArray[np.uint8]
type Floats = NDArray[np.floating[Any]]
type Hashes = NDArray[np.uint64]
type Ints = NDArray[np.integer[Any]]


def with_room[Array: NDArray[Any]](array: Array, length: int) -> Array:
    """Return `array`, or a longer copy padded with zeros, so that it has at least `length` rows.

    Growth is geometric, which makes appending cost amortised constant time.
    """
    if length <= len(array):
        return array
    grown = np.zeros((max(length, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown  # type: ignore[return-value]


def appended[Array: NDArray[Any]](array: Array, filled: int, rows: NDArray[Any]) -> Array:
    """Write `rows` after the first `filled` rows of `array`, or of a longer copy, and return that array."""
    array = with_room(array, filled + len(rows))
    array[filled : filled + len(rows)] = rows
    return array


class _Scratch(threading.local):
    zeros: Floats = np.zeros(0, np.float32)


_scratch = _Scratch()


def borrowed_zeros(length: int) -> Floats:
    """This thread's array of zeros, which a kernel must leave as it found it. A new one would cost O(length)."""
    _scratch.zeros = with_room(_scratch.zeros, length)
    return _scratch.zeros
