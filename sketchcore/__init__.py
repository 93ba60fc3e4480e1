"""The mathematics of nearbit: text to codes, Hamming search and tensor sketches."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sketchcore.model.hasher import TextHasher
    from sketchcore.search.hamming import HammingIndex
    from sketchcore.tensor import TensorSketch

__all__ = ["HammingIndex", "TensorSketch", "TextHasher"]

_HOMES = {"HammingIndex": "search.hamming", "TensorSketch": "tensor", "TextHasher": "model.hasher"}


def __getattr__(name: str) -> Any:
    # The estimators import scikit-learn, which the server has no use for.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
