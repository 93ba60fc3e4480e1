"""The kernel classifier as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d

from sketchcore.arrays import Floats
from sketchcore.tensor.estimators import SketchEstimator
from sketchcore.tensor.kernels import Gaussian, Kernel, Polynomial
from sketchcore.tensor.sums import KernelSums


class KernelClassifier(ClassifierMixin, SketchEstimator):  # type: ignore[misc]
    """Predict the class c with the largest mean of wᵢ · k(xᵢ, x) over its samples, from one running sum a class.

    Memory and the time to predict do not depend on the number of samples. Weights may be negative.

    Parameters
    ----------
    kernel : "polynomial" or "gaussian"
    degree, gamma, coef0 : the kernel's parameters. The Gaussian kernel has only gamma.
    n_components, random_state, method : as in `TensorSketch`
    radius : the length of the longest samples, if known. Give 1 for unit vectors, as it lowers the error.
    average : with False, sums are compared instead of means. For two classes that is sgn Σ yᵢ · k(xᵢ, x).

    Examples
    --------
    >>> xor = KernelClassifier(random_state=0).fit([[1, 1], [-1, -1], [1, -1], [-1, 1]], ["same"] * 2 + ["not"] * 2)
    >>> xor.predict([[2, 1], [-1, 2]]).tolist()
    ['same', 'not']
    """

    def __init__(
        self,
        *,
        kernel: str = "polynomial",
        degree: int = 2,
        gamma: float = 1.0,
        coef0: float = 1.0,
        n_components: int = 2048,
        random_state: Any = None,
        method: str = "auto",
        radius: float | None = None,
        average: bool = True,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.n_components = n_components
        self.random_state = random_state
        self.method = method
        self.radius = radius
        self.average = average

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._add(X, y, None, sample_weight, reset=True)
        if not self.sums_.labels:
            raise ValueError("Every sample weight is zero. At least one must not be.")
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add samples. A class may appear at any time, so `classes` is optional."""
        self._add(X, y, classes, sample_weight, reset=not hasattr(self, "sums_"))
        return self

    def remove(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget samples that were added with these classes and weights."""
        check_is_fitted(self, "sums_")
        self.sums_.remove(self._rows(X, reset=False), column_or_1d(y).tolist(), sample_weight)
        return self

    def decision_function(self, X: Any) -> Floats:
        """A score for each of `classes_`, or for two classes the second's lead. A class with no samples scores -inf."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Any:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _kernel(self) -> Kernel:
        if self.kernel not in ("polynomial", "gaussian"):
            raise ValueError(f'kernel must be "polynomial" or "gaussian", not {self.kernel!r}.')
        return Gaussian(self.gamma) if self.kernel == "gaussian" else Polynomial(self.degree, self.gamma, self.coef0)

    def _add(self, X: Any, y: Any, classes: Any, weights: Any, *, reset: bool) -> None:
        rows, labels = self._rows(X, reset=reset), column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        known = unique_labels(labels, *([] if classes is None else [classes]), *([] if reset else [self.classes_]))
        sums = KernelSums[Any](self._feature_map(self._kernel(), rows, self.radius)) if reset else self.sums_
        sums.add(rows, labels.tolist(), weights)
        self.sums_: KernelSums[Any] = sums
        self.classes_: Any = known

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "sums_")
        rows = self._rows(X, reset=False)
        if not self.sums_.labels:
            raise ValueError("The classifier holds no samples. Add some with partial_fit.")
        scores = np.full((rows.shape[0], len(self.classes_)), -np.inf)
        scores[:, np.searchsorted(self.classes_, self.sums_.labels)] = self.sums_.scores(rows, average=self.average)
        return scores
