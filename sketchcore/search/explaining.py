"""Why a document was found: the terms that it shares with the query, and what each adds to its score."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Floats, Hashes, Ints, borrowed_zeros
from sketchcore.hash_table import HashTable
from sketchcore.search.query import Query
from sketchcore.search.rescoring import WORDS_FLOOR, topic_factor
from sketchcore.search.searcher import Searcher
from sketchcore.text.tokens import in_chunks
from sketchcore.text.vocabulary import Vocabulary


class Contributions(NamedTuple):
    """One document's shared terms, by hash and in its own order, and what each adds. The topic adds the rest."""

    terms: Hashes
    added: Floats


def contributions(searcher: Searcher, query: Query, rows: Ints, scores: Floats) -> list[Contributions]:
    """For each of the rows, which have these scores. The cost is a few passes over their terms."""
    offsets, terms, weights, _ = searcher.weights.take(rows)
    places = _places_among(query.terms, terms, borrowed_zeros(len(searcher.frequencies)))
    shared = np.flatnonzero(places >= 0)
    hashes = searcher.term_hashes(terms[shared])
    products = query.weights[places[shared]].astype(np.float64) * weights[shared]
    _, topical, covered = searcher.likenesses(query, rows)
    by_words = scores - WORDS_FLOOR * np.array([*map(topic_factor, topical.tolist(), covered.tolist(), strict=False)])
    found = []
    for part, whole in zip(_parts(shared, offsets), by_words.tolist(), strict=True):
        if (total := products[part].sum()) > 0:
            found.append(Contributions(hashes[part], products[part] * (whole / total)))
        else:
            found.append(Contributions(hashes[:0], products[:0]))
    return found


def spelt_out(
    vocabulary: Vocabulary, texts: list[str], shared: Sequence[Contributions]
) -> Iterator[list[tuple[list[str], float]]]:
    """For each text, greatest first: a shared term's normalised spellings in order of appearance, and what it adds."""
    if not texts:
        return
    wanted = HashTable(np.concatenate([each.terms for each in shared]))
    spellings = (words for chunk in in_chunks(texts) for words in _words_by_term(vocabulary, chunk, wanted))
    for words, (terms, added) in zip(spellings, shared, strict=True):
        yield _merged(
            [
                (words[term], amount)
                for term, amount in zip(terms.tolist(), added.tolist(), strict=True)
                if term in words
            ]
        )


def _merged(shared: list[tuple[list[str], float]]) -> list[tuple[list[str], float]]:
    """A word with accents has several terms, which are shown as one."""
    merged: list[tuple[list[str], float]] = []
    places: dict[str, int] = {}
    for words, amount in shared:
        place = next((places[word] for word in words if word in places), len(merged))
        if place == len(merged):
            merged.append(([], 0.0))
        merged[place] = [*dict.fromkeys(merged[place][0] + words)], merged[place][1] + amount
        places |= dict.fromkeys(words, place)
    return sorted(merged, key=lambda each: -each[1])


def _words_by_term(vocabulary: Vocabulary, texts: Sequence[str], wanted: HashTable) -> Iterator[dict[int, list[str]]]:
    tokens = vocabulary.reader.tokenise(texts)
    hashes = vocabulary.hashes_of(*vocabulary.terms_of(tokens))
    kept = np.flatnonzero(wanted.find(hashes) >= 0)
    spellings, terms = tokens.spellings(kept), hashes[kept].tolist()
    for part in _parts(kept, tokens.offsets):
        words: dict[int, list[str]] = {}
        for word, term in dict.fromkeys(zip(spellings[part], terms[part], strict=True)):
            words.setdefault(term, []).append(word.decode())
        yield words


def _places_among(some: Ints, terms: Ints, zeros: Floats) -> Ints:
    """Where each of `terms` is in `some`, or -1."""
    try:
        zeros[some] = np.arange(1, len(some) + 1)
        return zeros[terms].astype(np.int64) - 1
    finally:
        zeros[some] = 0


def _parts(positions: Ints, offsets: Ints) -> list[slice]:
    """Each text's stretch of the ascending `positions`."""
    return [slice(*bounds) for bounds in pairwise(np.searchsorted(positions, offsets).tolist())]
