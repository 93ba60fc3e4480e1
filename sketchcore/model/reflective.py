"""The `reflective` method: learn feature vectors under which documents of one topic get nearby codes.

The paper reflects between documents ("objects") and terms ("features"). Left alone, that drifts toward one direction
for all. Here the dimensions are kept apart as it goes, and documents are also reflected onto their neighbours:

1. Find rough topics, by reflecting a random start between documents and terms.
2. Link each document to its nearest, by words and rough topics.
3. Let documents settle: in turn they move toward their neighbours and toward their terms.
4. Fit feature vectors whose sums put each document where it settled, so that any new text can be placed.
5. Rotate, so that thresholds fall between clusters rather than through them.

Only a bounded sample is linked. One pass over all documents then reaches the rest of the vocabulary.
"""

from math import isqrt

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats, Ints
from sketchcore.counter_hash import Stream
from sketchcore.model.graph import Neighbours, nearest_neighbours
from sketchcore.model.linear import TINY, centred, product, transposed_product, whitened
from sketchcore.model.projection import centre, make_unit
from sketchcore.model.rotation import quantising_rotation
from sketchcore.model.term_fit import mean_features, reflected, ridge_features

_SAMPLE = 1 << 15
_ROTATION_SAMPLE = 1 << 13
# Topics span fewer dimensions than a code has bits: further ones hold more noise than meaning, and spare bits measure
# the rest more finely. Small corpora support fewer dimensions still, and have smaller neighbourhoods.
_FEW_DIMENSIONS, _MANY_DIMENSIONS = 32, 64
_FEW_NEIGHBOURS, _MANY_NEIGHBOURS = 3, 15
# A text repeated many times passes for a topic and takes a dimension. Past this share, copies are left out.
_TOLERATED_COPIES = 0.03

_TOPIC_REFLECTIONS = 4
_SETTLING_ROUNDS, _HOPS_PER_ROUND = 4, 2
_SETTLING_FOCUS, _FEATURE_FOCUS = 5, 1.5
_RIDGE_SHARE = 0.55


def reflective_features(x: csr_array, bits: int, seed: int) -> Floats:
    """Learn float32 feature vectors of shape (terms, bits) from `x`, whose float32 rows are unit TF-IDF or empty."""
    stream = Stream(seed)
    rows = np.flatnonzero(np.diff(x.indptr))
    if not len(rows):
        return np.zeros((x.shape[1], bits), np.float32)
    rows = rows[stream.child(0).permutation(len(rows))]
    linked = rows[:_SAMPLE]
    sample = x[linked]
    objects, neighbours = _survey(sample, bits, stream.child(1))
    copies = neighbours.are_copies()
    if copies.mean() > _TOLERATED_COPIES and np.count_nonzero(~copies) > _FEW_DIMENSIONS:
        linked, sample = linked[~copies], sample[~copies]
        objects, neighbours = _survey(sample, bits, stream.child(1))
    objects = _settled(sample, objects, neighbours.graph())
    features = _fitted_features(x, sample, objects, others=np.setdiff1d(rows, linked))
    placed = centred(make_unit(product(sample[:_ROTATION_SAMPLE], features)))
    return features @ quantising_rotation(placed, bits, stream.child(2))


def _survey(x: csr_array, bits: int, stream: Stream) -> tuple[Floats, Neighbours]:
    """Each document's rough topics, and its nearest neighbours."""
    root = isqrt(x.shape[0])
    dimensions = min(bits, max(_FEW_DIMENSIONS, min(root // 8 * 8, _MANY_DIMENSIONS)))
    count = min(x.shape[0], max(_FEW_NEIGHBOURS, min(root // 3, _MANY_NEIGHBOURS)))
    objects = _rough_topics(x, dimensions, stream)
    return objects, nearest_neighbours(x, objects, count)


def _rough_topics(x: csr_array, dimensions: int, stream: Stream) -> Floats:
    """Subspace iteration, as in latent semantic analysis, and one reflection through the terms' means."""
    objects: Floats = stream.signs(x.shape[0] * dimensions).reshape(-1, dimensions).astype(np.float32)
    for _ in range(_TOPIC_REFLECTIONS):
        objects = product(x, transposed_product(x, whitened(objects, power=1, floor=1e-6)))
        objects -= objects.mean(axis=0)
    return reflected(x, make_unit(whitened(objects, power=0.5, floor=1e-6)), focus=0)


def _settled(x: csr_array, objects: Floats, graph: csr_array) -> Floats:
    for _ in range(_SETTLING_ROUNDS):
        for _ in range(_HOPS_PER_ROUND):
            objects = make_unit(product(graph, objects))
        # Averaging favours the broadest topics, which would swallow the rest if nothing pushed back.
        objects = make_unit(whitened(reflected(x, objects, _SETTLING_FOCUS), power=0.7, floor=0.05))
    return reflected(x, objects, _SETTLING_FOCUS)


def _fitted_features(x: csr_array, sample: csr_array, objects: Floats, others: Ints) -> Floats:
    """Blend the terms' means, which suit long texts, with a ridge fit, which suits short ones."""

    def scaled(part: Floats, share: float) -> Floats:
        part *= share / (np.linalg.norm(product(sample, part)) + TINY)
        return part

    sums = transposed_product(sample, objects)
    ridge = scaled(ridge_features(sample, objects), _RIDGE_SHARE)
    features = ridge + scaled(mean_features(sample, sums, _FEATURE_FOCUS), 1 - _RIDGE_SHARE)
    if not len(others):
        return features
    mean = make_unit(product(sample, features)).mean(axis=0)
    for start in range(0, len(others), _SAMPLE):
        block = x[others[start : start + _SAMPLE]]
        transposed_product(block, centre(make_unit(product(block, features)), mean), onto=sums)
    return ridge + scaled(mean_features(x, sums, _FEATURE_FOCUS), 1 - _RIDGE_SHARE)
