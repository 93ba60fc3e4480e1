"""Read a corpus, into what a model is learned from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sketchcore.arrays import Floats, Ints
from sketchcore.text.bags import Bags
from sketchcore.text.languages import common_words
from sketchcore.text.plain import PlainReader
from sketchcore.text.survey import Survey
from sketchcore.text.tokens import in_chunks
from sketchcore.text.vocabulary import Lexicon, Vocabulary
from sketchcore.text.weights import PRIOR_DOCUMENTS, inverse_frequencies, weighted

MIN_DOCUMENTS_PER_TERM = 2
_TERMS_PER_COMMON_WORD, _MOST_EXPECTED_SHARE = 40, 0.75


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary
    term_weights: Floats
    new_term_weight: float
    counts: Bags  # terms outside the vocabulary are new terms, as they would be in a query
    languages: Ints  # each text's, as a place in the reader's

    def __len__(self) -> int:
        return len(self.counts.offsets) - 1

    def known_weights(self) -> Bags:
        """Unit TF-IDF rows over the vocabulary's terms alone."""
        offsets, terms, counts, new_terms = self.counts
        known = np.flatnonzero(terms < len(self.vocabulary))
        kept = Bags(np.searchsorted(known, offsets), terms[known], counts[known], new_terms[:0])
        return weighted(kept, self.term_weights, self.new_term_weight)


def read_corpus(texts: Iterable[str], survey: Survey) -> Corpus:
    """The vocabulary is the terms found in two or more texts and the languages' common words, most frequent first."""
    lexicon = Lexicon(survey)
    common = [lexicon.count([common_words(language)], language)[0].terms for language in survey.reader.languages]
    parts, placed = zip(lexicon.count([]), *map(lexicon.count, in_chunks(texts)), strict=True)
    terms = np.concatenate([part.terms for part in parts])
    counts = np.concatenate([part.values for part in parts])
    lengths, languages = np.concatenate([np.diff(part.offsets) for part in parts]), np.concatenate(placed)
    del parts

    # A term weighs what it does in the language where it is commonest, so "der" is no rarity among English texts.
    totals, weights = np.zeros(len(lexicon), np.int64), np.full(len(lexicon), np.inf, np.float32)
    sizes = np.bincount(languages, minlength=len(common)).tolist()
    for language, (own_common, size) in enumerate(zip(common, sizes, strict=True)):
        own = terms[np.repeat(languages == language, lengths)] if len(common) > 1 else terms
        frequencies = np.bincount(own, minlength=len(lexicon))
        least = 0 if isinstance(survey.reader, PlainReader) else _expected_holders(size, len(own))
        frequencies[own_common] = np.maximum(frequencies[own_common] + PRIOR_DOCUMENTS // 2, least)
        totals += frequencies
        held = np.flatnonzero(frequencies)
        weights[held] = np.minimum(weights[held], inverse_frequencies(frequencies[held], size))

    order = np.argsort(-totals, kind="stable")
    kept, rare = np.split(order, [np.count_nonzero(totals >= MIN_DOCUMENTS_PER_TERM)])
    return Corpus(
        vocabulary=lexicon.vocabulary(kept),
        term_weights=weights[kept],
        new_term_weight=float(inverse_frequencies(np.ones(1, np.int64), max(sizes))[0]),
        counts=Bags(
            np.append(0, lengths.cumsum()), np.argsort(order).astype(np.int32)[terms], counts, lexicon.term_hashes[rare]
        ),
        languages=languages,
    )


def _expected_holders(texts: int, terms: int) -> int:
    """How many texts of this length would hold a common word in ordinary prose. It counts as no rarer than that.

    "I" and "how" are rare in a manual, and still say nothing. Among short questions they do say something.
    """
    share = -math.expm1(-terms / max(texts, 1) / _TERMS_PER_COMMON_WORD)
    return int(min(share, _MOST_EXPECTED_SHARE) * (texts + PRIOR_DOCUMENTS))
