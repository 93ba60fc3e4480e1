"""A table from 64-bit hashes to small integers, asked and filled a whole array at a time."""

import numpy as np

from sketchcore.arrays import Hashes, Ints, with_room
from sketchcore.compiled import inlined, kernel

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class HashTable:
    """Numbers distinct keys 0, 1, 2, ... in the order in which they arrive.

    >>> table = HashTable()
    >>> table.intern(np.array([7, 5, 7], np.uint64)).tolist(), table.find(np.array([5, 6], np.uint64)).tolist()
    ([0, 1, 0], [1, -1])
    """

    def __init__(self, keys: Hashes | None = None) -> None:
        self._slots: Ints = np.full(4, -1, np.int32)
        self._keys: Hashes = np.zeros(0, np.uint64)
        self._count = 0
        if keys is not None:
            self.intern(keys)

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Hashes:
        return self._keys[: self._count]

    def find(self, keys: Hashes) -> Ints:
        """Each key's number, or -1."""
        return _find(self._slots, self._keys, keys)

    def intern(self, keys: Hashes) -> Ints:
        """Each key's number, given now if it has none."""
        most = self._count + len(keys)
        self._keys = with_room(self._keys, most)
        if 2 * most > len(self._slots):
            self._slots = np.full(2 << most.bit_length(), -1, np.int32)
            _intern(self._slots, self._keys, 0, self.keys)
        numbers, self._count = _intern(self._slots, self._keys, self._count, keys)
        return numbers


@inlined
def _slot_of(slots: Ints, known: Hashes, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(slots) - 1)
    slot = (key * _SPREAD) >> np.uint64(32) & mask
    while slots[slot] >= 0 and known[np.uint64(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _find(slots: Ints, known: Hashes, keys: Hashes) -> Ints:
    numbers = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        numbers[i] = slots[_slot_of(slots, known, keys[i])]
    return numbers


@kernel
def _intern(slots: Ints, known: Hashes, count: int, keys: Hashes) -> tuple[Ints, int]:
    numbers = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        slot = _slot_of(slots, known, keys[i])
        if slots[slot] < 0:
            slots[slot], known[count] = count, keys[i]
            count += 1
        numbers[i] = slots[slot]
    return numbers, count
