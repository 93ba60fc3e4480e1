"""A text's fingerprint: 128 lanes of 16 bits. 124 hold MinHash values, and four a digest that equal texts share.

Two texts agree on a MinHash value with a chance equal to their Jaccard similarity. A text without shingles has the
digest zero.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sketchcore.arrays import Bools, Hashes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.counter_hash import draw, mix
from sketchcore.text.shingles import Shingles

type Lanes = NDArray[np.uint16]

MINIMA, LANES = 124, 128
MIN_THRESHOLD = 0.5
MISS_CHANCE = 1e-5  # that a filter loses a pair right at the threshold


def fingerprints_of(shingles: Shingles) -> Lanes:
    return _fingerprints(*shingles)


@lru_cache(maxsize=64)
def least_agreement(threshold: float) -> int:
    """The number of equal lanes below which a pair is not worth verifying: a quantile of the binomial distribution."""
    if not MIN_THRESHOLD <= threshold <= 1:
        raise ValueError(f"The threshold is a share of shingles from {MIN_THRESHOLD} to 1, not {threshold}.")
    chances = [math.comb(MINIMA, n) * threshold**n * (1 - threshold) ** (MINIMA - n) for n in range(MINIMA + 1)]
    return int(np.searchsorted(np.cumsum(chances), MISS_CHANCE))


def resembling(fingerprints: Lanes, eligible: Bools, fingerprint: Lanes, threshold: float) -> Ints:
    """Every eligible row that may be a copy of one text, by a scan."""
    return np.flatnonzero(_resembles(fingerprints, eligible, fingerprint, least_agreement(threshold)))


@inlined
def agreement(ours: Lanes, theirs: Lanes) -> int:
    equal = np.uint16(0)
    for at in range(LANES):
        equal = np.uint16(equal + (ours[at] == theirs[at]))
    return int(equal)


@inlined
def digest_of(fingerprint: Lanes) -> np.uint64:
    digest = np.uint64(0)
    for at in range(MINIMA, LANES):
        digest = digest << np.uint64(16) | np.uint64(fingerprint[at])
    return digest


@kernel
def _fingerprints(offsets: Ints, hashes: Hashes) -> Lanes:
    fingerprints = np.zeros((len(offsets) - 1, LANES), np.uint16)
    # Shingles are already scrambled, so an odd multiplier is permutation enough. The spare lanes fill a vector.
    multipliers, minima = np.empty(LANES, np.uint32), np.empty(LANES, np.uint32)
    for lane in range(LANES):
        multipliers[lane] = draw(np.uint64(0), lane) | np.uint64(1)
    for text in range(len(fingerprints)):
        if offsets[text] == offsets[text + 1]:
            continue
        minima[:], digest = 0xFFFFFFFF, np.uint64(0)
        for shingle in hashes[offsets[text] : offsets[text + 1]]:
            digest += shingle
            for lane in range(LANES):
                minima[lane] = min(minima[lane], np.uint32(multipliers[lane] * np.uint32(shingle)))
        for lane in range(MINIMA):
            fingerprints[text, lane] = mix(np.uint64(minima[lane]))
        for at in range(LANES - MINIMA):
            fingerprints[text, MINIMA + at] = (digest | np.uint64(1)) >> np.uint64(16 * at)
    return fingerprints


@kernel
def _resembles(fingerprints: Lanes, eligible: Bools, fingerprint: Lanes, least: int) -> Bools:
    resembles = np.zeros(len(eligible), np.bool_)
    if digest_of(fingerprint):
        for row in range(len(eligible)):
            resembles[row] = eligible[row] and agreement(fingerprints[row], fingerprint) >= least
    return resembles
