"""The face-splitting product, and sketches that are such a product of matrices with independent rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.counter_hash import Stream
from sketchcore.tensor import checks
from sketchcore.tensor.checks import Rows
from sketchcore.tensor.moments import Moments, product_variance
from sketchcore.tensor.sketch import Sketch

# Changing this changes the matrix that a seed gives.
_DRAWN_AT_ONCE = 2**16


def row_products(factors: Sequence[Rows]) -> Floats:
    """The Kronecker product of each row of checked matrices."""

    def multiply(left: Floats, right: Floats) -> Floats:
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])

    return reduce(multiply, map(checks.dense, factors))


def face_splitting_product(first: Any, *others: Any) -> Floats:
    """A • B • …, whose row i is Aᵢ ⊗ Bᵢ ⊗ …. It satisfies (A • B)(x ⊗ y) = Ax ∘ By.

    >>> face_splitting_product([[1, 2], [3, 4]], [[1, 10], [0, 1]]).tolist()
    [[1.0, 10.0, 2.0, 20.0], [0.0, 3.0, 0.0, 4.0]]
    """
    matrices = [checks.as_rows(matrix) for matrix in (first, *others)]
    widths = [matrix.shape[1] for matrix in matrices]
    factors = checks.as_factors(matrices, widths)
    needed = factors[0].shape[0] * prod(widths) * factors[0].dtype.itemsize
    checks.check_bytes("The product", needed, checks.MAX_BYTES, "Sketch it instead.")
    with np.errstate(over="ignore", invalid="ignore"):
        return checks.check_no_overflow(row_products(factors))


def random_matrix(entries: Callable[[Stream, int], Floats], stream: Stream, rows: int, columns: int) -> Floats:
    """Draw a matrix in parts, since drawing takes several times the memory of its result."""
    matrix = np.empty(rows * columns)
    for label, start in enumerate(range(0, len(matrix), _DRAWN_AT_ONCE)):
        part = matrix[start : start + _DRAWN_AT_ONCE]
        part[:] = entries(stream.child(label), len(part))
    return matrix.reshape(rows, columns)


class IndependentRows(Sketch):
    """(T₁ • T₂ • …) / √size, for matrices Tᵢ of independent entries. A factor costs O(non-zeros · size)."""

    @abstractmethod
    def _entries(self, stream: Stream, count: int) -> Floats: ...

    @cached_property
    def matrices(self) -> list[Floats]:
        """Each Tᵢ, transposed."""
        return [random_matrix(self._entries, self.stream(i), width, self.size) for i, width in enumerate(self.widths)]

    @property
    def nbytes(self) -> int:
        return 8 * sum(self.widths) * self.size

    def apply(self, factors: Sequence[Rows]) -> Floats:
        features = np.full((factors[0].shape[0], self.size), self.size**-0.5, factors[0].dtype)
        for rows, matrix in zip(factors, self.matrices, strict=True):
            features *= rows @ matrix
        return features


class RademacherSketch(IndependentRows):
    """Independent rows of ±1."""

    def _entries(self, stream: Stream, count: int) -> Floats:
        return stream.signs(count).astype(np.float64)

    def variance(self, pairs: Sequence[Moments]) -> Any:
        return product_variance(pairs, [pair.real_signs for pair in pairs]) / self.size


class GaussianSketch(IndependentRows):
    """Independent rows of standard normal entries."""

    def _entries(self, stream: Stream, count: int) -> Floats:
        return stream.normal(count)

    def variance(self, pairs: Sequence[Moments]) -> Any:
        return product_variance(pairs, [pair.gaussian for pair in pairs]) / self.size
