"""Codes to search: random ones, and real ones, which are clustered."""

import numpy as np

from benchmarks import corpora
from sketchcore import TextHasher

_TEXTS_AT_ONCE = 250_000


def random_codes(count, bits=128):
    return np.random.default_rng(0).integers(0, 256, (count, bits // 8), np.uint8)


def real_codes(count):
    """The default 128-bit codes of `dictionaries`, then of random pairs of its texts joined; shuffled."""
    rng, texts = np.random.default_rng(0), corpora.texts(corpora.read("dictionaries"))
    hasher = TextHasher().fit(texts)
    parts = [hasher.transform(texts[:count])]
    for made in range(len(texts), count, _TEXTS_AT_ONCE):
        pairs = rng.integers(0, len(texts), (min(_TEXTS_AT_ONCE, count - made), 2)).tolist()
        parts.append(hasher.transform([f"{texts[first]} {texts[second]}" for first, second in pairs]))
    return np.concatenate(parts)[rng.permutation(count)]
