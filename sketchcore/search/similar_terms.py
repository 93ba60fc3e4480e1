"""Terms near a word. A term's place is that of a text made of it alone, so terms and documents share one space."""

import math

import numpy as np

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import kernel
from sketchcore.search.ranking import rank_key, ranked
from sketchcore.search.searcher import Searcher

_DOCUMENTS_FOR_A_NEW_TERM = 20
# A term seen in two documents sits wherever those two do, by chance. Its cosine counts in full only with more to go on.
_DOUBT = 2
_TERMS_PER_WORD = 5  # at most, in a script without spaces
_ONE = 2.0**30  # in fixed point
_LEAST_SQUARES = 1e-6  # any nearer to the mean, a term's direction from it is rounding error


def similar_terms(searcher: Searcher, word: str, k: int) -> list[tuple[str, float]]:
    """The spellings and scores of the `k` nearest terms that both the model and a live document hold."""
    model, query = searcher.model, searcher.text_query(word)
    if query.is_void:
        return []
    target = query.direction.vectors()[0]
    if (query.terms >= len(model.vocabulary)).all():
        # The model has only a random vector for it, so the documents that hold it stand in.
        holders = np.sort(searcher.rows_with_terms(query, _DOCUMENTS_FOR_A_NEW_TERM, searcher.live))
        target = searcher.encoded(holders).directions.vectors().sum(axis=0)
        target /= np.linalg.norm(target) or 1
    frequencies = searcher.frequencies[: len(model.vocabulary)] * model.is_telling
    frequencies[query.terms[query.terms < len(frequencies)]] = 0
    keys = _term_keys(model.features.rows, frequencies, _fixed(model.mean), _fixed(target))
    scores, terms = ranked(keys, _TERMS_PER_WORD * k)
    found: dict[str, float] = {}
    for term, score in zip(terms.tolist(), scores.tolist(), strict=True):
        if score > 0 and len(found) < k:
            found.setdefault(model.vocabulary.spelling(term), score)
    return [*found.items()]


def _fixed(vector: Floats) -> Ints:
    fixed: Ints = np.rint(vector * _ONE).astype(np.int32)
    return fixed


@kernel
def _term_keys(rows: Ints, frequencies: Ints, mean: Ints, target: Ints) -> Ints:
    """Rank keys for the terms in use. With p a row at unit length, the cosine is (p - mean)·target / |p - mean|.

    That expands into three sums over the row. They are of integers, which round nowhere and so may be vectorised.
    """
    mean_mean = mean_target = 0.0
    for i in range(len(mean)):
        mean_mean += (mean[i] / _ONE) * (mean[i] / _ONE)
        mean_target += (mean[i] / _ONE) * (target[i] / _ONE)
    keys, count = np.empty(len(frequencies), np.int64), 0
    for term in range(len(frequencies)):
        if not frequencies[term]:
            continue
        row_row = row_mean = row_target = 0
        for i in range(len(mean)):
            value = rows[term, i]  # numba widens before it multiplies
            row_row += value * value
            row_mean += value * mean[i]
            row_target += value * target[i]
        scale = 1 / (_ONE * math.sqrt(row_row))
        squares = 1 - 2 * row_mean * scale + mean_mean
        if row_row and squares > _LEAST_SQUARES:
            cosine = (row_target * scale - mean_target) / math.sqrt(squares)
            keys[count] = rank_key(cosine * frequencies[term] / (frequencies[term] + _DOUBT), term)
            count += 1
    return keys[:count]
