"""How much each of a query's neighbours counts when they vote on its label."""

import numpy as np

from sketchcore.arrays import Floats, Ints, borrowed_zeros
from sketchcore.compiled import kernel
from sketchcore.search.query import Query
from sketchcore.search.rescoring import likenesses
from sketchcore.search.searcher import Searcher

VOTERS = 100
_LEXICAL_SHARE, _RIDGE = 0.7, 0.5


def vote_weights(searcher: Searcher, query: Query, voters: Ints) -> Floats:
    """Kernel ridge regression of the query on its neighbours, so that ten near-copies do not count ten times."""
    (offsets, terms, weights, _), _, directions = searcher.encoded(voters)
    zeros = borrowed_zeros(len(searcher.frequencies))
    among = _blended(*_likenesses_among(offsets, terms, weights, *directions, zeros))
    lexical, topical, _ = searcher.likenesses(query, voters)
    return _solve(among + _RIDGE * np.eye(len(voters)), _blended(lexical, topical))


def _blended(lexical: Floats, topical: Floats) -> Floats:
    words, topic = np.clip((lexical, topical), 0, 1, dtype=np.float64)
    blended: Floats = _LEXICAL_SHARE * words + (1 - _LEXICAL_SHARE) * (topic * topic * topic)
    return blended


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
