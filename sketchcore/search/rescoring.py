"""The score of `search`. L is the cosine of two texts' term weights, R that of their reflected vectors, and C the share
of the query's squared weight that lies on terms which the document holds.

    G     = (the document's terms / the query's) ^ ¼ x (1 + 2 C⁶)
    words = G·L / (1 - L + G·L)
    topic = 1 - 0.75 (1 - R³) (1 - C⁶)
    score = (words + 0.1) / 1.1 x topic

G undoes the cosine's liking for short documents. A product keeps the hit that holds a rare word ahead of those that
only share its topic, which a sum does not; the 0.1 lets the topic rank the rest. C⁶ is nothing until a document holds
nearly the whole query, as with keywords or a title, and then its topic no longer matters. Its own text scores 1.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Floats, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.intrinsics import prefetch
from sketchcore.search.packed import Words, as_words, distance_to
from sketchcore.search.ranking import key_row, key_score, rank_key

WORDS_FLOOR, TOPIC_FLOOR = 0.1, 0.25
_OPPOSITION = 1e-4  # orders the documents with no word in common and R below 0, which would all tie
_AHEAD, _LINES_AHEAD = 8, 10  # candidates to prefetch ahead, and cache lines of each one's terms


class Directions(NamedTuple):
    """Unit vectors in a quarter of the memory: vector `i` is `scales[i] * rows[i]`."""

    rows: Ints
    scales: Floats

    @classmethod
    def of(cls, vectors: Floats) -> Directions:
        return cls(*_quantise(vectors))

    def take(self, rows: Ints) -> Directions:
        return Directions(self.rows[rows], self.scales[rows])

    def vectors(self) -> Floats:
        return self.rows * self.scales[:, None]


@kernel
def _quantise(vectors: Floats) -> tuple[Ints, Floats]:
    rows, scales = np.zeros(vectors.shape, np.int8), np.zeros(len(vectors), np.float32)
    for row in range(len(vectors)):
        greatest = np.float32(0)
        for value in vectors[row]:
            greatest = max(greatest, abs(value))
        if greatest > 0:
            stretch, squares = np.float32(127) / greatest, 0
            for i in range(vectors.shape[1]):
                rows[row, i] = np.int32(np.rint(vectors[row, i] * stretch))
                squares += rows[row, i] * rows[row, i]  # numba widens before it multiplies
            scales[row] = 1 / np.sqrt(squares)
    return rows, scales


@inlined
def _prefetch_row(row: int, offsets: Ints, terms: Ints, weights: Floats, directions: Ints, scales: Floats) -> None:
    prefetch(scales, row)
    for place in (0, 64, 127):
        prefetch(directions, row * directions.shape[1] + place)
    for line in range(_LINES_AHEAD):
        place = min(offsets[row] + 16 * line, offsets[row + 1] - 1)
        prefetch(terms, place)
        prefetch(weights, place)


@kernel
def likenesses(
    rows: Ints,
    offsets: Ints,
    terms: Ints,
    weights: Floats,
    directions: Ints,
    scales: Floats,
    query_terms: Ints,
    query_weights: Floats,
    query_direction: Ints,
    query_scale: float,
    zeros: Floats,
) -> tuple[Floats, Floats, Floats]:
    """L, R and C between a query and each row. Where L or R has nothing to compare, it takes the other's value."""
    for i in range(len(query_terms)):
        zeros[query_terms[i]] = query_weights[i]
    lexical, topical = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    covered = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        prefetch(offsets, rows[min(i + 2 * _AHEAD, len(rows) - 1)])
        _prefetch_row(rows[min(i + _AHEAD, len(rows) - 1)], offsets, terms, weights, directions, scales)
        row = rows[i]
        shared = held = 0.0
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            asked = zeros[np.uint32(terms[at])]
            shared += weights[at] * asked
            held += asked * abs(asked)  # an unwanted term counts against
        agreement = np.int32(0)
        for j in range(len(query_direction)):
            agreement = np.int32(agreement + np.int32(directions[row, j]) * np.int32(query_direction[j]))
        scale = scales[row] * query_scale
        topical[i] = agreement * scale if scale else shared
        lexical[i] = shared if len(query_terms) else topical[i]
        covered[i] = held
    for term in query_terms:
        zeros[term] = 0
    return lexical, topical, covered


@inlined
def _clamped(cosine: float) -> float:
    return min(max(cosine, 0.0), 1.0)


@inlined
def length_favour(terms: float) -> float:
    return math.sqrt(math.sqrt(terms))


@inlined
def cover_favour(covered: float) -> float:
    return 1 + 2 * _clamped(covered) ** 6


@inlined
def topic_factor(topical: float, covered: float) -> float:
    doubt = (1 - _clamped(topical) ** 3) * (1 - _clamped(covered) ** 6)
    return (1 - (1 - TOPIC_FLOOR) * doubt) / (1 + WORDS_FLOOR)


@kernel
def rank_keys(
    rows: Ints, lexical: Floats, topical: Floats, covered: Floats, offsets: Ints, query_length: float
) -> Ints:
    keys = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        shared, row = _clamped(lexical[i]), rows[i]
        favoured = shared * length_favour((offsets[row + 1] - offsets[row]) / query_length if query_length else 1.0)
        favoured *= cover_favour(covered[i])
        words = favoured / (1 - shared + favoured)
        score = (words + WORDS_FLOOR) * topic_factor(topical[i], covered[i]) + _OPPOSITION * min(topical[i], 0.0)
        keys[i] = rank_key(score, row)
    return keys


def rough_keys(overlaps: Ints, codes: Words, code: Bytes, query_length: float) -> Ints:
    """Rank keys for a guess at the score, from the keys that postings give and the rows' codes."""
    return _rough_keys(overlaps, codes, as_words(code[None]), _topic_by_distance(8 * len(code)), query_length)


@cache
def _topic_by_distance(bits: int) -> Floats:
    # The share of bits that differ is about the angle between the vectors, over π.
    return np.array(
        [topic_factor(math.cos(math.pi * distance / bits), 0.0) for distance in range(bits + 1)], np.float32
    )


@kernel
def _rough_keys(overlaps: Ints, codes: Words, code: Words, topics: Floats, query_length: float) -> Ints:
    keys, scale = np.empty(len(overlaps), np.int64), 1 / length_favour(query_length)
    for key in overlaps:
        prefetch(codes, key_row(key) * codes.shape[1])
    for i in range(len(keys)):
        row = key_row(overlaps[i])
        keys[i] = rank_key((key_score(overlaps[i]) * scale + WORDS_FLOOR) * topics[distance_to(codes, row, code)], row)
    return keys
