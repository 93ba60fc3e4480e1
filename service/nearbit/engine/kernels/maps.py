"""The feature map that a request asks for, within the limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nearbit.config import Config
from nearbit.engine.kernels.cache import recall, remember
from nearbit.errors import InvalidRequest
from nearbit.requests.kernels import Sketched
from nearbit.results import SketchUsed
from sketchcore.tensor.factory import feature_map
from sketchcore.tensor.features import FeatureMap


@contextmanager
def refusing_bad_numbers() -> Iterator[None]:
    """sketchcore words its refusals of shapes, sizes and overflow for users."""
    try:
        yield
    except ValueError as error:
        raise InvalidRequest(str(error)) from None


def work_per_item(request: Sketched) -> int:
    return request.sketch.size * request.kernel.degree


def features_for(request: Sketched, items: int, widths: tuple[int, ...], unit: bool, config: Config) -> FeatureMap:
    """`unit` says that the vectors have unit length, which allows more accurate features."""
    kernel, sketch = request.kernel.built(), request.sketch
    config.require("max_sketch_size", sketch.size, "The sketch's size")
    config.require("max_vector_width", max(widths), "A vector's length")
    config.require("max_sketch_work", items * work_per_item(request), "items x size x degree")
    key = kernel, widths, unit, sketch.method, sketch.size, sketch.seed
    features: FeatureMap | None = recall(key, config)
    if features is None:
        options: dict[str, Any] = {"radius": 1 if unit else None, "max_bytes": config.sketch_cache_bytes}
        features = feature_map(kernel, widths, **sketch.model_dump(), **options)
        remember(key, features, config)
    return features


def described(features: FeatureMap) -> SketchUsed:
    return SketchUsed(features.method, features.size, features.seed)
