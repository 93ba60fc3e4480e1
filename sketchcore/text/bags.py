"""Texts as bags of terms, in compressed sparse rows."""

from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Floats, Hashes, Ints, borrowed_zeros
from sketchcore.compiled import kernel
from sketchcore.text.tokens import FULL_SHARE, Form, Tokens

_DAMPED = (1 + np.log(np.maximum(np.arange(64 * FULL_SHARE) / FULL_SHARE, 1))).astype(np.float32)
_UNACCENTED = int(Form.UNACCENTED)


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


def count_terms(tokens: Tokens, token_terms: Ints, new_terms: Hashes, known: int) -> Bags:
    """Each text's distinct terms, valued at (1 + ln count) x their greatest share. A part share counts in part."""
    zeros = borrowed_zeros(2 * (known + len(new_terms)))
    return Bags(*_count(tokens.offsets, token_terms, tokens.shares, tokens.forms, zeros), new_terms)


@kernel
def _count(
    token_offsets: Ints, token_terms: Ints, shares: Bytes, forms: Bytes, zeros: Floats
) -> tuple[Ints, Ints, Floats]:
    """`seen` holds each term's count above its lowest byte, and its greatest share in that byte."""
    seen = zeros[: len(zeros) // 2 * 2].view(np.uint64)
    offsets, filled, eight = np.zeros(len(token_offsets), np.int64), np.uint64(0), np.uint64(8)
    terms, values = np.empty(len(token_terms), np.int32), np.empty(len(token_terms), np.float32)
    for text in range(len(offsets) - 1):
        for token in range(np.uint64(token_offsets[text]), np.uint64(token_offsets[text + 1])):
            if forms[token] == _UNACCENTED and token_terms[token] == token_terms[token - np.uint64(1)]:
                continue  # its accents made no difference to its stem
            term = terms[filled] = np.uint32(token_terms[token])
            before, share = seen[term], np.uint64(shares[token])
            filled += np.uint64(before == 0)  # not a branch: whether a word is new cannot be predicted
            seen[term] = max(before, before >> eight << eight | share) + (min(share, np.uint64(FULL_SHARE)) << eight)
        for at in range(np.uint64(offsets[text]), filled):
            term = np.uint32(terms[at])
            count = seen[term] >> eight
            damped = _DAMPED[count] if count < len(_DAMPED) else np.float32(1 + np.log(count / FULL_SHARE))
            values[at], seen[term] = damped * np.float32(np.uint8(seen[term])) * np.float32(1 / FULL_SHARE), 0
        offsets[text + 1] = filled
    return offsets, terms[:filled], values[:filled]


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
