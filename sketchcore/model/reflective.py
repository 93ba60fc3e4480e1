"""The `reflective` method: learn feature vectors under which documents of one topic get nearby codes."""

import numpy as np
from scipy.sparse import csr_array

from sketchcore.arrays import Floats
from sketchcore.counter_hash import Stream
from sketchcore.model.graph import neighbour_graph
from sketchcore.model.linear import centred, product, unit, whitening
from sketchcore.model.rotation import quantising_rotation
from sketchcore.model.term_fit import fitted_features, mean_features

_SAMPLE = 20_000
_WIDTH = 128


def reflective_features(x: csr_array, bits: int, seed: int) -> Floats:
    """Learn float32 feature vectors of shape (terms, bits) from `x`, whose rows are unit TF-IDF vectors or empty."""
    stream = Stream(seed)
    x = csr_array(x)
    x = x[np.diff(x.indptr) > 0]
    if x.shape[0] == 0:
        return np.zeros((x.shape[1], bits), np.float32)
    sample = x[stream.child(0).permutation(x.shape[0])[:_SAMPLE]]
    postings = sample.T.tocsr()
    objects = _topics(sample, postings, min(bits, _WIDTH), stream.child(1))
    graph = neighbour_graph(sample, objects * np.float32(0.3**0.5), min(20, 1 + len(objects) // 10))
    for _ in range(6):
        objects = centred(unit(product(graph, objects)))
    objects = unit(objects @ whitening(objects, 0.5, 0.03))
    features = fitted_features(sample, postings, objects)
    objects = centred(unit(product(sample, features)))
    if x.shape[0] > _SAMPLE:
        features = fitted_features(x, x.T.tocsr(), centred(unit(product(x, features))))
    return features @ quantising_rotation(objects, bits, stream.child(2))


def _topics(x: csr_array, postings: csr_array, width: int, stream: Stream) -> Floats:
    objects = stream.signs(x.shape[0] * width).reshape(-1, width).astype(np.float32)
    for _ in range(4):
        objects = product(x, product(postings, objects @ whitening(objects, 1, 1e-6)))
        objects = (objects - objects.mean(axis=0)) / np.float32(1000)
    objects = unit(objects @ whitening(objects, 0.5, 1e-6))
    return centred(objects + centred(unit(product(x, mean_features(postings, objects)))))
