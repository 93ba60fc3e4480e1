"""Link each document to its nearest neighbours, judged by shared words and by topic together."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Bools, Floats, Ints
from sketchcore.compiled import kernel

_TOPIC_WEIGHT = np.float32(0.5)
# A long text's lighter terms hardly move a cosine, yet they are the common words whose postings take most of the time.
_TERMS_PER_DOCUMENT = 64
_COPY_NEARNESS = 0.8
_BLOCK_ROWS = 128


class Neighbours(NamedTuple):
    """Row `i` lists the documents nearest to document `i`, best first, and how near they are, up to 1."""

    rows: Ints
    nearness: Floats

    def are_copies(self) -> Bools:
        """Whether each document is all but equal to two earlier ones. A lone pair does no harm."""
        earlier = self.rows < np.arange(len(self.rows))[:, None]
        return np.asarray((earlier & (self.nearness >= _COPY_NEARNESS)).sum(axis=1) >= 2)

    def graph(self) -> csr_array:
        """A symmetric matrix of links, each the weaker the more neighbours its two ends share.

        A tight clique, such as one thread of replies, would otherwise listen only to itself.
        """
        count, width = self.rows.shape
        shared = [(self.rows[column, :, None] == self.rows[:, None, :]).sum(axis=(1, 2)) for column in self.rows.T]
        weights = 1 / (1 + np.stack(shared, axis=1, dtype=np.float32))
        starts = np.arange(0, self.rows.size + 1, width, dtype=self.rows.dtype)
        links = csr_array((weights.ravel(), self.rows.ravel(), starts), (count, count))
        return links + links.T


def nearest_neighbours(x: csr_array, objects: Floats, count: int) -> Neighbours:
    """Each document's `count` nearest, itself included, by the cosines of its row of `x` and of its object.

    Every pair is compared, a block of rows at a time: time is quadratic and memory linear.
    """
    heavy = _heaviest_terms(x)
    postings = heavy.T.tocsr()
    rows = np.zeros((len(objects), count), x.indices.dtype)
    best = np.full(rows.shape, -np.inf, np.float32)
    for start in range(0, len(objects), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        scores = (_TOPIC_WEIGHT * objects[block]) @ objects.T
        _add_overlaps(
            heavy.indptr[start:], heavy.indices, heavy.data, postings.indptr, postings.indices, postings.data, scores
        )
        _keep_best(scores, rows[block], best[block])
    return Neighbours(rows, best / (1 + _TOPIC_WEIGHT))


def _heaviest_terms(x: csr_array) -> csr_array:
    """`x` with few terms in each row, at unit length again."""
    heavy = x.copy()
    for row in np.flatnonzero(np.diff(x.indptr) > _TERMS_PER_DOCUMENT):
        weights = heavy.data[x.indptr[row] : x.indptr[row + 1]]
        weights[np.argsort(weights, kind="stable")[:-_TERMS_PER_DOCUMENT]] = 0
        weights /= np.linalg.norm(weights)
    heavy.eliminate_zeros()
    return heavy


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
def _keep_best(scores: Floats, columns: Ints, best: Floats) -> None:
    """Insert each row's highest scores into `best`, in falling order. Of equal scores, the earliest column wins."""
    last = best.shape[1] - 1
    for row in range(len(scores)):
        bar = best[row, last]
        for column in range(scores.shape[1]):
            score = scores[row, column]
            if score > bar:
                place = last
                while place > 0 and best[row, place - 1] < score:
                    best[row, place], columns[row, place] = best[row, place - 1], columns[row, place - 1]
                    place -= 1
                best[row, place], columns[row, place] = score, column
                bar = best[row, last]
