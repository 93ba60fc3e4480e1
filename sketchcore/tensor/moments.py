"""The four sums of a pair of vectors that fix a sketch's variance."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.tensor.checks import Rows, dense


def squared_lengths(rows: Rows) -> Floats:
    wide = rows.astype(np.float64, copy=False)
    lengths: Floats = np.vecdot(wide, wide) if isinstance(wide, np.ndarray) else (wide * wide).sum(axis=1)
    return lengths


class Moments(NamedTuple):
    """Σx², Σy², Σxy and Σx²y². Each is a number, or an array with an entry for each y.

    A random row w estimates ⟨x, y⟩ by u = ⟨w, x⟩ · conj⟨w, y⟩. The properties are the second moments of u.
    """

    xx: Any
    yy: Any
    xy: Any
    xxyy: Any

    @classmethod
    def between(cls, query: Rows, candidates: Rows) -> Moments:
        x, y = dense(query)[0].astype(np.float64), candidates.astype(np.float64, copy=False)
        return cls(x @ x, squared_lengths(y), y @ x, (y * y) @ (x * x))

    def scaled(self, scale: float) -> Moments:
        """The moments once both vectors are multiplied by `scale`."""
        square = np.square(scale)
        return Moments(square * self.xx, square * self.yy, square * self.xy, square**2 * self.xxyy)

    @property
    def gaussian(self) -> Any:
        """E[u²] when w is standard normal."""
        return self.xx * self.yy + 2 * self.xy**2

    @property
    def real_signs(self) -> Any:
        """E[u²] when w holds signs."""
        return self.gaussian - 2 * self.xxyy

    @property
    def complex_modulus(self) -> Any:
        """E[|u|²] when w holds complex signs."""
        return self.xx * self.yy + self.xy**2 - self.xxyy

    @property
    def complex_square(self) -> Any:
        """E[u²] when w holds complex signs."""
        return 2 * self.xy**2 - self.xxyy


def of_tensor_product(pairs: Sequence[Moments]) -> Moments:
    """The moments of x₁ ⊗ x₂ ⊗ … and y₁ ⊗ y₂ ⊗ …."""
    return Moments(*map(prod, zip(*pairs, strict=True)))


def product_variance(pairs: Sequence[Moments], second_moments: Sequence[Any]) -> Any:
    """The variance of a product of independent estimates, one for each of `pairs`."""
    return prod(second_moments) - prod(pair.xy**2 for pair in pairs)
