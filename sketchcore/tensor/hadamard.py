"""The fast Johnson-Lindenstrauss transform SHD and its tensor form, with real or complex signs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.tensor.checks import Rows, dense
from sketchcore.tensor.moments import Moments, product_variance
from sketchcore.tensor.sketch import Sketch


@inlined
def _butterflies(source: Floats, target: Floats) -> None:
    # Pease's ordering: every stage is this same loop, which vectorises. The in-place one does not at short strides.
    half = len(source) // 2
    sums, differences = target[:half], target[half:]
    for pair in range(half):
        even, odd = source[2 * pair], source[2 * pair + 1]
        sums[pair] = even + odd
        differences[pair] = even - odd


@kernel
def _walsh_hadamard(rows: Floats, signs: Ints, spread: Floats, scratch: Floats) -> None:
    """Set `spread[row, part]` to H · diag(signs[part]) · rows[row], with the row padded by zeros."""
    width, order = rows.shape[1], len(scratch)
    stages = 0
    while 1 << stages < order:
        stages += 1
    for row in range(len(rows)):
        for part in range(len(signs)):
            source, target = spread[row, part], scratch
            if stages % 2:
                source, target = target, source
            for column in range(width):
                source[column] = rows[row, column] if signs[part, column] > 0 else -rows[row, column]
            source[width:] = 0
            for _ in range(stages):
                _butterflies(source, target)
                source, target = target, source


@kernel
def _sampled_product(left: Floats, left_samples: Ints, right: Floats, right_samples: Ints, product: Floats) -> None:
    """`product = left[:, :, left_samples] * right[:, :, right_samples]`. A middle axis of two is [real, imaginary]."""
    for row in range(len(product)):
        real, a, c = product[row, 0], left[row, 0], right[row, 0]
        if product.shape[1] == 1:
            for place in range(len(real)):
                real[place] = a[left_samples[place]] * c[right_samples[place]]
        else:
            imaginary, b, d = product[row, 1], left[row, 1], right[row, 1]
            for place in range(len(real)):
                i, j = left_samples[place], right_samples[place]
                real[place], imaginary[place] = a[i] * c[j] - b[i] * d[j], a[i] * d[j] + b[i] * c[j]


def _spread(rows: Rows, signs: Ints) -> Floats:
    """HDx for each row x and each row of `signs`."""
    order = _order(rows.shape[1])
    spread = np.empty((rows.shape[0], len(signs), order), rows.dtype)
    _walsh_hadamard(dense(rows), signs, spread, np.empty(order, rows.dtype))
    return spread


def _order(width: int) -> int:
    """The order of the smallest Walsh-Hadamard matrix that is at least `width` wide."""
    return 1 << (int(width) - 1).bit_length()


class Sampling(NamedTuple):
    """The diagonal of D, with a row each for real and imaginary parts, and the rows of H that S picks."""

    signs: Ints
    samples: Ints


class HadamardSketch(Sketch):
    """(S₁HD₁ • S₂HD₂ • …) / √size, which is SHD on the tensor product. With one factor it is the plain FJLT.

    S samples without replacement from as few copies of H's rows as will fill it, so each row is used about equally
    often. A factor costs O(width · log width + size).

    >>> features = HadamardSketch(widths=(2,), size=4, seed=0).transform([[3, 4]])
    >>> float(np.linalg.norm(features))
    5.0
    """

    _parts: ClassVar[int] = 1

    @property
    def _sample_count(self) -> int:
        return -(-self.size // self._parts)

    def _pool(self, width: int) -> int:
        return -(-self._sample_count // _order(width)) * _order(width)

    @cached_property
    def samplings(self) -> list[Sampling]:
        samplings = []
        for factor, width in enumerate(self.widths):
            stream = self.stream(factor)
            signs = stream.child(0).signs(self._parts * width).reshape(self._parts, width)
            samples = stream.child(1).permutation(self._pool(width))[: self._sample_count] % _order(width)
            samplings.append(Sampling(signs, samples.astype(np.uint32)))
        return samplings

    @property
    def nbytes(self) -> int:
        return sum(self._parts * width + 4 * self._sample_count for width in self.widths)

    @property
    def working_width(self) -> int:
        return max(self.size, _order(max(self.widths)))

    def apply(self, factors: Sequence[Rows]) -> Floats:
        signs, pending = self.samplings[0]
        product = _spread(factors[0], signs)
        # The complex signs ±1 ± i are √2 long.
        product *= (self.size * self._parts ** (len(factors) - 1)) ** -0.5
        if len(factors) == 1:
            product = product.take(pending, axis=2)
        # The first factor is sampled as it meets the second, which saves a pass over the features.
        for rows, (signs, samples) in zip(factors[1:], self.samplings[1:], strict=True):
            left, product = product, np.empty((len(product), self._parts, len(samples)), product.dtype)
            _sampled_product(left, pending, _spread(rows, signs), samples, product)
            pending = np.arange(len(samples), dtype=np.uint32)
        return product.reshape(len(product), -1)[:, : self.size]

    def _sampled_variance(self, pairs: Sequence[Moments], second_moments: Sequence[Any]) -> Any:
        # A whole pool averages to ⟨x, y⟩ exactly, so two of its samples are negatively correlated.
        cross_moments = [
            pair.xy**2 - (second - pair.xy**2) / max(self._pool(width) - 1, 1)
            for pair, second, width in zip(pairs, second_moments, self.widths, strict=True)
        ]
        share = 1 / self._sample_count
        return share * product_variance(pairs, second_moments) + (1 - share) * product_variance(pairs, cross_moments)

    def variance(self, pairs: Sequence[Moments]) -> Any:
        return self._sampled_variance(pairs, [pair.real_signs for pair in pairs])


class ComplexSketch(HadamardSketch):
    """`HadamardSketch` with complex signs and half the samples, returned as [real, imaginary].

    This is the complex-to-real sketch of Wacker, Ohana and Filippone. Its worst variance grows as 2 to the degree,
    where real signs give 3. At an odd size the last imaginary part is left out, and `variance` is a little low.
    """

    _parts = 2

    def variance(self, pairs: Sequence[Moments]) -> Any:
        modulus = self._sampled_variance(pairs, [pair.complex_modulus for pair in pairs])
        square = self._sampled_variance(pairs, [pair.complex_square for pair in pairs])
        return (modulus + square) / 2
