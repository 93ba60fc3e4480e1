"""Random Fourier features for the Gaussian kernel."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.counter_hash import Stream
from sketchcore.tensor.checks import Rows
from sketchcore.tensor.face_splitting import random_matrix, row_products
from sketchcore.tensor.features import FeatureMap
from sketchcore.tensor.moments import Moments


class FourierFeatures(FeatureMap):
    """[cos Wx, sin Wx] for normal W. The variance is (1 - k²)² / size, below that of cosines with random phases."""

    @property
    def _frequency_count(self) -> int:
        return (self.size + 1) // 2

    @cached_property
    def frequencies(self) -> Floats:
        frequencies = random_matrix(Stream.normal, self.stream(0), prod(self.widths), self._frequency_count)
        frequencies *= self.kernel.scale
        return frequencies

    @property
    def nbytes(self) -> int:
        return 8 * prod(self.widths) * self._frequency_count

    @property
    def working_width(self) -> int:
        return self.size if len(self.widths) == 1 else max(self.size, prod(self.widths))

    def apply(self, factors: Sequence[Rows]) -> Floats:
        angles = (factors[0] if len(factors) == 1 else row_products(factors)) @ self.frequencies
        if self.size % 2:
            # A cosine without its sine is unbiased only with a random phase.
            angles[:, -1] += 2 * np.pi * self.stream(1).uniform(1)[0]
        features: Floats = np.hstack([np.cos(angles), np.sin(angles[:, : self.size // 2])]) * (2 / self.size) ** 0.5
        return features.astype(factors[0].dtype, copy=False)

    def _variance(self, pairs: Sequence[Moments]) -> Any:
        paired = (1 - self._exact(pairs) ** 2) ** 2
        return (self.size * paired + self.size % 2 * (1 - paired) / 2) / self.size**2
