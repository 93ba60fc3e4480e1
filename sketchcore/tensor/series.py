"""Features for a kernel that is a power series: the first terms exactly, and a sketch for each of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.tensor.checks import Rows
from sketchcore.tensor.face_splitting import row_products
from sketchcore.tensor.features import FeatureMap
from sketchcore.tensor.kernels import Gaussian, Polynomial
from sketchcore.tensor.methods import SKETCHES
from sketchcore.tensor.moments import Moments, of_tensor_product, squared_lengths
from sketchcore.tensor.sketch import Sketch

# Features are shared out for a pair of vectors halfway between unrelated and equal.
_TYPICAL_PAIR = Moments(xx=1.0, yy=1.0, xy=0.5, xxyy=0.0)
# A vector is refused when the Gaussian series leaves out more than this share of k(x, x).
_LARGEST_TAIL = 0.01


class Term(NamedTuple):
    """coefficient · ⟨u, v⟩ ** degree. Without a sketch, its features are the exact tensor power."""

    degree: int
    coefficient: float
    sketch: Sketch | None


@dataclass(frozen=True)
class SeriesFeatures(FeatureMap):
    """The terms' features, side by side. `radius`, the length of the longest vectors, decides each term's share."""

    radius: float

    @cached_property
    def terms(self) -> list[Term]:
        coefficients = self.kernel.coefficients(self.radius)
        degrees = np.flatnonzero(coefficients).tolist()
        if len(degrees) == 1:
            sizes = {degrees[0]: self.size}
        elif self.size < 2 * len(degrees):
            raise ValueError(f"This kernel needs a size of at least {2 * len(degrees)}.")
        else:
            sizes = self._share(coefficients, degrees)
        return [
            Term(degree, float(coefficients[degree]), self._sketch(degree, sizes[degree]) if degree in sizes else None)
            for degree in degrees
        ]

    def _sketch(self, degree: int, size: int) -> Sketch:
        return SKETCHES[self.method](self.widths * degree, size, self.child_seed(degree))

    def _share(self, coefficients: Floats, degrees: list[int]) -> dict[int, int]:
        """The size of each sketched term. Σ variance / size is least when sizes follow standard deviations."""
        # Logarithms keep the terms' proportions where the terms themselves would overflow.
        reach = 2 * np.log(np.clip(self.kernel.scale * self.radius, 1e-150, 1e150))
        logs = {degree: np.log(coefficients[degree]) + degree * reach for degree in degrees if degree}
        spreads = {
            degree: np.exp(log - max(logs.values())) * self._typical_spread(degree) for degree, log in logs.items()
        }
        room = self.size - (0 in degrees)
        if 1 in spreads:
            # The exact linear term has no error, but leaves the other terms less room.
            left = room - prod(self.widths)
            total = sum(spreads.values())
            if left >= 2 * (len(spreads) - 1) and (total - spreads[1]) / total <= (left / room) ** 0.5:
                room = left
                del spreads[1]
        if not spreads:
            return {}
        # Sizes are even, as complex sketches work in pairs, and the largest term takes what rounding leaves.
        spare_pairs, total = room // 2 - len(spreads), sum(spreads.values())
        sizes = {degree: 2 + 2 * int(spare_pairs * (spread / total)) for degree, spread in spreads.items()}
        sizes[max(sizes, key=sizes.__getitem__)] += room - sum(sizes.values())
        return sizes

    def _typical_spread(self, degree: int) -> float:
        sketch = self._sketch(degree, self.size)
        # One factor alone may fit a Hadamard sketch exactly at this size, though not at its share of it.
        return float(max(sketch.variance([_TYPICAL_PAIR] * len(sketch.widths)) * self.size, 1.0) ** 0.5)

    @property
    def nbytes(self) -> int:
        return sum(term.sketch.nbytes for term in self.terms if term.sketch)

    @property
    def working_width(self) -> int:
        return max([self.size, *(term.sketch.working_width for term in self.terms if term.sketch)])

    def apply(self, factors: Sequence[Rows]) -> Floats:
        scaled = [factors[0] * self.kernel.scale, *factors[1:]]
        if len(self.terms) == 1 and (only := self.terms[0].sketch):
            return only.apply(scaled * self.terms[0].degree)
        features = np.zeros((scaled[0].shape[0], self.size), scaled[0].dtype)
        start = 0
        for degree, coefficient, sketch in self.terms:
            if sketch:
                part = sketch.apply(scaled * degree)
            else:
                part = row_products(scaled) if degree else np.ones((1, 1), features.dtype)
            np.multiply(part, coefficient**0.5, out=features[:, start : start + part.shape[1]])
            start += part.shape[1]
        if isinstance(self.kernel, Gaussian):
            features *= self._envelope(prod(map(squared_lengths, scaled))).astype(features.dtype)[:, None]
        return features

    def _envelope(self, squares: Any) -> Floats:
        envelope: Floats = np.exp(-squares / 2)
        kept = envelope**2 * sum(term.coefficient * squares**term.degree for term in self.terms)
        if not (kept >= 1 - _LARGEST_TAIL).all():
            raise ValueError(
                f"A vector is too long for series features that were made for length {self.radius:.3g}. "
                'Scale it down, or use the method "fourier".'
            )
        return envelope

    def _variance(self, pairs: Sequence[Moments]) -> Any:
        scaled = [pairs[0].scaled(self.kernel.scale), *pairs[1:]]
        variance = sum(
            np.square(coefficient) * sketch.variance(scaled * degree)
            for degree, coefficient, sketch in self.terms
            if sketch
        )
        if isinstance(self.kernel, Gaussian):
            whole = of_tensor_product(scaled)
            variance *= np.exp(-whole.xx - whole.yy)
        return variance


@dataclass(frozen=True)
class LiftedFeatures(FeatureMap):
    """One sketch of a tensor power of [√gamma · x, √coef0]. It suits a polynomial kernel on vectors of any length."""

    kernel: Polynomial

    @cached_property
    def sketch(self) -> Sketch:
        return SKETCHES[self.method]((self.widths[0] + 1,) * self.kernel.degree, self.size, self.child_seed(0))

    @property
    def nbytes(self) -> int:
        return self.sketch.nbytes

    @property
    def working_width(self) -> int:
        return self.sketch.working_width

    def apply(self, factors: Sequence[Rows]) -> Floats:
        scaled = factors[0] * self.kernel.scale
        constant = np.full((scaled.shape[0], 1), self.kernel.coef0**0.5, scaled.dtype)
        if isinstance(scaled, np.ndarray):
            lifted = np.hstack([scaled, constant])
        else:
            from scipy.sparse import csr_array, hstack

            lifted = hstack([scaled, csr_array(constant)], format="csr")
        return self.sketch.apply([lifted] * self.kernel.degree)

    def _variance(self, pairs: Sequence[Moments]) -> Any:
        (xx, yy, xy, xxyy), constant = pairs[0].scaled(self.kernel.scale), np.float64(self.kernel.coef0)
        lifted = Moments(xx + constant, yy + constant, xy + constant, xxyy + constant**2)
        return self.sketch.variance([lifted] * self.kernel.degree)
