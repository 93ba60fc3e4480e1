"""Find feature vectors whose sums put each document where the graph placed it."""

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats
from sketchcore.model.linear import lengths, product


def mean_features(postings: csr_array, objects: Floats) -> Floats:
    """Each term as the weighted mean of its documents. A term spread over many topics comes out short."""
    mass: Floats = postings.sum(axis=1)[:, None]
    return product(postings, objects) / (mass + np.float32(0.1))


def ridge_features(x: csr_array, postings: csr_array, objects: Floats, steps: int = 6) -> Floats:
    """Minimise `|x @ features - objects|² + |features|²`, by conjugate gradients."""
    residual = product(postings, objects)
    features, direction, size = np.zeros_like(residual), residual.copy(), np.vdot(residual, residual)
    for _ in range(steps):
        if size < 1e-12:
            break
        image = product(postings, product(x, direction)) + direction
        step = size / np.vdot(direction, image)
        features += step * direction
        residual -= step * image
        size, previous = np.vdot(residual, residual), size
        direction = residual + size / previous * direction
    return features


def fitted_features(x: csr_array, postings: csr_array, objects: Floats) -> Floats:
    """An even blend of the mean, which suits long texts, and the ridge fit, which suits short ones."""
    means = mean_features(postings, objects)
    parts = means * np.sqrt(lengths(means)), ridge_features(x, postings, objects)
    first, second = (part / max(np.linalg.norm(product(x, part)), np.float32(1e-20)) for part in parts)
    blend: Floats = first + second
    return blend
