"""From weighted terms to vectors. Sums run in one fixed order, without BLAS, so every process gets the same bits."""

from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Floats, Hashes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.intrinsics import prefetch
from sketchcore.model.index_vectors import add_index_vector

_INT16_MAX = np.float32(32767)
_GATHER_BITS = np.uint64(0x8040201008040201)  # multiplies the low bits of eight bytes into the top byte
_AHEAD, _PER_LINE = 12, 32  # terms to prefetch ahead; entries in a cache line


class Features(NamedTuple):
    """Term `t` has the vector `scales[t] * rows[t]`. 16 bits halve the memory, and so the time to read it."""

    rows: Ints
    scales: Floats

    @classmethod
    def of(cls, vectors: Floats) -> Features:
        scales = (np.maximum(vectors.max(axis=1), -vectors.min(axis=1)) / _INT16_MAX).astype(np.float32)
        scaled = vectors / np.where(scales > 0, scales, np.float32(1))[:, None]
        return cls(np.rint(scaled, out=scaled).astype(np.int16, order="C"), scales)


@inlined
def _scale_to_unit(vector: Floats) -> None:
    # Four running sums, each in a fixed order, take a quarter of the time of one.
    a = b = c = d = np.float32(0)
    for i in range(len(vector) // 4):
        a += vector[4 * i] * vector[4 * i]
        b += vector[4 * i + 1] * vector[4 * i + 1]
        c += vector[4 * i + 2] * vector[4 * i + 2]
        d += vector[4 * i + 3] * vector[4 * i + 3]
    squares = (a + b) + (c + d)
    if squares > 0:
        scale = np.float32(1) / np.sqrt(squares)
        for i in range(len(vector)):
            vector[i] *= scale


@kernel
def make_unit(vectors: Floats) -> Floats:
    """Scale each row, whose width is a multiple of 4, to unit length in place. A row of zeros stays as it is."""
    for row in range(len(vectors)):
        _scale_to_unit(vectors[row])
    return vectors


@kernel
def sum_features(
    offsets: Ints,
    terms: Ints,
    weights: Floats,
    new_terms: Hashes,
    rows: Ints,
    scales: Floats,
    index_key: np.uint64,
    seed_entries: int,
    new_term_length: np.float32,
) -> Floats:
    """Each bag's weighted sum of feature vectors, at unit length. A new term stands in with its index vector."""
    width, last = rows.shape[1], offsets[-1] - 1
    vectors = np.zeros((len(offsets) - 1, width), np.float32)
    for text in range(len(vectors)):
        total = vectors[text]
        for at in range(offsets[text], offsets[text + 1]):
            term, soon = terms[at], np.int64(terms[min(at + _AHEAD, last)]) * width
            for line in range(0, min(width, 4 * _PER_LINE), _PER_LINE):
                prefetch(rows, soon + line)
            if term < len(rows):
                weight = weights[at] * scales[term]
                for i in range(width):
                    total[i] += weight * np.float32(rows[term, i])
            else:
                key = new_terms[term - len(rows)] ^ index_key
                add_index_vector(total, key, seed_entries, weights[at] * new_term_length)
        _scale_to_unit(total)
    return vectors


@kernel
def pack_above(vectors: Floats, thresholds: Floats) -> Bytes:
    """`numpy.packbits(vectors > thresholds, axis=1)`."""
    codes, above = np.empty((len(vectors), len(thresholds) // 8), np.uint8), np.empty(len(thresholds), np.uint8)
    eights = above.view(np.uint64)
    for row in range(len(vectors)):
        for i in range(len(above)):
            above[i] = vectors[row, i] > thresholds[i]
        for i in range(len(eights)):
            codes[row, i] = eights[i] * _GATHER_BITS >> np.uint64(56)
    return codes


@kernel
def centre(vectors: Floats, mean: Floats) -> Floats:
    """Unit vectors from `mean` toward each row. A row of zeros, which is a text without words, stays zero."""
    centred = np.zeros(vectors.shape, np.float32)
    for row in range(len(vectors)):
        nonzero = False
        for i in range(len(mean)):
            nonzero |= vectors[row, i] != 0
        if nonzero:
            for i in range(len(mean)):
                centred[row, i] = vectors[row, i] - mean[i]
            _scale_to_unit(centred[row])
    return centred
