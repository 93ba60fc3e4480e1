"""The best of many scored rows. A score and its row share one integer, so ties fall alike on every machine."""

import numpy as np

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import inlined, kernel

_LAST_ROW = 2**32 - 1
_STEPS = 2**21  # per unit of score; finer than the six decimals that are reported


@inlined
def rank_key(score: float, row: int) -> np.int64:
    """Greater for a higher score, and then for a lower row. The score must lie within ±1,024."""
    return np.int64(score * _STEPS + 0.5) << 32 | _LAST_ROW - row


@inlined
def key_row(key: int) -> int:
    return ~key & _LAST_ROW


@inlined
def key_score(key: int) -> float:
    return (key >> 32) / _STEPS


@kernel
def split_keys(keys: Ints) -> tuple[Floats, Ints]:
    """Their scores and rows."""
    scores, rows = np.empty(len(keys)), np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        scores[i], rows[i] = key_score(keys[i]), key_row(keys[i])
    return scores, rows


def best_keys(keys: Ints, count: int) -> Ints:
    """The `count` greatest of `keys`, which it reorders, in no order."""
    if len(keys) <= count:
        return keys
    keys.partition(len(keys) - count)
    return keys[len(keys) - count :]


def ranked(keys: Ints, count: int) -> tuple[Floats, Ints]:
    """The scores and rows of the `count` greatest of `keys`, which it reorders, best first."""
    best = best_keys(keys, count)
    best[::-1].sort()
    return split_keys(best)
