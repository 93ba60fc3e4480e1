"""The constructions by name: which one `auto` picks, and what size each needs."""

import math
from collections.abc import Collection
from typing import NamedTuple

from sketchcore.tensor import checks
from sketchcore.tensor.count import CountSketch, SpectralSketch
from sketchcore.tensor.face_splitting import GaussianSketch, RademacherSketch
from sketchcore.tensor.hadamard import ComplexSketch, HadamardSketch
from sketchcore.tensor.recursive import RecursiveSketch
from sketchcore.tensor.sketch import Sketch

SKETCHES: dict[str, type[Sketch]] = {
    "count": CountSketch,
    "spectral": SpectralSketch,
    "rademacher": RademacherSketch,
    "gaussian": GaussianSketch,
    "hadamard": HadamardSketch,
    "complex": ComplexSketch,
    "recursive": RecursiveSketch,
}
METHODS = ("auto", *SKETCHES, "fourier")


def check_method(method: str, known: Collection[str]) -> None:
    if not isinstance(method, str) or method not in known:
        raise ValueError(f"method must be one of {', '.join(known)}, not {method!r}.")


def choose_sketch(degree: int, width: int, size: int, sparse: bool) -> str:
    """The table behind `method="auto"`, set by benchmarks/tensor_methods.py."""
    if degree >= 4:
        return "recursive"
    return "count" if sparse or width > size else "complex"


class SizeBound(NamedTuple):
    size: int
    bound: str


def size_for(epsilon: float, delta: float, *, degree: int = 2, method: str = "complex") -> SizeBound:
    """A size at which an estimate of ⟨x, y⟩ᵖ is within ε‖x‖ᵖ‖y‖ᵖ, but for a chance of δ, for any one x and y.

    The bound is Chebyshev's inequality on the method's worst variance. It hides no constant and assumes nothing
    about the vectors, so typical data needs far less.

    >>> size_for(0.25, 0.1)
    SizeBound(size=960, bound="Chebyshev's inequality, with variance at most 2(2^p - 1)/m")
    """
    checks.check_count("degree", degree, checks.MAX_DEGREE)
    check_method(method, SKETCHES)
    if not (1e-50 < epsilon < 1 and 1e-50 < delta < 1):
        raise ValueError(f"epsilon and delta must lie between 1e-50 and 1, not {epsilon} and {delta}.")
    allowed = epsilon**2 * delta
    real, halved = 3.0**degree - 1, 2 * (2.0**degree - 1)
    match method:
        case "count" | "spectral":
            formula = "2(2^p - 1)/m + 2(3^p - 1)/m^2"
            size = (halved + math.sqrt(halved**2 + 8 * real * allowed)) / (2 * allowed)
        case "complex":
            formula, size = "2(2^p - 1)/m", halved / allowed
        case "recursive":
            formula, size = "exp(8p/m) - 1", 8 * degree / math.log1p(allowed)
        case _:
            formula, size = "(3^p - 1)/m", real / allowed
    # The complex bounds need an even size.
    return SizeBound(2 * math.ceil(size / 2), f"Chebyshev's inequality, with variance at most {formula}")
