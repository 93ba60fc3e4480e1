"""Reflective Random Indexing, as in Hromada's "Empiric Introduction to Light Stochastic Binarization" (2014)."""

from typing import Any

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.counter_hash import Stream
from sketchcore.model.projection import make_unit

_TIE_BREAK = 1e-3


def lsb_features(x: Any, index_vectors: Floats, reflections: int) -> Floats:
    """Reflect between the documents and terms of `x`, a sparse TF-IDF matrix, and return a vector for each term.

    Vectors accumulate, as in the paper's pseudocode. They are normalised after each half of a reflection: done once
    per iteration, frequent terms swamp the rest and the codes collapse.
    """
    if not reflections:
        # Sparse index vectors leave many documents at exactly 0, right on the median. A trace of each term in every
        # dimension parts them, and unlike the paper's coin it gives a text the same bit each time.
        trace = Stream(0).uniform(index_vectors.size).reshape(index_vectors.shape) - 0.5
        return (index_vectors + _TIE_BREAK * trace).astype(np.float32)
    features, objects = index_vectors, None
    for _ in range(reflections):
        objects = make_unit(x @ features if objects is None else objects + x @ features)
        features = make_unit(features + x.T @ objects)
    return features
