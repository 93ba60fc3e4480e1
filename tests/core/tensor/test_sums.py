import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from sketchcore.tensor import Gaussian, KernelSums, compare_means, feature_map

FEATURES = feature_map(Gaussian(0.5), 8, radius=1)
LABELS = ["a", "b", 3] * 30
VECTORS = normalize(np.random.default_rng(0).standard_normal((90, 8)) + 3 * np.tile(np.eye(3, 8), (30, 1)))
WEIGHTS = np.random.default_rng(1).standard_normal(90)


def filled(rows=slice(None), weights=WEIGHTS):
    sums = KernelSums(FEATURES)
    sums.add(VECTORS[rows], LABELS[rows], weights[rows])
    return sums


def test_scores_are_signed_sums_of_kernel_estimates():
    sums, features = filled(), FEATURES.transform(VECTORS)
    members = np.tile(np.eye(3), (30, 1)) * WEIGHTS[:, None]
    assert sums.labels == ["a", "b", 3]
    assert_allclose(sums.scores(VECTORS, average=False), features @ features.T @ members)
    assert_allclose(sums.scores(VECTORS), rbf_kernel(VECTORS, gamma=0.5) @ members / abs(members).sum(0), atol=0.01)


def test_removing_undoes_adding_and_frees_the_label():
    sums = filled()
    sums.remove(VECTORS[2:], LABELS[2:], WEIGHTS[2:])
    assert sums.labels == ["a", "b"]
    assert sums.nbytes == 2 * 8 * FEATURES.size
    assert_allclose(sums.scores(VECTORS), filled(slice(2)).scores(VECTORS))


def test_empty_sums_score_against_no_labels():
    sums = filled(slice(0))
    assert sums.scores(VECTORS).shape == (90, 0)
    with pytest.raises(ValueError, match="No vector has the label 'a'"):
        sums.mean("a")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda sums: sums.remove(VECTORS[:2], ["a", "z"]), "more from the label 'z'"),
        (lambda sums: sums.add(np.vstack([VECTORS[1:], 9 * VECTORS[:1]]), LABELS), "too long"),
        (lambda sums: sums.add(VECTORS, LABELS[1:]), "one label and one finite weight"),
        (lambda sums: sums.add(VECTORS[:1], ["a"], [np.nan]), "one label and one finite weight"),
        (lambda sums: sums.add(VECTORS, LABELS, [1e308] * 90), "overflows"),
        (lambda sums: sums.add(VECTORS, range(90)), "fewer labels"),
    ],
)
def test_a_failed_call_changes_nothing(attempt, message):
    sums = filled()
    sums.max_bytes = 2 * sums.nbytes
    with pytest.raises(ValueError, match=message):
        attempt(sums)
    assert np.array_equal(sums.scores(VECTORS), filled().scores(VECTORS))


def test_comparison_estimates_the_exact_kernel_means():
    sums, a, b = filled(weights=np.ones(90)), VECTORS[::3], VECTORS[1::3]
    aa, bb, ab = (rbf_kernel(*sets, gamma=0.5).mean() for sets in [(a, a), (b, b), (a, b)])
    expected = (ab / np.sqrt(aa * bb), np.sqrt(aa + bb - 2 * ab))
    assert compare_means(sums.mean("a"), sums.mean("b")) == pytest.approx(expected, abs=0.02)
    assert compare_means(sums.mean("a"), sums.mean("a")) == pytest.approx((1, 0))
    assert compare_means(np.zeros(4), np.ones(4)) == (0, 2)
