"""How much each of a query's neighbours counts when they vote on its label. Nothing here sees a label."""

from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Floats, Ints, borrowed_zeros
from sketchcore.compiled import kernel
from sketchcore.search.query import Query
from sketchcore.search.rescoring import likenesses
from sketchcore.search.searcher import Searcher

VOTERS = 100
_RIDGE = 0.3
# In a short text a plain word such as "not" or "why" often decides the label, so its term weights are evened out:
# they are raised to the power of its terms / _LONG_TEXT, kept between a half and 1.
_LONG_TEXT = 50


class Voters(NamedTuple):
    """The weights of a query's neighbours, and the facts about them from which a confidence is judged."""

    weights: Floats  # may be negative
    nearest: Ints  # for each voter, the position of the other one that is most like it
    explained: float  # how much of the query's words the weighted voters account for, from 0 to about 1
    familiarity: float  # from 0 to 1: how far the voters' words recur in other documents
    length: float  # distinct terms in the median voter
    query_length: float


def weigh_voters(searcher: Searcher, query: Query, rows: Ints) -> Voters:
    """Kernel ridge regression of the query on one or more live rows, so that ten near-copies do not count ten times."""
    (offsets, terms, weights, _), _, directions = searcher.encoded(rows)
    lengths, zeros = np.diff(offsets), borrowed_zeros(len(searcher.frequencies))
    voters = offsets, terms, _evened(offsets, weights, lengths.astype(np.float64)), *directions
    query_weights = _evened(np.array([0, len(query.terms)]), query.weights, np.array([query.length]))
    asked = query.terms, query_weights, query.direction.rows[0], float(query.direction.scales[0])
    to_query = _blended(*likenesses(np.arange(len(rows)), *voters, *asked, zeros)[:2])
    among = _blended(*_likenesses_among(*voters, zeros))
    solved = _solve(among + _RIDGE * np.eye(len(rows)), to_query)
    np.fill_diagonal(among, -1)
    others = searcher.frequencies[terms] - 1
    return Voters(
        weights=solved,
        nearest=(among + among.T).argmax(axis=1),
        # Not evened out, or sharing "on the" would look like support.
        explained=max(float((solved * searcher.likenesses(query, rows)[0]).sum()), 0),
        familiarity=float((weights * weights * (others / (others + 2))).sum()) / len(rows),
        length=float(np.median(lengths)),
        query_length=query.length,
    )


def _blended(lexical: Floats, topical: Floats) -> Floats:
    """The cube of the words' cosine rewards sharing several words at once."""
    words, topic = np.clip((lexical, topical), 0, 1, dtype=np.float64)
    blended: Floats = words * (0.55 + 0.3 * words * words) + 0.15 * (topic * topic * topic)
    return blended


@kernel
def _evened(offsets: Ints, weights: Floats, lengths: Floats) -> Floats:
    """Each text keeps its norm, which for a query is below 1 if it has words that no document holds."""
    evened = weights.copy()
    for text in range(len(lengths)):
        if lengths[text] >= _LONG_TEXT:
            continue
        power, before, after = max(lengths[text] / _LONG_TEXT, 0.5), 0.0, 0.0
        for at in range(offsets[text], offsets[text + 1]):
            evened[at] = np.sqrt(weights[at]) if power == 0.5 else weights[at] ** power
            before += weights[at] * weights[at]
            after += evened[at] * evened[at]
        for at in range(offsets[text], offsets[text + 1]):
            evened[at] *= np.sqrt(before / after)
    return evened


@kernel
def _likenesses_among(
    offsets: Ints, terms: Ints, weights: Floats, directions: Ints, scales: Floats, zeros: Floats
) -> tuple[Floats, Floats]:
    """L and R between every two documents, on and above the diagonal."""
    count = len(scales)
    rows = np.empty(count, np.int64)
    lexical, topical = np.zeros((count, count), np.float32), np.zeros((count, count), np.float32)
    for j in range(count):
        rows[j], first, last = j, offsets[j], offsets[j + 1]
        query = terms[first:last], weights[first:last], directions[j], np.float64(scales[j])
        by_terms, by_topic, _ = likenesses(rows[: j + 1], offsets, terms, weights, directions, scales, *query, zeros)
        for i in range(j + 1):
            lexical[i, j], topical[i, j] = by_terms[i], by_topic[i]
    return lexical, topical


@kernel
def _solve(upper: Floats, values: Floats) -> Floats:
    """Gaussian elimination, in place, given the upper triangle of a symmetric matrix. The ridge spares it pivoting.

    LAPACK would share so small a system among threads, and wait for them whenever the cores are busy.
    """
    count = len(values)
    for pivot in range(count):
        for row in range(pivot + 1, count):
            factor = upper[pivot, row] / upper[pivot, pivot]
            values[row] -= factor * values[pivot]
            for column in range(np.uint64(row), np.uint64(count)):
                upper[row, column] -= factor * upper[pivot, column]
    for row in range(count - 1, -1, -1):
        for column in range(row + 1, count):
            values[row] -= upper[row, column] * values[column]
        values[row] /= upper[row, row]
    return values
