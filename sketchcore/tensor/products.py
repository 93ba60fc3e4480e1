"""Pagh's compressed matrix multiplication: the largest entries of XYᵀ, without forming it."""

from typing import Any, NamedTuple

import numpy as np

from sketchcore.arrays import Floats, Ints
from sketchcore.counter_hash import Stream
from sketchcore.tensor import checks
from sketchcore.tensor.checks import Rows
from sketchcore.tensor.count import CountSketch
from sketchcore.tensor.sketch import block_slices

_MAX_REPETITIONS = 31
_MAX_ENTRIES = 2**16
# Each loud bucket offers this many of its entries for the exact check.
_FINALISTS = 4


class Entries(NamedTuple):
    """Entries of XYᵀ with their exact values, largest in magnitude first.

    `noise` is about ‖XYᵀ‖_F / √size. Entries several times larger are found, and smaller ones may be missed.
    """

    rows: Ints
    columns: Ints
    values: Floats
    noise: float


class CompressedProduct:
    """Independent count sketches of XYᵀ = Σₖ X[:, k] ⊗ Y[:, k], each a sum of tensor sketches.

    `x` is (n, d) and `y` is (m, d), dense or sparse. A repetition costs O(non-zeros + d · size · log size).
    """

    def __init__(self, x: Any, y: Any, *, size: int = 2**16, repetitions: int = 3, seed: int = 0) -> None:
        self._x, self._y = checks.as_rows(x), checks.as_rows(y)
        if self._x.shape[1] != self._y.shape[1]:
            raise ValueError(f"x and y must be equally wide, not {self._x.shape[1]} and {self._y.shape[1]}.")
        checks.check_count("repetitions", repetitions, _MAX_REPETITIONS)
        self.shape = (self._x.shape[0], self._y.shape[0])
        for count in self.shape:
            checks.check_count("The number of rows", count, checks.MAX_WIDTH)
        checks.check_seed(seed)
        seeds = Stream(int(seed)).bits(repetitions).tolist()
        self._sketches = [CountSketch(self.shape, size, each) for each in seeds]
        self.size = int(size)
        needed = 8 * repetitions * (self.size + 4 * self.shape[0] * self.shape[1] // self.size)
        remedy = "Choose a size nearer to the number of rows."
        checks.check_bytes("The sketches and one bucket's entries", needed, checks.MAX_BYTES, remedy)
        columns = checks.as_factors([self._x.T, self._y.T], self.shape)
        columns = [checks.dense(each) if isinstance(each, np.ndarray) else each for each in columns]
        with np.errstate(over="ignore", invalid="ignore"):
            self._tables = np.array([self._compress(sketch, columns) for sketch in self._sketches])
            self.noise = float(checks.check_no_overflow(np.sqrt(np.mean(self._tables**2))))

    def _compress(self, sketch: CountSketch, columns: list[Rows]) -> Floats:
        # The sum is taken in the Fourier domain, so that one inverse transform serves all columns.
        spectrum = np.zeros(self.size // 2 + 1, np.complex128)
        # NumPy's FFT is vectorised across rows, so it needs a few at once.
        for block in block_slices(columns[0].shape[0], self.size, least=4):
            spectrum += sketch.spectrum([each[block] for each in columns]).sum(axis=0)
        return np.fft.irfft(spectrum, self.size)

    def estimate(self, rows: Ints, columns: Ints) -> Floats:
        """The entries at (rows[i], columns[i]), each the median of what the repetitions say."""
        estimates = []
        for sketch, table in zip(self._sketches, self._tables, strict=True):
            left, right = sketch.hashings
            buckets = (left.buckets[rows] + right.buckets[columns]) % self.size
            estimates.append(table[buckets] * (left.signs[rows] * right.signs[columns]))
        medians: Floats = np.median(estimates, axis=0)
        return medians

    def largest(self, k: int) -> Entries:
        """Up to `k` entries of the largest magnitude. Only the entries that fall in the loudest buckets are tried."""
        checks.check_count("k", k, _MAX_ENTRIES)
        finalists = [
            self._finalists(sketch, table, k) for sketch, table in zip(self._sketches, self._tables, strict=True)
        ]
        rows, columns = np.unique(np.hstack(finalists), axis=1)
        values = np.empty(len(rows))
        for block in block_slices(len(rows), self._x.shape[1]):
            left, right = checks.dense(self._x[rows[block]]), checks.dense(self._y[columns[block]])
            values[block] = np.vecdot(left, right, dtype=np.float64)
        best = _loudest(values, k)
        return Entries(rows[best], columns[best], values[best], self.noise)

    def _finalists(self, sketch: CountSketch, table: Floats, k: int) -> Ints:
        left, right = (hashing.buckets.astype(np.intp) for hashing in sketch.hashings)
        by_bucket = np.argsort(right, kind="stable")
        sizes = np.bincount(right, minlength=self.size)
        ends = np.cumsum(sizes)
        finalists = []
        for bucket in _loudest(table, k):
            # Row i reaches this bucket with just those columns whose own bucket is `bucket - left[i]`.
            partners = (bucket - left) % self.size
            counts = sizes[partners]
            rows = np.repeat(np.arange(len(left)), counts)
            columns = by_bucket[np.repeat(ends[partners] - np.cumsum(counts), counts) + np.arange(len(rows))]
            best = _loudest(self.estimate(rows, columns), _FINALISTS)
            finalists.append(np.array([rows[best], columns[best]]))
        return np.hstack(finalists)


def _loudest(values: Floats, count: int) -> Ints:
    """The places of the `count` largest magnitudes, largest first."""
    quietness = -np.abs(values)
    places = np.argpartition(quietness, count)[:count] if count < len(values) else np.arange(len(values))
    return places[np.argsort(quietness[places], kind="stable")]


def largest_products(x: Any, y: Any, k: int = 10, *, size: int = 2**16, repetitions: int = 3, seed: int = 0) -> Entries:
    """The `k` entries of XYᵀ that are largest in magnitude, provided that they stand out from the result's `noise`.

    It beats an exact product when there are many rows and a few entries hold much of the product's norm.

    >>> found = largest_products([[1, 0], [0, 9], [1, 1]], [[0, 2], [1, 0]], k=1, size=64)
    >>> found.rows.tolist(), found.columns.tolist(), found.values.tolist()
    ([1], [0], [18.0])
    """
    checks.check_count("k", k, _MAX_ENTRIES)
    return CompressedProduct(x, y, size=size, repetitions=repetitions, seed=seed).largest(k)
