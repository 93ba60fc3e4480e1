"""Read a corpus once, into what a model is learned from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.text.bags import Bags
from sketchcore.text.languages import common_words
from sketchcore.text.tokens import in_chunks
from sketchcore.text.vocabulary import Lexicon, Vocabulary
from sketchcore.text.weights import PRIOR_DOCUMENTS, inverse_frequencies, weighted

MIN_DOCUMENTS_PER_TERM = 2


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary
    term_weights: Floats
    new_term_weight: float
    counts: Bags  # terms outside the vocabulary are new terms, as they would be in a query

    def __len__(self) -> int:
        return len(self.counts.offsets) - 1

    def known_weights(self) -> Bags:
        """Unit TF-IDF rows over the vocabulary's terms alone."""
        offsets, terms, counts, new_terms = self.counts
        known = np.flatnonzero(terms < len(self.vocabulary))
        kept = Bags(np.searchsorted(known, offsets), terms[known], counts[known], new_terms[:0])
        return weighted(kept, self.term_weights, self.new_term_weight)


def read_corpus(texts: Iterable[str], language: str, stemmer: str) -> Corpus:
    """The vocabulary is the terms found in two or more texts and the language's common words, most frequent first."""
    lexicon = Lexicon(stemmer)
    common = lexicon.count([common_words(language)]).terms
    parts = [lexicon.count([]), *map(lexicon.count, in_chunks(texts))]
    terms = np.concatenate([part.terms for part in parts])
    counts = np.concatenate([part.values for part in parts])
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)]))
    del parts

    documents = len(offsets) - 1
    frequencies = np.bincount(terms, minlength=len(lexicon))
    frequencies[common] += PRIOR_DOCUMENTS // 2
    order = np.argsort(-frequencies, kind="stable")
    kept, rare = np.split(order, [np.count_nonzero(frequencies >= MIN_DOCUMENTS_PER_TERM)])
    return Corpus(
        vocabulary=lexicon.vocabulary(kept),
        term_weights=inverse_frequencies(frequencies[kept], documents),
        new_term_weight=float(inverse_frequencies(np.ones(1, np.int64), documents)[0]),
        counts=Bags(offsets, np.argsort(order).astype(np.int32)[terms], counts, lexicon.term_hashes[rare]),
    )
