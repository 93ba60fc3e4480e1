"""The recursive sketch of Ahle et al., whose error grows with the square root of the degree."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from sketchcore.arrays import Floats
from sketchcore.tensor.checks import Rows
from sketchcore.tensor.count import CountSketch
from sketchcore.tensor.hadamard import ComplexSketch
from sketchcore.tensor.moments import Moments, of_tensor_product, product_variance
from sketchcore.tensor.sketch import Sketch


def _moments_after(sketch: Sketch, pairs: Sequence[Moments]) -> Moments:
    """The moments of a sketch's outputs, to first order in 1/size. `xy` is a root mean square."""
    xx, yy, xy, xxyy = of_tensor_product(pairs)
    # Hashing one vector keeps its peaks, while a product of transforms is flat.
    peaks = xxyy if isinstance(sketch, CountSketch) else 0
    return Moments(xx, yy, abs(xy**2 + sketch.variance(pairs)) ** 0.5, peaks)


class RecursiveSketch(Sketch):
    """… M₂(M₁(x₁ ⊗ x₂) ⊗ x₃) …, in which each link Mᵢ is a `ComplexSketch` of only two factors.

    A factor wider than `size` is count-sketched first, so it costs O(non-zeros + size · log size).
    """

    @cached_property
    def leaves(self) -> list[CountSketch | None]:
        return [
            CountSketch((width,), self.size, self.child_seed(2 * factor)) if width > self.size else None
            for factor, width in enumerate(self.widths)
        ]

    @cached_property
    def links(self) -> list[ComplexSketch]:
        widths = [min(width, self.size) for width in self.widths]
        shapes = [tuple(widths[:2]), *((self.size, width) for width in widths[2:])]
        return [ComplexSketch(shape, self.size, self.child_seed(2 * link + 1)) for link, shape in enumerate(shapes)]

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self.leaves, *self.links) if part)

    def apply(self, factors: Sequence[Rows]) -> Floats:
        inputs = [leaf.apply([rows]) if leaf else rows for leaf, rows in zip(self.leaves, factors, strict=True)]
        features = self.links[0].apply(inputs[:2])
        for link, rows in zip(self.links[1:], inputs[2:], strict=True):
            features = link.apply([features, rows])
        return features

    def variance(self, pairs: Sequence[Moments]) -> Any:
        inputs = [_moments_after(leaf, [pair]) if leaf else pair for leaf, pair in zip(self.leaves, pairs, strict=True)]
        carried = _moments_after(self.links[0], inputs[:2])
        for link, pair in zip(self.links[1:], inputs[2:], strict=True):
            carried = _moments_after(link, [carried, pair])
        return product_variance(pairs, [carried.xy**2])
