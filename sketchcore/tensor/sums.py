"""Running sums of features, which score a vector against any number of others in constant time."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.tensor import checks
from sketchcore.tensor.features import FeatureMap


class Comparison(NamedTuple):
    """The cosine of two kernel means, and the distance between them (the maximum mean discrepancy)."""

    similarity: float
    distance: float


def compare_means(first: Floats, second: Floats) -> Comparison:
    """Compare two results of `KernelSums.mean` that come from the same feature map."""
    with np.errstate(over="ignore", invalid="ignore"):
        lengths = np.linalg.norm(first) * np.linalg.norm(second)
        values = np.array([first @ second / lengths if lengths else 0, np.linalg.norm(first - second), lengths])
    similarity, distance, _ = checks.check_no_overflow(values)
    return Comparison(float(np.clip(similarity, -1, 1)), float(distance))


@dataclass(frozen=True)
class _Sum:
    total: Floats
    mass: float
    count: int


class KernelSums[Label: Hashable]:
    """For each label, Σ wᵢ · f(xᵢ) over its vectors. Its inner product with f(x) estimates Σ wᵢ · k(xᵢ, x).

    Weights may be negative, and a vector of weight zero is ignored. A call that fails changes nothing.

    >>> from sketchcore.tensor import Polynomial, feature_map
    >>> sums = KernelSums(feature_map(Polynomial(), 2, radius=1))
    >>> sums.add([[1, 0], [0.8, 0.6], [0, 1]], ["east", "east", "north"])
    >>> sums.labels[sums.scores([[0.1, 1]]).argmax()]
    'north'
    """

    def __init__(self, features: FeatureMap, max_bytes: int = checks.MAX_BYTES) -> None:
        self.features = features
        self.max_bytes = max_bytes
        self._sums: dict[Label, _Sum] = {}

    @property
    def labels(self) -> list[Label]:
        """The labels that have vectors, in the order of the columns of `scores`."""
        return list(self._sums)

    @property
    def nbytes(self) -> int:
        return self._bytes_for(len(self._sums))

    def add(self, vectors: Any, labels: Sequence[Label], weights: Any = None) -> None:
        self._update(vectors, labels, weights, 1)

    def remove(self, vectors: Any, labels: Sequence[Label], weights: Any = None) -> None:
        """Take out vectors that were added with these labels and weights. A label goes with its last vector."""
        self._update(vectors, labels, weights, -1)

    def mean(self, label: Label) -> Floats:
        """The label's kernel mean: its sum over the total magnitude of its weights."""
        if label not in self._sums:
            raise ValueError(f"No vector has the label {label!r}.")
        return self._sums[label].total / self._sums[label].mass

    def scores(self, vectors: Any, *, average: bool = True) -> Floats:
        """Shape (n, labels): the mean kernel value between each vector and each label's vectors, or else the sum."""
        factors = checks.as_factors([vectors], self.features.widths)
        sums = list(self._sums.values())
        totals = np.array([each.total for each in sums]).reshape(len(sums), self.features.size)
        scores = np.empty((factors[0].shape[0], len(sums)))
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, block in self.features.blocks(factors):
                scores[rows] = block @ totals.T
            return checks.check_no_overflow(scores / [each.mass for each in sums] if average else scores)

    def _bytes_for(self, label_count: int) -> int:
        return 8 * self.features.size * label_count

    def _update(self, vectors: Any, labels: Sequence[Label], weights: Any, direction: int) -> None:
        factors = checks.as_factors([vectors], self.features.widths)
        count = factors[0].shape[0]
        weights = np.ones(count) if weights is None else np.asarray(weights, np.float64)
        if len(labels) != count or weights.shape != (count,) or not np.isfinite(weights).all():
            raise ValueError(f"Give one label and one finite weight for each of the {count:,} vectors.")
        numbers: dict[Label, int] = {}
        owners = np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.intp)
        needed = self._bytes_for(len(self._sums) + sum(label not in self._sums for label in numbers))
        checks.check_bytes("The labels' sums", needed, self.max_bytes, "Use fewer labels or a smaller size.")

        totals = np.zeros((len(numbers), self.features.size))
        masses, counts = np.bincount(owners, np.abs(weights)), np.bincount(owners, weights != 0)
        changed = {}
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, block in self.features.blocks(factors):
                present = np.unique(owners[rows])
                totals[present] += ((present[:, None] == owners[rows]) * weights[rows]) @ block
            for label, number in numbers.items():
                old = self._sums.get(label, _Sum(np.zeros(1), 0.0, 0))
                total = checks.check_no_overflow(old.total + direction * totals[number])
                new = _Sum(total, old.mass + direction * masses[number], old.count + direction * int(counts[number]))
                if new.count < 0 or (new.count and new.mass <= 0):
                    raise ValueError(f"Cannot remove more from the label {label!r} than was added to it.")
                changed[label] = new
        self._sums = {label: each for label, each in (self._sums | changed).items() if each.count}
