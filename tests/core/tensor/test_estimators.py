import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.datasets import make_circles
from sklearn.kernel_approximation import PolynomialCountSketch
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from sketchcore import TensorSketch
from sketchcore.tensor import KernelClassifier, Polynomial, RBFSketch, feature_map

X, Y = make_circles(120, noise=0.05, factor=0.4, random_state=0)
ESTIMATORS = [TensorSketch(), TensorSketch(method="count", coef0=1), RBFSketch(), KernelClassifier(n_components=256)]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learn_checks_pass(estimator):
    # A failed check raises. Those that need pandas or another array library cannot run without it.
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 45


def test_takes_the_arguments_and_defaults_of_polynomial_count_sketch():
    assert TensorSketch().get_params() == PolynomialCountSketch().get_params() | {"method": "auto"}


def test_an_integer_random_state_is_the_feature_maps_seed():
    features = feature_map(Polynomial(coef0=0), 2, size=100, seed=7).transform(X)
    assert np.array_equal(TensorSketch(random_state=7).fit_transform(X), features)


def test_auto_sees_sparse_input_and_transform_takes_either_kind():
    sketch = TensorSketch(random_state=0).fit(csr_array(X))
    assert (sketch.method_, TensorSketch().fit(X).method_) == ("count", "complex")
    assert_allclose(sketch.transform(csr_array(X)), sketch.transform(X))


def test_negative_coef0_is_refused():
    with pytest.raises(ValueError, match="coef0 must be a finite number, zero or more"):
        TensorSketch(coef0=-1).fit(X)


def test_grid_search_finds_the_degree_that_separates_circles():
    pipeline = make_pipeline(TensorSketch(coef0=1, random_state=0), RidgeClassifier())
    search = GridSearchCV(pipeline, {"tensorsketch__degree": [1, 2]}, cv=3).fit(X, Y)
    assert (search.best_params_, search.best_score_) == ({"tensorsketch__degree": 2}, 1)


def test_two_classes_without_averaging_follow_the_surveys_rule():
    signs = 2 * Y - 1
    exact = polynomial_kernel(X, degree=2, gamma=1, coef0=1) @ signs
    classifier = KernelClassifier(average=False, radius=1, random_state=0).fit(X, signs)
    assert_allclose(classifier.decision_function(X), exact, atol=0.05 * np.abs(exact).max())
    assert np.array_equal(classifier.predict(X), np.sign(exact))


def test_partial_fit_and_remove_match_a_fresh_fit():
    weights = np.linspace(-1, 2, len(X))
    fresh = KernelClassifier(random_state=0).fit(X[20:], Y[20:], weights[20:])
    running = KernelClassifier(random_state=0).partial_fit(X[:50], Y[:50], sample_weight=weights[:50])
    running.partial_fit(X[50:], Y[50:], sample_weight=weights[50:]).remove(X[:20], Y[:20], weights[:20])
    assert_allclose(running.decision_function(X), fresh.decision_function(X))


def test_a_class_can_come_late_and_go_again():
    classifier = KernelClassifier(kernel="gaussian", random_state=0).fit(X, Y)
    assert classifier.partial_fit([[5, 5]], [-1]).predict([[5, 5]]) == [-1]
    assert classifier.remove([[5, 5]], [-1]).predict([[5, 5]]) != [-1]
    with pytest.raises(ValueError, match="holds no samples"):
        classifier.remove(X, Y).predict(X)
