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

    def __init__(self, keys: Hashes | None = None, least_slots: int = 4) -> None:
        """`least_slots` is a power of two. With many more slots than keys, an absent key is soon found to be."""
        self.slots: Ints = np.full(least_slots, -1, np.int32)
        self.keys: Hashes = np.zeros(0, np.uint64)
        self._room = self.keys
        if keys is not None:
            self.intern(keys)

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Hashes) -> Ints:
        """Each key's number, or -1."""
        return _find(self.slots, self.keys, keys)

    def intern(self, keys: Hashes) -> Ints:
        """Each key's number, given now if it has none."""
        most = len(self.keys) + len(keys)
        self._room = with_room(self._room, most)
        if 2 * most > len(self.slots):
            self.slots = np.full(2 << most.bit_length(), -1, np.int32)
            _intern(self.slots, self._room, 0, self.keys)
        numbers, count = _intern(self.slots, self._room, len(self.keys), keys)
        self.keys = self._room[:count]
        return numbers


@inlined
def _slot_of(slots: Ints, known: Hashes, key: np.uint64) -> np.uint64:
    mask = np.uint64(len(slots) - 1)
    slot = (key * _SPREAD) >> np.uint64(32) & mask
    while slots[slot] >= 0 and known[np.uint64(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def empty_table(most: int) -> tuple[Ints, Hashes]:
    """The slots and keys of a table that lives inside one kernel."""
    size = 4
    while size < 2 * most:
        size *= 2
    return np.full(size, -1, np.int32), np.empty(most, np.uint64)


@inlined
def number_of(slots: Ints, known: Hashes, key: np.uint64) -> int:
    return slots[_slot_of(slots, known, key)]  # type: ignore[no-any-return]


@inlined
def interned(slots: Ints, known: Hashes, count: int, key: np.uint64) -> tuple[int, int]:
    """The key's number in a table of `count` keys, which has room for another, and the count afterwards."""
    slot = _slot_of(slots, known, key)
    if slots[slot] < 0:
        slots[slot], known[count] = count, key
        count += 1
    return slots[slot], count


@kernel
def _find(slots: Ints, known: Hashes, keys: Hashes) -> Ints:
    numbers = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        numbers[i] = number_of(slots, known, keys[i])
    return numbers


@kernel
def _intern(slots: Ints, known: Hashes, count: int, keys: Hashes) -> tuple[Ints, int]:
    numbers = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        numbers[i], count = interned(slots, known, count, keys[i])
    return numbers, count
