import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, csr_matrix
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.preprocessing import normalize

from sketchcore.tensor import LINEAR, Gaussian, Polynomial, face_splitting_product, feature_map, size_for

VECTORS = normalize(np.random.default_rng(0).standard_normal((5, 6)))
MAPS = {
    "lifted": feature_map(Polynomial(3, 0.5, 2), 6),
    "series": feature_map(Polynomial(3, 0.5, 2), 6, radius=1),
    "gaussian series": feature_map(Gaussian(0.5), 6, radius=1),
    "fourier": feature_map(Gaussian(0.5), 6),
}


@pytest.mark.parametrize("name", MAPS)
def test_sparse_and_float32_input_give_the_same_features_and_scores(name):
    features = MAPS[name]
    expected = features.transform(VECTORS)
    for single in (VECTORS.astype(np.float32), csr_array(VECTORS, dtype=np.float32)):
        assert features.transform(single).dtype == np.float32
        assert_allclose(features.transform(single), expected, atol=1e-5)
        estimates, std_errors = features.score([VECTORS[0]], [single[1:]])
        assert_allclose(estimates, expected[1:] @ expected[0], atol=1e-4)
        assert_allclose(std_errors, features.score([VECTORS[0]], [VECTORS[1:]]).std_errors, atol=1e-5)
    assert features.score([VECTORS[0]], [VECTORS[:0]]).estimates.shape == (0,)


@pytest.mark.parametrize("form", [csr_array, csr_matrix])
def test_a_row_of_a_sparse_matrix_can_be_the_query(form):
    features, sparse = MAPS["series"], form(VECTORS)
    for method in (features.score, features.exact):
        assert_allclose(method([sparse[0]], [sparse]), method([VECTORS[0]], [VECTORS]))


def test_exact_kernels_match_scikit_learn():
    query = [VECTORS[0]]
    assert_allclose(MAPS["series"].exact(query, [VECTORS]), polynomial_kernel(VECTORS, None, 3, 0.5, 2)[0])
    assert_allclose(MAPS["fourier"].exact(query, [VECTORS]), rbf_kernel(VECTORS, gamma=0.5)[0])


def test_a_pair_stands_for_its_tensor_product():
    left, right = 2 * VECTORS, VECTORS[:, :4]
    exact = feature_map(Gaussian(0.3), (6, 4)).exact([left[0], right[0]], [left, right])
    assert_allclose(exact, rbf_kernel(face_splitting_product(left, right), gamma=0.3)[0])


def test_constant_and_linear_terms_are_exact():
    assert_allclose(MAPS["series"].transform(VECTORS)[:, :7], np.hstack([np.full((5, 1), 8**0.5), 6**0.5 * VECTORS]))
    assert_allclose(MAPS["gaussian series"].transform(VECTORS)[:, 1:7], np.exp(-0.5) * VECTORS)
    estimates, std_errors = feature_map(Polynomial(1), 6, radius=1).score([VECTORS[0]], [VECTORS])
    assert_allclose(estimates, 1 + VECTORS @ VECTORS[0])
    assert not std_errors.any()


def test_shares_fill_the_size_and_follow_each_terms_weight():
    short, long = (
        [term.sketch.size for term in feature_map(Polynomial(3), 6, radius=radius).terms[2:]] for radius in (0.3, 5)
    )
    assert sum(short) == sum(long) == 2048 - 7
    assert short[0] > 10 * short[1]
    assert long[1] > 5 * long[0]


@pytest.mark.parametrize("kernel", [Polynomial(gamma=0), Polynomial(gamma=0, coef0=0), Gaussian(0)])
def test_gamma_zero_gives_a_constant_kernel(kernel):
    features = feature_map(kernel, 6, radius=1)
    assert_allclose(features.score([VECTORS[0]], [VECTORS]).estimates, features.exact([VECTORS[0]], [VECTORS]))


@pytest.mark.parametrize(
    ("kernel", "widths", "settings", "chosen"),
    [
        (Polynomial(3), 128, {}, "complex"),
        (Polynomial(4), 128, {}, "recursive"),
        (Polynomial(2), 128, {"sparse": True}, "count"),
        (Polynomial(2), 5000, {}, "count"),
        (LINEAR, (128, 64), {}, "complex"),
        (Gaussian(0.5), 128, {"radius": 1}, "complex"),
        (Gaussian(0.5), 5000, {"radius": 1, "sparse": True}, "count"),
        (Gaussian(0.5), 1500, {"radius": 1}, "fourier"),
        (Gaussian(0.5), 128, {"radius": 2}, "fourier"),
        (Gaussian(0.5), 128, {}, "fourier"),
    ],
)
def test_auto_names_a_method_that_builds_the_same_map(kernel, widths, settings, chosen):
    features = feature_map(kernel, widths, **settings)
    assert features.method == chosen
    assert features == feature_map(kernel, widths, method=chosen, **settings)
    assert features != feature_map(kernel, widths, seed=1, **settings)


def test_another_process_gets_the_same_features_without_scikit_learn():
    script = (
        "import sys; from sketchcore.tensor import Polynomial, feature_map; "
        "print(*feature_map(Polynomial(), 2, size=8).transform([[3, 4]])[0]); "
        "assert not {'sklearn', 'scipy.sparse'} & set(sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert list(map(float, printed.split())) == feature_map(Polynomial(), 2, size=8).transform([[3, 4]])[0].tolist()


REFUSALS = [
    (lambda: Polynomial(coef0=-1), "coef0 must be"),
    (lambda: Polynomial(degree=2.5), "degree must be"),
    (lambda: Polynomial(degree=33), "from 1 to 32"),
    (lambda: Gaussian(float("nan")), "gamma must be"),
    (lambda: feature_map(LINEAR, 0), "width must be"),
    (lambda: feature_map(LINEAR, (2, 2, 2)), "vectors in an item"),
    (lambda: feature_map(LINEAR, 6, size=10**12), "size must be"),
    (lambda: feature_map(LINEAR, 6, seed=0.5), "seed must be"),
    (lambda: feature_map(LINEAR, 6, method="fast"), "one of auto, count"),
    (lambda: feature_map(LINEAR, 6, method="fourier"), "Gaussian kernel only"),
    (lambda: feature_map(LINEAR, 10**6, method="gaussian"), "the limit is"),
    (lambda: feature_map(Gaussian(), (1000, 1000)), "the limit is"),
    (lambda: feature_map(LINEAR, 6, max_bytes=100), "the limit is 100"),
    (lambda: feature_map(Gaussian(1e300), 6, method="complex"), "gamma is too large"),
    (lambda: feature_map(Gaussian(), 6, method="complex", size=4), "size of at least"),
    (lambda: feature_map(Polynomial(8, coef0=1e300), 6, radius=1), "overflows"),
    (lambda: feature_map(LINEAR, 6, size=2**24).transform(np.ones((200, 6))), "at most 128 rows"),
    (lambda: feature_map(LINEAR, (6, 6)).transform(VECTORS, VECTORS[1:]), "same number of vectors"),
    (lambda: feature_map(LINEAR, (6, 6)).transform(VECTORS), "width 6 and 6, but got 6"),
    (lambda: MAPS["series"].transform(VECTORS[0]), "shape"),
    (lambda: MAPS["series"].transform([[1, 2], [3]]), "differ in length"),
    (lambda: MAPS["series"].transform([["a"] * 6]), "real numbers"),
    (lambda: MAPS["series"].transform(VECTORS * np.inf), "finite"),
    (lambda: MAPS["series"].transform(csr_array(VECTORS * np.nan)), "finite"),
    (lambda: MAPS["series"].transform(np.float32(1e20 * VECTORS)), "overflows float32"),
    (lambda: MAPS["series"].score([[1, 2]], [VECTORS]), "width 6, but got 2"),
    (lambda: MAPS["series"].score([1e60 * VECTORS[0]], [1e60 * VECTORS]), "overflows"),
    (lambda: MAPS["series"].exact([1e60 * VECTORS[0]], [1e60 * VECTORS]), "overflows"),
    (lambda: MAPS["gaussian series"].transform(3 * VECTORS), "too long"),
    (lambda: face_splitting_product(*[np.ones((1, 1000))] * 4), "the limit is"),
    (lambda: size_for(0, 0.1), "epsilon"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("attempt", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_bad_input_is_refused_clearly_and_cheaply(attempt, message):
    # Loading compiled code takes memory of its own.
    for dtype in (np.float32, np.float64):
        MAPS["series"].transform(VECTORS.astype(dtype))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            attempt()
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()
