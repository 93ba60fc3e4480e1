"""Randomness as a pure function of (seed, counter). NumPy's streams may change between its releases; these never do."""

import numpy as np

from sketchcore.arrays import Floats, Hashes, Ints
from sketchcore.compiled import inlined, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def mix(value: np.uint64) -> np.uint64:
    """Scramble 64 bits one to one, with the finaliser of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def draw(key: np.uint64, counter: int | np.integer) -> np.uint64:
    """The `counter`-th 64 random bits of the stream named `key`."""
    return mix(key + (np.uint64(counter) + np.uint64(1)) * _GOLDEN)


@kernel
def _draws(key: np.uint64, count: int) -> Hashes:
    bits = np.empty(count, np.uint64)
    for counter in range(count):
        bits[counter] = draw(key, counter)
    return bits


class Stream:
    """A named source of random arrays. Asking twice gives the same array; `child` names an independent source.

    >>> Stream(0).child(1).integers(10, 4).tolist() == Stream(0).child(1).integers(10, 4).tolist()
    True
    """

    def __init__(self, seed: int) -> None:
        self.key: np.uint64 = _draws(np.uint64(seed % 2**64), 1)[0]

    def child(self, label: int) -> Stream:
        return Stream(int(self.key) ^ int(Stream(label).key) >> 1)

    def bits(self, count: int) -> Hashes:
        return _draws(self.key, count)

    def integers(self, bound: int, count: int) -> Ints:
        """Uniform in [0, bound)."""
        return (self.bits(count) % np.uint64(bound)).astype(np.int64)

    def signs(self, count: int) -> Ints:
        return (2 * self.integers(2, count) - 1).astype(np.int8)

    def uniform(self, count: int) -> Floats:
        """Uniform in the open interval (0, 1)."""
        return ((self.bits(count) >> np.uint64(12)) + 0.5) * 2.0**-52

    def normal(self, count: int) -> Floats:
        radius, turn = self.uniform(2 * count).reshape(count, 2).T
        gaussian: Floats = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * turn)
        return gaussian

    def permutation(self, count: int) -> Ints:
        return np.argsort(self.bits(count), kind="stable")
