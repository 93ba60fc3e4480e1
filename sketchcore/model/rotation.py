"""Turn the space so that few documents lie near a threshold: iterative quantisation (Gong and Lazebnik, 2011)."""

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.counter_hash import Stream

_ROUNDS = 20


def quantising_rotation(objects: Floats, bits: int, stream: Stream) -> Floats:
    """A (width, bits) matrix that takes the centred `objects` close to corners of the cube.

    `bits` is at least `width`, and the rows are orthonormal, so every length and cosine is kept.
    """
    rotation = _nearest_rotation(stream.normal(objects.shape[1] * bits).reshape(-1, bits))
    for _ in range(_ROUNDS):
        rotation = _nearest_rotation(objects.T @ np.sign(objects @ rotation))
    return rotation


def _nearest_rotation(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix.astype(np.float64), full_matrices=False)
    rotation: Floats = (left @ right).astype(np.float32)
    return rotation
