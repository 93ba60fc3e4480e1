"""Texts as bags of terms, in compressed sparse rows."""

from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Floats, Hashes, Ints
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

    def take(self, texts: Ints) -> "Bags":
        return Bags(*_take(self.offsets, self.terms, self.values, texts), self.new_terms)


@kernel
def count_terms(token_offsets: Ints, token_terms: Ints) -> tuple[Ints, Ints, Floats]:
    """Turn each text's sequence of terms into its distinct terms and their counts."""
    texts = len(token_offsets) - 1
    offsets = np.zeros(texts + 1, np.int64)
    terms, counts = np.empty(len(token_terms), np.int32), np.empty(len(token_terms), np.float32)
    longest = 0
    for text in range(texts):
        longest = max(longest, token_offsets[text + 1] - token_offsets[text])
    # Slots point into the output. One that points before this text's first term is free, so none is ever cleared.
    slots, filled = np.full(8 * longest + 8, -1, np.int64), 0
    for text in range(texts):
        size = 8
        while size < 4 * (token_offsets[text + 1] - token_offsets[text]):
            size *= 2
        first, mask = filled, np.uint64(size - 1)
        for term in token_terms[token_offsets[text] : token_offsets[text + 1]]:
            slot = np.uint64(term) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) & mask
            while slots[slot] >= first and terms[np.uint64(slots[slot])] != term:
                slot = (slot + np.uint64(1)) & mask
            if slots[slot] < first:
                slots[slot], terms[filled], counts[filled] = filled, term, 0
                filled += 1
            counts[np.uint64(slots[slot])] += 1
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
