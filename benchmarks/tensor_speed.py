"""Time `TensorSketch.transform` beside scikit-learn's `PolynomialCountSketch`, at 2,048 components on one thread."""

from functools import partial

import numpy as np
from scipy.sparse import issparse
from sklearn.kernel_approximation import PolynomialCountSketch

from benchmarks.tensor_data import SIZE, non_negative, table, tfidf
from benchmarks.timing import best_times
from sketchcore import TensorSketch


def in_batches(transform, x, batch):
    for start in range(0, x.shape[0], batch):
        transform(x[start : start + batch])


def made_dense(transform, x):
    return transform(x.toarray() if issparse(x) else x)


def compare(name, x, degree, batches, rounds, densify=False):
    """scikit-learn gets the best of several batch sizes, as its working arrays soon outgrow the cache."""
    settings = {"degree": degree, "n_components": SIZE, "random_state": 0}
    ours, theirs = TensorSketch(**settings).fit(x), PolynomialCountSketch(**settings).fit(x)
    transform = partial(made_dense, theirs.transform) if densify else theirs.transform
    contenders = {batch: partial(in_batches, transform, x, batch) for batch in batches}
    times = best_times(contenders | {"ours": partial(ours.transform, x)}, rounds)
    own = times.pop("ours")
    peer = min(times.values())
    rates = (f"{x.shape[0] / seconds:,.0f}" for seconds in (own, peer))
    return name, degree, ours.method_, *rates, f"{peer / own:.1f}x"


def measurements():
    for degree in (2, 3):
        for dtype in (np.float64, np.float32):
            x = non_negative(4096).astype(dtype)
            yield compare(f"4,096 x 128, {x.dtype}", x, degree, (64, 256, 4096), rounds=5)
    posts = tfidf()[:2048]
    for degree in (2, 3):
        yield compare("20ng TF-IDF, {:,} x {:,}".format(*posts.shape), posts, degree, [posts.shape[0]], rounds=1)
        yield compare("the same, made dense for scikit-learn", posts, degree, (512, 2048), rounds=1, densify=True)


if __name__ == "__main__":
    table(["Input", "Degree", "Method", "Rows/s", "scikit-learn", "Ratio"], measurements())
