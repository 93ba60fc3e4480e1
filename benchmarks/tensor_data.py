"""The vectors and the measure of error that the tensor benchmarks share. Every vector has unit length."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks import corpora

SIZE = 2048
SAMPLE = 48


def non_negative(count=SAMPLE, width=128):
    """Uniform entries, so that cosines are near 0.75."""
    return normalize(np.random.default_rng(0).random((count, width)))


def signed(count=SAMPLE, width=128):
    """Normal entries, so that cosines are near 0."""
    return normalize(np.random.default_rng(0).standard_normal((count, width)))


def tfidf():
    return TfidfVectorizer(min_df=2).fit_transform(corpora.texts(corpora.read("20ng", "test")))


def tfidf_sample():
    """Some posts, without the columns that none of them uses: those change no error, and slow scikit-learn down."""
    rows = tfidf()
    rows = rows[np.random.default_rng(0).choice(rows.shape[0], SAMPLE, replace=False)]
    return rows[:, np.unique(rows.indices)]


def squared_error(features_for_seed, exact, seeds):
    """The mean squared error of the kernel's estimates, over seeds and over all pairs of distinct vectors."""
    pairs = np.triu_indices(len(exact), 1)
    errors = []
    for seed in range(seeds):
        features = features_for_seed(seed)
        errors.append(np.mean((features @ features.T - exact)[pairs] ** 2))
    return np.mean(errors)


def table(headings, rows):
    """Print a Markdown table, a row as soon as it is measured."""
    print("\n| " + " | ".join(map(str, headings)) + " |\n|" + "---|" * len(headings))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
