"""The mathematics of nearbit: text to codes, Hamming search and tensor sketches."""

from typing import TYPE_CHECKING

from sketchcore.lazy import lazy_exports

if TYPE_CHECKING:
    from sketchcore.model.hasher import TextHasher
    from sketchcore.search.hamming import HammingIndex
    from sketchcore.tensor import TensorSketch

__all__ = ["HammingIndex", "TensorSketch", "TextHasher"]

_HOMES = {"HammingIndex": "search.hamming", "TensorSketch": "tensor", "TextHasher": "model.hasher"}
__getattr__ = lazy_exports(__name__, _HOMES)
