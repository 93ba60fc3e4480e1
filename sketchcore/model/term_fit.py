"""From the places of documents to the vectors of terms: by averaging, and by regression."""

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats
from sketchcore.model.linear import TINY, centred, lengths, product, transposed_product
from sketchcore.model.projection import make_unit

# Each term's mean counts one more document, of this weight, at the origin. It keeps faint evidence faint.
_PRIOR_MASS = np.float32(0.1)
_RIDGE_PENALTY = np.float32(1.5)
# Stopping early is regularisation too: more steps take longer and place new texts no better.
_RIDGE_STEPS = 6


def mean_features(x: csr_array, sums: Floats, focus: float) -> Floats:
    """Each term as the weighted mean of its documents, given `sums = x.T @ objects`.

    The mean of a term that is spread over many topics is short. Multiplying by its length to the power `focus`
    shortens it further, so that the terms which tell topics apart decide.
    """
    return sums * _mean_scales(x, sums, focus)


def reflected(x: csr_array, objects: Floats, focus: float) -> Floats:
    """Move each of `objects` halfway to where its terms put it.

    A document's own share in its terms' means is left out. Otherwise its rare terms, which are little but that share,
    would hold it wherever it already is.
    """
    sums = transposed_product(x, objects)
    scales = _mean_scales(x, sums, focus)
    sums *= scales
    echoes = product(x, sums) - (x.power(2) @ scales) * objects
    return centred(objects + centred(make_unit(echoes)))


def ridge_features(x: csr_array, objects: Floats) -> Floats:
    """Minimise `|x @ features - objects|² + penalty * |features|²`, by conjugate gradients."""
    residual = transposed_product(x, objects)
    features, direction, size = np.zeros_like(residual), residual.copy(), np.vdot(residual, residual)
    for _ in range(_RIDGE_STEPS):
        image = transposed_product(x, product(x, direction), onto=_RIDGE_PENALTY * direction)
        step = size / (np.vdot(direction, image) + TINY)
        features += step * direction
        residual -= step * image
        size, previous = np.vdot(residual, residual), size
        direction *= size / (previous + TINY)
        direction += residual
    return features


def _mean_scales(x: csr_array, sums: Floats, focus: float) -> Floats:
    masses = x.sum(axis=0)[:, None] + _PRIOR_MASS
    scales: Floats = (lengths(sums) / masses) ** np.float32(focus) / masses
    return scales
