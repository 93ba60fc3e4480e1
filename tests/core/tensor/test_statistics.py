"""What is promised over seeds: no bias, the stated variance, its fall with size, coverage, and the size function."""

import numpy as np
import pytest
from sklearn.kernel_approximation import PolynomialCountSketch, RBFSampler
from sklearn.metrics.pairwise import rbf_kernel

from sketchcore.tensor import LINEAR, SKETCHES, Gaussian, Polynomial, RBFSketch, TensorSketch, feature_map, size_for
from sketchcore.tensor.moments import Moments


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def query_and_candidates(widths):
    """Candidates run from a copy of the query to an unrelated vector."""
    rng = np.random.default_rng(0)
    query = [unit(rng.standard_normal(width)) for width in widths]
    blur = np.array([0.05, 0.3, 0.6, 1, 2, 100])[:, None]
    return query, [unit(vector + blur * unit(rng.standard_normal((6, len(vector))))) for vector in query]


def errors_over_seeds(kernel, widths, seeds, **settings):
    """Errors of shape (seeds, candidates), and the standard error that is reported for each candidate."""
    query, candidates = query_and_candidates(widths)
    items = [np.vstack(each) for each in zip(query, candidates, strict=True)]
    maps = [feature_map(kernel, widths, seed=seed, **settings) for seed in range(seeds)]
    features = np.array([each.transform(*items) for each in maps])
    estimates = np.vecdot(features[:, 1:], features[:, :1])
    return estimates - maps[0].exact(query, candidates), maps[0].score(query, candidates).std_errors


CASES = {
    **{method: (Polynomial(2, coef0=0), (24,), {"method": method}) for method in SKETCHES},
    "odd size": (Polynomial(2, coef0=0), (24,), {"size": 33}),
    "degree 3": (Polynomial(3, 0.5, coef0=0), (24,), {}),
    "degree 6": (Polynomial(6, coef0=0), (24,), {}),
    "hashed leaves": (Polynomial(4, coef0=0), (300,), {}),
    "lifted": (Polynomial(2, 2, 0.5), (24,), {}),
    "series": (Polynomial(3), (24,), {"radius": 1}),
    "series, linear term sketched": (Polynomial(2), (300,), {"radius": 1}),
    "pooling": (LINEAR, (24, 9), {"method": "spectral"}),
    "polynomial of pairs": (Polynomial(2), (24, 9), {}),
    "gaussian series": (Gaussian(0.5), (24,), {"radius": 1}),
    "fourier": (Gaussian(2), (24,), {}),
    "fourier of pairs": (Gaussian(1), (5, 4), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_estimates_are_unbiased_and_two_standard_errors_cover_90_to_99_percent(case):
    kernel, widths, settings = CASES[case]
    errors, std_errors = errors_over_seeds(kernel, widths, 400, **{"size": 256} | settings)
    scaled = errors / std_errors
    assert np.abs(scaled.mean(axis=0)).max() < 4 / np.sqrt(len(scaled))
    assert 0.9 < np.sqrt(np.mean(scaled**2)) < 1.1
    assert 0.90 <= np.mean(np.abs(scaled) <= 2) <= 0.99


def test_a_lone_fourier_feature_is_unbiased():
    errors, std_errors = errors_over_seeds(Gaussian(0.2), (4,), 1000, size=1)
    assert np.abs(errors.mean(axis=0) / std_errors).max() < 4 / np.sqrt(1000)
    assert errors.std(axis=0) == pytest.approx(std_errors, rel=0.1)


@pytest.mark.parametrize("method", [*SKETCHES, "fourier"])
def test_error_falls_as_the_root_of_the_size(method):
    kernel = Gaussian(1) if method == "fourier" else Polynomial(3 if method == "recursive" else 2, coef0=0)
    small, large = (errors_over_seeds(kernel, (32,), 120, method=method, size=size)[0] for size in (64, 1024))
    assert np.sqrt(np.mean(small**2) / np.mean(large**2)) == pytest.approx(4, rel=0.25)


def test_recursion_keeps_a_high_degree_accurate():
    flat, recursive = (
        np.mean(errors_over_seeds(Polynomial(8, coef0=0), (24,), 60, method=method, size=512)[0] ** 2)
        for method in ("count", "auto")
    )
    assert recursive < 0.5 * flat


@pytest.mark.parametrize("method", SKETCHES)
def test_the_size_function_keeps_its_promise(method):
    epsilon, delta = 0.5, 0.2
    size, bound = size_for(epsilon, delta, degree=3, method=method)
    assert "Chebyshev" in bound
    # A flat vector against itself has the largest variance, and one with two entries suffers most from a collision.
    hard = unit(np.array([np.ones(32), np.arange(32) < 2]))
    features = np.array([SKETCHES[method]((32,) * 3, size, seed).transform(hard, hard, hard) for seed in range(150)])
    assert (np.abs(np.vecdot(features, features) - 1) > epsilon).mean(axis=0).max() <= delta


@pytest.mark.parametrize("method", SKETCHES)
@pytest.mark.parametrize("degree", [1, 2, 5])
def test_the_size_function_bounds_the_worst_variance(method, degree):
    size = size_for(0.3, 0.1, degree=degree, method=method).size
    worst = SKETCHES[method]((2**24,) * degree, size, seed=0).variance([Moments(1, 1, 1, 0)] * degree)
    assert 0.15 < worst / (0.3**2 * 0.1) <= 1 + 1e-9


def squared_error(estimator, x, exact, **settings):
    features = np.array([estimator(n_components=1024, random_state=s, **settings).fit_transform(x) for s in range(60)])
    return np.mean(np.triu(features @ features.mT - exact, 1) ** 2)


def test_error_is_below_that_of_polynomial_count_sketch_on_non_negative_vectors():
    x = unit(np.random.default_rng(0).random((16, 128)))
    ours, theirs = (squared_error(each, x, (x @ x.T) ** 2) for each in (TensorSketch, PolynomialCountSketch))
    assert ours < 0.8 * theirs


@pytest.mark.parametrize(("gamma", "most"), [(0.5, 0.5), (3, 1.1)])
def test_error_is_below_that_of_rbf_sampler(gamma, most):
    x = unit(np.random.default_rng(0).standard_normal((16, 32)))
    ours, theirs = (squared_error(each, x, rbf_kernel(x, gamma=gamma), gamma=gamma) for each in (RBFSketch, RBFSampler))
    assert ours < most * theirs
