"""Accuracy of the sketched kernel classifier beside the exact one, on the reflected vectors of 20 Newsgroups."""

from functools import partial

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from benchmarks import corpora
from benchmarks.tensor_data import table
from benchmarks.timing import best_times
from sketchcore import TextHasher
from sketchcore.tensor import KernelClassifier, Polynomial, feature_map

KERNELS = {
    "(⟨x,y⟩+1)^2": {"kernel": "polynomial", "degree": 2, "gamma": 1, "coef0": 1},
    "⟨x,y⟩^3": {"kernel": "polynomial", "degree": 3, "gamma": 1, "coef0": 0},
    "(⟨x,y⟩+1)^8": {"kernel": "polynomial", "degree": 8, "gamma": 1, "coef0": 1},
    "Gaussian, γ=0.5": {"kernel": "gaussian", "gamma": 0.5},
    "Gaussian, γ=2": {"kernel": "gaussian", "gamma": 2},
}


def exact_classifier(settings, x, y):
    classes = np.unique(y)
    members = y[:, None] == classes
    averaging = (members / members.sum(axis=0)).astype(np.float32)
    metric = "rbf" if settings["kernel"] == "gaussian" else "poly"
    return lambda rows: classes[
        (pairwise_kernels(rows, x, metric, filter_params=True, **settings) @ averaging).argmax(1)
    ]


def accuracies(settings, x, y, queries, wanted):
    exact = 100 * np.mean(exact_classifier(settings, x, y)(queries) == wanted)
    sketched = [KernelClassifier(**settings, radius=1, random_state=seed).fit(x, y) for seed in range(5)]
    scores = [100 * classifier.score(queries, wanted) for classifier in sketched]
    return f"{exact:.1f}", f"{min(scores):.1f} to {max(scores):.1f}"


def timings(x, y, queries):
    settings, features = KERNELS["(⟨x,y⟩+1)^2"], feature_map(Polynomial(), x.shape[1], radius=1)
    jobs = {
        "Score one vector against 1,000": [
            partial(work, [queries[0]], [x[:1000]]) for work in (features.exact, features.score)
        ]
    }
    for step in (20, 1):
        known = x[::step].copy(), y[::step]
        predictors = exact_classifier(settings, *known), KernelClassifier(**settings, radius=1).fit(*known).predict
        jobs[f"Classify 1,000 vectors by {len(known[0]):,}"] = [partial(each, queries[:1000]) for each in predictors]
    for name, rivals in jobs.items():
        yield name, *(f"{1000 * seconds:.1f}" for seconds in best_times(dict(enumerate(rivals))).values())


if __name__ == "__main__":
    splits = [corpora.read("20ng", split) for split in ("train", "test")]
    hasher = TextHasher(method="reflective").fit(corpora.texts(splits[0]))
    x, queries = (hasher.vectors(corpora.texts(rows)) for rows in splits)
    y, wanted = (np.array([row["label"] for row in rows]) for rows in splits)
    table(
        ["Kernel", "Exact, % right", "Sketched, 5 seeds"],
        ([name, *accuracies(settings, x, y, queries, wanted)] for name, settings in KERNELS.items()),
    )
    table(["Job, with (⟨x,y⟩+1)^2", "Exact, ms", "Sketched, ms"], timings(x, y, queries))
