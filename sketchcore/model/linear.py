"""The linear algebra that the steps of the reflective fit share. Everything is float32, one vector to a row."""

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import kernel


@kernel
def _gather(starts: Ints, columns: Ints, weights: Floats, vectors: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        total = sums[row]
        for entry in range(starts[row], starts[row + 1]):
            weight, vector = weights[entry], vectors[columns[entry]]
            for dimension in range(len(total)):
                total[dimension] += weight * vector[dimension]


def product(matrix: csr_array, vectors: Floats) -> Floats:
    """`matrix @ vectors`, several times faster than SciPy's because it uses the CPU's widest instructions."""
    sums = np.zeros((matrix.shape[0], vectors.shape[1]), np.float32)
    _gather(matrix.indptr, matrix.indices, matrix.data, np.ascontiguousarray(vectors, np.float32), sums)
    return sums


def lengths(vectors: Floats) -> Floats:
    """The length of each row, as a column."""
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return np.sqrt(squares)[:, None]


def unit(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays so."""
    return vectors / np.maximum(lengths(vectors), np.float32(1e-20))


def centred(vectors: Floats) -> Floats:
    """Take away what all rows share, and scale what is left of each to length 1."""
    return unit(vectors - vectors.mean(axis=0))


def whitening(vectors: Floats, power: float, floor: float) -> Floats:
    """The matrix that evens out the spread of `vectors` over their principal axes.

    A `power` of 1 makes the axes equal and 0 leaves them be. Axes with less than `floor` of the widest one's variance
    are mostly noise, and are stretched no further.
    """
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    shares = np.maximum(variances, 0) / max(variances[-1], 1e-30)
    matrix: Floats = (axes * (shares + floor) ** (-power / 2)).astype(np.float32)
    return matrix
