"""Reflective Random Indexing, as in Hromada's "Empiric Introduction to Light Stochastic Binarization" (2014)."""

from typing import Any

from sketchcore.arrays import Floats
from sketchcore.model.projection import make_unit


def lsb_features(x: Any, index_vectors: Floats, reflections: int) -> Floats:
    """Reflect between the documents and terms of `x`, a sparse TF-IDF matrix, and return a vector for each term.

    Vectors accumulate, as in the paper's pseudocode. They are normalised after each half of a reflection: done once
    per iteration, frequent terms swamp the rest and the codes collapse.
    """
    features, objects = index_vectors, None
    for _ in range(reflections):
        objects = make_unit(x @ features if objects is None else objects + x @ features)
        features = make_unit(features + x.T @ objects)
    return features
