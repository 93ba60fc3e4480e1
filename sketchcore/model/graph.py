"""Link each document to its nearest neighbours, judged by shared words and by topic together."""

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats, Ints
from sketchcore.compiled import kernel

_BLOCK_ROWS = 256
# Lighter entries hardly move a cosine, yet they belong to the common words whose postings take most of the time.
_LEAST_WEIGHT = 0.04


@kernel
def _add_overlaps(
    starts: Ints,
    terms: Ints,
    weights: Floats,
    posting_starts: Ints,
    posted: Ints,
    posted_weights: Floats,
    scores: Floats,
) -> None:
    for row in range(len(scores)):
        score = scores[row]
        for entry in range(starts[row], starts[row + 1]):
            term, weight = terms[entry], weights[entry]
            for posting in range(posting_starts[term], posting_starts[term + 1]):
                score[posted[posting]] += weight * posted_weights[posting]


@kernel
def _keep_best(scores: Floats, nearest: Ints, best: Floats) -> None:
    """Insert each row's highest scores into `best`, which starts at minus infinity, and their columns into `nearest`."""
    last = nearest.shape[1] - 1
    for row in range(len(scores)):
        bar = best[row, last]
        for column in range(scores.shape[1]):
            score = scores[row, column]
            if score > bar:
                place = last
                while place > 0 and best[row, place - 1] < score:
                    best[row, place], nearest[row, place] = best[row, place - 1], nearest[row, place - 1]
                    place -= 1
                best[row, place], nearest[row, place] = score, column
                bar = best[row, last]


def nearest_neighbours(x: csr_array, topics: Floats, count: int) -> tuple[Ints, Floats]:
    """For each row, the `count` rows with the highest `x @ x.T + topics @ topics.T`, best first, and those scores."""
    heavy = x.copy()
    heavy.data[heavy.data < _LEAST_WEIGHT] = 0
    heavy.eliminate_zeros()
    postings = heavy.T.tocsr()
    nearest = np.zeros((len(topics), count), np.int32)
    best = np.full(nearest.shape, -np.inf, np.float32)
    for start in range(0, len(topics), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        scores = topics[block] @ topics.T
        _add_overlaps(
            heavy.indptr[start:], heavy.indices, heavy.data, postings.indptr, postings.indices, postings.data, scores
        )
        _keep_best(scores, nearest[block], best[block])
    return nearest, best


def neighbour_graph(x: csr_array, topics: Floats, count: int) -> csr_array:
    """A symmetric matrix with a link from each row to its `count` nearest, itself among them."""
    nearest, _ = nearest_neighbours(x, topics, count)
    starts = np.arange(0, nearest.size + 1, count, dtype=np.int32)
    links = csr_array((np.ones(nearest.size, np.float32), nearest.ravel(), starts), (len(topics), len(topics)))
    return links + links.T
