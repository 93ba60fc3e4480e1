"""Terms near a word. A term's place is that of a text made of it alone, so terms and documents share one space."""

import numpy as np

from sketchcore.arrays import Floats, Ints
from sketchcore.search.searcher import Searcher
from sketchcore.text.bags import Bags

_TERMS_AT_ONCE, _DOCUMENTS_FOR_A_NEW_TERM = 8192, 20
# A term seen in two documents sits wherever those two do, by chance. Its cosine counts in full only with more to go on.
_DOUBT = 2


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
    frequencies = searcher.frequencies[: len(model.vocabulary)]
    terms = np.setdiff1d(np.flatnonzero(frequencies), query.terms, assume_unique=True).astype(np.int32)
    parts = np.split(terms, range(_TERMS_AT_ONCE, len(terms), _TERMS_AT_ONCE))
    scores = np.concatenate([np.einsum("ij,j->i", _places(searcher, part), target) for part in parts])
    scores *= frequencies[terms] / (frequencies[terms] + _DOUBT)
    best = np.argsort(-scores, kind="stable")[:k]
    return [(model.vocabulary.spelling(terms[i]), float(scores[i])) for i in best if scores[i] > 0]


def _places(searcher: Searcher, terms: Ints) -> Floats:
    alone = Bags(np.arange(len(terms) + 1), terms, np.ones(len(terms), np.float32), np.zeros(0, np.uint64))
    return searcher.model.reflect(searcher.model.project(alone))
