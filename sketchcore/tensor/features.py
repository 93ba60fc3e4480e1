"""Explicit features whose inner products estimate a kernel."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.tensor import checks
from sketchcore.tensor.checks import Rows
from sketchcore.tensor.kernels import Kernel
from sketchcore.tensor.moments import Moments, of_tensor_product
from sketchcore.tensor.sketch import RowMap


class Scores(NamedTuple):
    """Kernel estimates, and the standard deviation of each over seeds."""

    estimates: Floats
    std_errors: Floats


@dataclass(frozen=True)
class FeatureMap(RowMap):
    """A map f with ⟨f(x), f(y)⟩ ≈ kernel(x, y). `feature_map` builds one.

    With two widths an item is a pair of vectors, and stands for their tensor product.
    """

    kernel: Kernel
    method: str

    @abstractmethod
    def _variance(self, pairs: Sequence[Moments]) -> Any:
        """The variance of the estimate, from the moments of the vectors as the user gave them."""

    def exact(self, query: Sequence[Any], candidates: Sequence[Any]) -> Floats:
        """The kernel itself. `query` has a vector for each width, and `candidates` a matrix for each."""
        with np.errstate(over="ignore", invalid="ignore"):
            pairs = list(map(Moments.between, *self._checked(query, candidates), strict=False))
            return checks.check_no_overflow(self._exact(pairs))

    def score(self, query: Sequence[Any], candidates: Sequence[Any]) -> Scores:
        """Estimate the kernel. `query` has a vector for each width, and `candidates` a matrix for each."""
        asked, offered = self._checked(query, candidates)
        features = self.transform(*asked)[0].astype(np.float64)
        estimates = np.empty(offered[0].shape[0])
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, block in self.blocks(offered):
                estimates[rows] = block @ features
            variances = np.zeros_like(estimates) + self._variance(
                list(map(Moments.between, asked, offered, strict=False))
            )
        return Scores(checks.check_no_overflow(estimates), np.sqrt(checks.check_no_overflow(variances).clip(0)))

    def _exact(self, pairs: Sequence[Moments]) -> Floats:
        xx, yy, xy, _ = of_tensor_product(pairs)
        return self.kernel.of(xx, yy, xy)

    def _checked(self, query: Sequence[Any], candidates: Sequence[Any]) -> tuple[list[Rows], list[Rows]]:
        asked = [vector.reshape(1, -1) if checks.is_sparse(vector) else [vector] for vector in query]
        return checks.as_factors(asked, self.widths), checks.as_factors(candidates, self.widths)
