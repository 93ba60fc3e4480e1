"""Tensor sketches: features for polynomial and Gaussian kernels, bilinear pooling, and compressed products."""

from typing import TYPE_CHECKING

from sketchcore.lazy import lazy_exports
from sketchcore.tensor.face_splitting import face_splitting_product
from sketchcore.tensor.factory import feature_map
from sketchcore.tensor.features import FeatureMap
from sketchcore.tensor.kernels import LINEAR, Gaussian, Kernel, Polynomial
from sketchcore.tensor.methods import METHODS, SKETCHES, size_for
from sketchcore.tensor.products import CompressedProduct, largest_products
from sketchcore.tensor.sums import KernelSums, compare_means

if TYPE_CHECKING:
    from sketchcore.tensor.classifier import KernelClassifier
    from sketchcore.tensor.estimators import RBFSketch, TensorSketch

__all__ = [
    "LINEAR",
    "METHODS",
    "SKETCHES",
    "CompressedProduct",
    "FeatureMap",
    "Gaussian",
    "Kernel",
    "KernelClassifier",
    "KernelSums",
    "Polynomial",
    "RBFSketch",
    "TensorSketch",
    "compare_means",
    "face_splitting_product",
    "feature_map",
    "largest_products",
    "size_for",
]

_HOMES = {"KernelClassifier": "classifier", "RBFSketch": "estimators", "TensorSketch": "estimators"}
__getattr__ = lazy_exports(__name__, _HOMES)
