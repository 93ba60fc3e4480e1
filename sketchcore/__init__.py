"""The mathematics of nearbit: text to codes, Hamming search and tensor sketches."""

from typing import TYPE_CHECKING

from sketchcore.lazy import lazy_exports

if TYPE_CHECKING:
    from sketchcore.model.hasher import TextHasher
    from sketchcore.search.hamming import HammingIndex
    from sketchcore.tensor import TensorSketch
    from sketchcore.text.titles import with_title

__all__ = ["HammingIndex", "TensorSketch", "TextHasher", "with_title"]

_HOMES = {
    "HammingIndex": "search.hamming",
    "TensorSketch": "tensor",
    "TextHasher": "model.hasher",
    "with_title": "text.titles",
}
__getattr__ = lazy_exports(__name__, _HOMES)
