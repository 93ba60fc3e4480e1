"""The linear algebra that the steps of the reflective fit share. Everything is float32, one vector to a row.

The sparse products are our own because numba compiles them for the CPU's widest instructions, and SciPy's are not.
"""

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import kernel
from sketchcore.model.projection import make_unit

# Guards a division by a length or a variance, which is zero when all documents are alike.
TINY = np.float32(1e-20)


def product(matrix: csr_array, vectors: Floats) -> Floats:
    """`matrix @ vectors`"""
    sums = np.zeros((matrix.shape[0], vectors.shape[1]), np.float32)
    _gather(matrix.indptr, matrix.indices, matrix.data, vectors, sums)
    return sums


def transposed_product(matrix: csr_array, vectors: Floats, onto: Floats | None = None) -> Floats:
    """`matrix.T @ vectors`, added in place to `onto` if that is given."""
    sums = np.zeros((matrix.shape[1], vectors.shape[1]), np.float32) if onto is None else onto
    _scatter(matrix.indptr, matrix.indices, matrix.data, vectors, sums)
    return sums


def lengths(vectors: Floats) -> Floats:
    """The length of each row, as a column."""
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return np.sqrt(squares)[:, None]


def centred(vectors: Floats) -> Floats:
    """Take away what all rows share, and scale what is left of each to length 1."""
    return make_unit(vectors - vectors.mean(axis=0))


def whitened(vectors: Floats, power: float, floor: float) -> Floats:
    """Turn `vectors` onto their principal axes and even out the axes' spreads. The widest ends near length 1.

    A `power` of 1 makes the spreads equal and 0 leaves them be. Axes with less than `floor` of the widest one's
    variance are mostly noise, and are stretched no further.
    """
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    widest = variances[-1] + TINY
    stretches = (np.maximum(variances, 0) / widest + floor) ** (-power / 2) / np.sqrt(widest)
    stretched: Floats = vectors @ (axes * stretches).astype(np.float32)
    return stretched


@kernel
def _gather(starts: Ints, columns: Ints, weights: Floats, vectors: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        for entry in range(starts[row], starts[row + 1]):
            weight, column = weights[entry], np.uint64(columns[entry])
            for i in range(sums.shape[1]):
                sums[row, i] += weight * vectors[column, i]


@kernel
def _scatter(starts: Ints, columns: Ints, weights: Floats, vectors: Floats, sums: Floats) -> None:
    for row in range(len(vectors)):
        for entry in range(starts[row], starts[row + 1]):
            weight, column = weights[entry], np.uint64(columns[entry])
            for i in range(sums.shape[1]):
                sums[column, i] += weight * vectors[row, i]
