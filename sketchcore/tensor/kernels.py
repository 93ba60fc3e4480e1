"""The kernels that can be sketched. Each is a power series in ⟨u, v⟩, where u and v are x and y times `scale`."""

import math
from dataclasses import dataclass

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.tensor import checks

# The Gaussian kernel's series stops where the rest sums to less than this.
_NEGLIGIBLE_TAIL = 1e-5


@dataclass(frozen=True)
class Polynomial:
    """k(x, y) = (gamma · ⟨x, y⟩ + coef0) ** degree."""

    degree: int = 2
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        checks.check_count("degree", self.degree, checks.MAX_DEGREE)
        checks.check_non_negative("gamma", self.gamma)
        checks.check_non_negative("coef0", self.coef0)

    @property
    def scale(self) -> float:
        return math.sqrt(self.gamma)

    def of(self, xx: Floats, yy: Floats, xy: Floats) -> Floats:
        """The kernel's value, from ‖x‖², ‖y‖² and ⟨x, y⟩."""
        return (self.gamma * xy + self.coef0) ** self.degree

    def coefficients(self, radius: float) -> Floats:
        """The series' coefficients, from the constant term up."""
        binomials = np.array([math.comb(self.degree, power) for power in range(self.degree + 1)], np.float64)
        with np.errstate(over="ignore"):
            return checks.check_no_overflow(binomials * float(self.coef0) ** np.arange(self.degree, -1, -1))


@dataclass(frozen=True)
class Gaussian:
    """k(x, y) = exp(-gamma · ‖x - y‖²), which is exp(-‖u‖²/2) · exp(-‖v‖²/2) · Σ ⟨u, v⟩ⁿ / n!."""

    gamma: float = 1.0

    def __post_init__(self) -> None:
        checks.check_non_negative("gamma", self.gamma)

    @property
    def scale(self) -> float:
        return math.sqrt(2 * self.gamma)

    def of(self, xx: Floats, yy: Floats, xy: Floats) -> Floats:
        """The kernel's value, from ‖x‖², ‖y‖² and ⟨x, y⟩."""
        values: Floats = np.exp(-self.gamma * np.maximum(xx + yy - 2 * xy, 0))
        return values

    def coefficients(self, radius: float) -> Floats:
        """As many of the series' coefficients as vectors of length `radius` need."""
        coefficients: Floats = 1 / np.cumprod([1.0, *range(1, checks.MAX_DEGREE + 1)])
        with np.errstate(over="ignore", invalid="ignore"):
            reach = np.float64(self.scale * radius) ** 2
            tails = 1 - np.exp(-reach) * np.cumsum(coefficients * reach ** np.arange(len(coefficients)))
        if not abs(tails[-1]) <= _NEGLIGIBLE_TAIL:
            raise ValueError('gamma is too large for a series on vectors this long. Use the method "fourier".')
        return coefficients[: max(2, int(np.argmax(tails <= _NEGLIGIBLE_TAIL))) + 1]


type Kernel = Polynomial | Gaussian

# On a pair of vectors, this kernel's features are compact bilinear pooling.
LINEAR = Polynomial(degree=1, gamma=1.0, coef0=0.0)
