"""Squared error of `RBFSketch` over that of scikit-learn's `RBFSampler`: unit vectors, 2,048 components, 100 seeds."""

from sklearn.kernel_approximation import RBFSampler
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.tensor_data import SIZE, non_negative, signed, squared_error, table
from sketchcore.tensor import RBFSketch


def error(estimator, x, gamma, **settings):
    def features(seed):
        return estimator(gamma=gamma, n_components=SIZE, random_state=seed, **settings).fit_transform(x)

    return squared_error(features, rbf_kernel(x, gamma=gamma), 100)


def compare(x, gamma):
    theirs = error(RBFSampler, x, gamma)
    return [f"{error(RBFSketch, x, gamma, method=method) / theirs:.2g}" for method in ("auto", "complex", "fourier")]


if __name__ == "__main__":
    inputs = {"signed": signed(), "non-negative": non_negative()}
    table(
        ["γ", *(f"{name}: {method}" for name in inputs for method in ("auto", "series", "Fourier"))],
        (
            [gamma, *(cell for x in inputs.values() for cell in compare(x, gamma))]
            for gamma in (0.1, 0.5, 0.75, 1, 2, 5)
        ),
    )
