"""Link each document to its nearest neighbours, judged by shared words and by topic together."""

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import kernel

_TOPIC_WEIGHT = np.float32(0.5)
# Lighter entries hardly move a cosine, yet they belong to the common words whose postings take most of the time.
_LEAST_WEIGHT = 0.04
_BLOCK_ROWS = 128


def neighbour_graph(x: csr_array, objects: Floats, neighbours: int) -> csr_array:
    """A symmetric matrix of links: 1 where one document is among the other's nearest, 2 where both are.

    Nearness is the cosine of two rows of `x` plus half that of their `objects`, so a document is its own nearest.
    Every pair is compared, a block of rows at a time: time is quadratic and memory linear.
    """
    heavy = x.copy()
    heavy.data[heavy.data < _LEAST_WEIGHT] = 0
    heavy.eliminate_zeros()
    postings = heavy.T.tocsr()
    count = len(objects)
    nearest = np.zeros((count, neighbours), x.indices.dtype)
    for start in range(0, count, _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        scores = (_TOPIC_WEIGHT * objects[block]) @ objects.T
        _add_overlaps(
            heavy.indptr[start:], heavy.indices, heavy.data, postings.indptr, postings.indices, postings.data, scores
        )
        _keep_best(scores, nearest[block])
    starts = np.arange(0, nearest.size + 1, neighbours, dtype=nearest.dtype)
    links = csr_array((np.ones(nearest.size, np.float32), nearest.ravel(), starts), (count, count))
    return links + links.T


@kernel
def _add_overlaps(
    starts: Ints,
    terms: Ints,
    weights: Floats,
    posting_starts: Ints,
    posted_rows: Ints,
    posted_weights: Floats,
    scores: Floats,
) -> None:
    for row in range(len(scores)):
        for entry in range(starts[row], starts[row + 1]):
            term, weight = terms[entry], weights[entry]
            for posting in range(np.uint64(posting_starts[term]), np.uint64(posting_starts[term + 1])):
                scores[row, np.uint64(posted_rows[posting])] += weight * posted_weights[posting]


@kernel
def _keep_best(scores: Floats, nearest: Ints) -> None:
    """Fill each row of `nearest` with the columns of that row's highest scores. Of equals, the earliest wins."""
    best, last = np.empty(nearest.shape[1], np.float32), nearest.shape[1] - 1
    for row in range(len(scores)):
        best[:] = bar = np.float32(-np.inf)
        for column in range(scores.shape[1]):
            score = scores[row, column]
            if score > bar:
                place = last
                while place > 0 and best[place - 1] < score:
                    best[place], nearest[row, place] = best[place - 1], nearest[row, place - 1]
                    place -= 1
                best[place], nearest[row, place] = score, column
                bar = best[last]
