"""TF-IDF: a term's weight in a text is (1 + ln count) x ln(documents / documents that hold it), at unit length."""

import numpy as np

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import kernel
from sketchcore.text.bags import Bags

# Every corpus is read as if it began with this many documents, half of which hold the language's common words.
# Among three documents "the" would otherwise be a rare word; among thousands the prior has no say.
PRIOR_DOCUMENTS = 50


def inverse_frequencies(frequencies: Ints, documents: int) -> Floats:
    """The weight of terms found in `frequencies` of `documents`, the prior's among the former."""
    weights: Floats = np.log((documents + PRIOR_DOCUMENTS) / frequencies).astype(np.float32)
    return weights


def weighted(counts: Bags, term_weights: Floats, new_term_weight: float) -> Bags:
    values = _weigh(counts.offsets, counts.terms, counts.values, term_weights, np.float32(new_term_weight))
    return Bags(counts.offsets, counts.terms, values, counts.new_terms)


@kernel
def _weigh(offsets: Ints, terms: Ints, counts: Floats, term_weights: Floats, new_term_weight: np.float32) -> Floats:
    values = np.empty(len(terms), np.float32)
    for text in range(len(offsets) - 1):
        first, last = np.uint64(offsets[text]), np.uint64(offsets[text + 1])
        squares = 0.0
        for at in range(first, last):
            term = np.uint64(terms[at])
            values[at] = counts[at] * (term_weights[term] if term < len(term_weights) else new_term_weight)
            squares += values[at] * values[at]
        scale = np.float32(1 / np.sqrt(squares))
        for at in range(first, last):
            values[at] *= scale
    return values
