"""Texts as bags of terms, in compressed sparse rows."""

from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Floats, Hashes, Ints, borrowed_zeros
from sketchcore.compiled import kernel


class Bags(NamedTuple):
    """Text `i` holds `terms[offsets[i]:offsets[i + 1]]`, each once, in the order of first appearance.

    That order depends on the text alone, so sums over a bag round alike in every process. A term numbered `j` past
    the end of the vocabulary is new to it, and is known by its hash, `new_terms[j]`.
    """

    offsets: Ints
    terms: Ints
    values: Floats
    new_terms: Hashes

    def take(self, texts: Ints) -> Bags:
        return Bags(*_take(self.offsets, self.terms, self.values, texts), self.new_terms)


def count_terms(token_offsets: Ints, token_terms: Ints, new_terms: Hashes, known: int) -> Bags:
    """Turn each text's sequence of terms into its distinct terms and their counts."""
    return Bags(*_count(token_offsets, token_terms, borrowed_zeros(known + len(new_terms))), new_terms)


@kernel
def _count(token_offsets: Ints, token_terms: Ints, seen: Floats) -> tuple[Ints, Ints, Floats]:
    offsets, filled = np.zeros(len(token_offsets), np.int64), np.uint64(0)
    terms, counts = np.empty(len(token_terms), np.int32), np.empty(len(token_terms), np.float32)
    for text in range(len(offsets) - 1):
        for token in range(np.uint64(token_offsets[text]), np.uint64(token_offsets[text + 1])):
            term = terms[filled] = np.uint32(token_terms[token])
            filled += np.uint64(seen[term] == 0)  # not a branch: whether a word is new cannot be predicted
            seen[term] += 1
        for at in range(np.uint64(offsets[text]), filled):
            term = np.uint32(terms[at])
            counts[at], seen[term] = seen[term], 0
        offsets[text + 1] = filled
    return offsets, terms[:filled], counts[:filled]


@kernel
def _take(offsets: Ints, terms: Ints, values: Floats, texts: Ints) -> tuple[Ints, Ints, Floats]:
    taken = np.zeros(len(texts) + 1, np.int64)
    for i in range(len(texts)):
        taken[i + 1] = taken[i] + offsets[texts[i] + 1] - offsets[texts[i]]
    taken_terms, taken_values = np.empty(taken[-1], np.int32), np.empty(taken[-1], np.float32)
    for i in range(len(texts)):
        shift = offsets[texts[i]] - taken[i]
        for at in range(taken[i], taken[i + 1]):
            taken_terms[at], taken_values[at] = terms[at + shift], values[at + shift]
    return taken, taken_terms, taken_values
