"""Fit each language on its own, into the same dimensions.

Fitted together, languages would share the few dimensions that topics get, and spend the first on telling each other
apart. Alone, each has them all. Their topics then lie in unrelated directions, so they do not crowd each other.
"""

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats, Ints
from sketchcore.model.linear import TINY, lengths, product
from sketchcore.model.reflective import reflective_features

_SCALE_SAMPLE = 1 << 12


def features_by_language(x: csr_array, languages: Ints, bits: int, seed: int) -> Floats:
    """As `reflective_features`. A term of several languages is their blend, by how common it is in each."""
    distinct = np.unique(languages).tolist()
    if len(distinct) == 1:
        return reflective_features(x, bits, seed)
    features, totals = np.zeros((x.shape[1], bits), np.float32), np.zeros((x.shape[1], 1), np.float32)
    for language in distinct:
        own = x[np.flatnonzero(languages == language)]
        counts = np.bincount(own.indices, minlength=x.shape[1])
        terms = np.flatnonzero(counts)
        own = own[:, terms]
        learned = reflective_features(own, bits, seed + language)
        rates = (counts[terms, None] / own.shape[0]).astype(np.float32)
        learned /= lengths(product(own[:_SCALE_SAMPLE], learned)).mean() + TINY
        features[terms] += rates * learned
        totals[terms] += rates
    return features / (totals + TINY)
