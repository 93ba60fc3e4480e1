"""What every construction shares: shapes, seeds, and working through rows a block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.counter_hash import Stream
from sketchcore.tensor import checks
from sketchcore.tensor.checks import Rows
from sketchcore.tensor.moments import Moments

# A block of this many values stays in a core's cache between steps.
_BLOCK_VALUES = 2**16


def block_slices(count: int, width: int, least: int = 1) -> Iterator[slice]:
    """Cut `count` rows of `width` values into blocks of at least `least` rows."""
    step = max(least, _BLOCK_VALUES // width)
    return (slice(start, start + step) for start in range(0, count, step))


@dataclass(frozen=True)
class RowMap(ABC):
    """A seeded map from items to `size` features. An item is one vector for each of `widths`.

    Building a map costs nothing, as its random tables are drawn on first use. Equal maps give equal features.
    """

    widths: tuple[int, ...]
    size: int
    seed: int

    def __post_init__(self) -> None:
        checks.check_count("size", self.size, checks.MAX_SIZE)
        checks.check_count("The number of vectors multiplied together", len(self.widths), 2 * checks.MAX_DEGREE)
        for width in self.widths:
            checks.check_count("A vector's width", width, checks.MAX_WIDTH)
        checks.check_seed(self.seed)

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """The memory that the random tables take once they are drawn."""

    @abstractmethod
    def apply(self, factors: Sequence[Rows]) -> Floats:
        """The features of a block that has passed `checks.as_factors`, in a new array."""

    @property
    def working_width(self) -> int:
        """The length of the longest dense row that `apply` makes."""
        return self.size

    def stream(self, label: int) -> Stream:
        return Stream(int(self.seed)).child(label)

    def child_seed(self, label: int) -> int:
        return int(self.stream(label).key)

    def blocks(self, factors: Sequence[Rows]) -> Iterator[tuple[slice, Floats]]:
        """Consecutive slices of checked rows, each with its features."""
        for rows in block_slices(factors[0].shape[0], self.working_width):
            with np.errstate(over="ignore", invalid="ignore"):
                features = self.apply([factor[rows] for factor in factors])
            yield rows, checks.check_no_overflow(features)

    def transform(self, *factors: Any) -> Floats:
        """Features of shape (n, size), from a dense or sparse (n, width) matrix for each width. float32 is kept."""
        checked = checks.as_factors(factors, self.widths)
        count, most = checked[0].shape[0], checks.MAX_OUTPUT_VALUES // self.size
        if count > most:
            raise ValueError(f"At size {self.size:,}, one call takes at most {most:,} rows. Work in batches.")
        features = np.empty((count, self.size), checked[0].dtype)
        for rows, block in self.blocks(checked):
            features[rows] = block
        return features


class Sketch(RowMap):
    """A random matrix M with E[MᵀM] = I, applied to x₁ ⊗ x₂ ⊗ … without forming either."""

    @abstractmethod
    def variance(self, pairs: Sequence[Moments]) -> Any:
        """The variance over seeds of ⟨M(x₁ ⊗ x₂ ⊗ …), M(y₁ ⊗ y₂ ⊗ …)⟩, from the moments of each xᵢ and yᵢ."""
