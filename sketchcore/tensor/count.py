"""The count sketch, and Pham and Pagh's tensor sketch, which convolves count sketches."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import kernel
from sketchcore.tensor.checks import Rows, dense
from sketchcore.tensor.moments import Moments, product_variance
from sketchcore.tensor.sketch import Sketch


class Hashing(NamedTuple):
    """Entry i of a vector is added to `buckets[i]` with `signs[i]`."""

    buckets: Ints
    signs: Ints


@kernel
def _scatter(rows: Floats, buckets: Ints, signs: Ints, sums: Floats) -> None:
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            sums[row, buckets[column]] += signs[column] * rows[row, column]


def _count_sketch(rows: Rows, hashing: Hashing, size: int) -> Floats:
    count = rows.shape[0]
    sums = np.zeros((count, size), rows.dtype)
    if isinstance(rows, np.ndarray):
        _scatter(dense(rows), hashing.buckets, hashing.signs, sums)
    else:
        places = np.repeat(np.arange(count) * size, np.diff(rows.indptr)) + hashing.buckets[rows.indices]
        np.add.at(sums.ravel(), places, rows.data * hashing.signs[rows.indices])
    return sums


class CountSketch(Sketch):
    """C₁x₁ ∗ C₂x₂ ∗ …, which is a count sketch of x₁ ⊗ x₂ ⊗ …. With one factor it is the plain count sketch.

    A factor costs O(non-zeros + size · log size), whatever its width.

    >>> CountSketch(widths=(3, 2), size=8, seed=0).transform([[1, 2, 3]], [[4, 5]]).shape
    (1, 8)
    """

    @cached_property
    def hashings(self) -> list[Hashing]:
        streams = map(self.stream, range(len(self.widths)))
        return [
            Hashing(stream.child(0).integers(self.size, width).astype(np.uint32), stream.child(1).signs(width))
            for stream, width in zip(streams, self.widths, strict=True)
        ]

    @property
    def nbytes(self) -> int:
        return 5 * sum(self.widths)

    def spectrum(self, factors: Sequence[Rows]) -> NDArray[np.complexfloating[Any, Any]]:
        """The real FFT of the sketch: the product of the FFTs of the factors' count sketches."""
        product = np.fft.rfft(_count_sketch(factors[0], self.hashings[0], self.size))
        for rows, hashing in zip(factors[1:], self.hashings[1:], strict=True):
            product *= np.fft.rfft(_count_sketch(rows, hashing, self.size))
        return product

    def apply(self, factors: Sequence[Rows]) -> Floats:
        if len(factors) == 1:
            return _count_sketch(factors[0], self.hashings[0], self.size)
        return np.fft.irfft(self.spectrum(factors), self.size)

    def variance(self, pairs: Sequence[Moments]) -> Any:
        # Frequencies are uncorrelated but for conjugates. The one or two that are their own conjugate see real signs.
        real_count = 2 - self.size % 2
        real = product_variance(pairs, [pair.real_signs for pair in pairs])
        modulus = product_variance(pairs, [pair.complex_modulus for pair in pairs])
        square = product_variance(pairs, [pair.complex_square for pair in pairs])
        return (real_count * real + (self.size - real_count) * (modulus + square)) / self.size**2


class SpectralSketch(CountSketch):
    """`CountSketch` left in the Fourier domain, as [real, imaginary]: the same inner products, for one FFT fewer."""

    def apply(self, factors: Sequence[Rows]) -> Floats:
        spectrum = self.spectrum(factors)
        paired = slice(1, (self.size + 1) // 2)
        # Each of these frequencies stands for its conjugate too.
        spectrum[:, paired] *= 2**0.5
        features: Floats = np.hstack([spectrum.real, spectrum.imag[:, paired]]) * self.size**-0.5
        return features
