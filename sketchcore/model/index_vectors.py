"""Random indexing: a term's index vector has a few entries of ±1, placed by the term's hash and the seed."""

import numpy as np

from sketchcore.arrays import Floats, Hashes
from sketchcore.compiled import inlined, kernel
from sketchcore.counter_hash import Stream, draw
from sketchcore.model.settings import ModelSettings


def index_key(seed: int) -> np.uint64:
    return Stream(seed).key


def index_vectors(term_hashes: Hashes, settings: ModelSettings) -> Floats:
    """One row of unit length for each term."""
    vectors = np.zeros((len(term_hashes), settings.bits), np.float32)
    _fill(vectors, term_hashes ^ index_key(settings.seed), settings.seed_entries)
    return vectors


@inlined
def add_index_vector(total: Floats, key: np.uint64, entries: int, length: np.float32) -> None:
    """Each entry falls in its own stretch of the vector, so no two can meet and cancel."""
    size = length / np.sqrt(np.float32(entries))
    first = np.uint32(0)  # 32-bit unsigned numbers divide fastest
    for entry in range(entries):
        last, bits = np.uint32(np.uint32((entry + 1) * len(total)) // np.uint32(entries)), draw(key, entry)
        sign = np.float32(2 * np.int32(bits & np.uint64(1)) - 1)
        total[first + np.uint32(bits >> np.uint64(32)) % np.uint32(last - first)] += sign * size
        first = last


@kernel
def _fill(vectors: Floats, keys: Hashes, entries: int) -> None:
    for term in range(len(keys)):
        add_index_vector(vectors[term], keys[term], entries, np.float32(1))
