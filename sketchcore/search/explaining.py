"""Why a document was found: the terms that it shares with the query, and what each adds to its score."""

import numpy as np

from sketchcore.search.query import Query
from sketchcore.search.rescoring import WORDS_FLOOR, topic_factor
from sketchcore.search.searcher import Searcher
from sketchcore.text.tokens import tokenise
from sketchcore.text.vocabulary import Vocabulary


def contributions(searcher: Searcher, query: Query, row: int, score: float) -> dict[int, float]:
    """By term hash, greatest first. What they leave of the score comes from the topic alone."""
    document = searcher.row_query(row)
    terms, ours, theirs = np.intersect1d(query.terms, document.terms, assume_unique=True, return_indices=True)
    order = np.argsort(theirs)
    products = query.weights[ours[order]].astype(np.float64) * document.weights[theirs[order]]
    if products.sum() <= 0:
        return {}
    _, topical, covered = searcher.likenesses(query, np.array([row]))
    added = products * (score - WORDS_FLOOR * topic_factor(float(topical[0]), float(covered[0]))) / products.sum()
    best = np.argsort(-added, kind="stable")
    return dict(zip(searcher.term_hashes(terms[order][best]).tolist(), added[best].tolist(), strict=True))


def words_by_term(vocabulary: Vocabulary, text: str) -> dict[int, list[str]]:
    """For each term of a text, by its hash: its normalised spellings there, in order of appearance."""
    tokens = tokenise([text])
    terms, new_terms = vocabulary.terms_of(tokens)
    first_uses = np.sort(np.unique(tokens.hashes, return_index=True)[1])
    hashes = vocabulary.hashes_of(terms[first_uses], new_terms)
    words: dict[int, list[str]] = {}
    for term, word in zip(hashes.tolist(), tokens.spellings(first_uses), strict=True):
        words.setdefault(term, []).append(word.decode())
    return words
