"""scikit-learn transformers over the feature maps."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sketchcore.arrays import Floats
from sketchcore.tensor import checks
from sketchcore.tensor.checks import Rows
from sketchcore.tensor.factory import feature_map
from sketchcore.tensor.features import FeatureMap
from sketchcore.tensor.kernels import Gaussian, Kernel, Polynomial
from sketchcore.tensor.moments import squared_lengths


class SketchEstimator(BaseEstimator):  # type: ignore[misc]
    """What the transformers and the classifier share: their input, and how their arguments become a feature map."""

    n_components: int
    method: str
    random_state: Any

    def _rows(self, X: Any, *, reset: bool) -> Rows:
        return checks.as_rows(validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=reset))

    def _feature_map(self, kernel: Kernel, rows: Rows, radius: float | None) -> FeatureMap:
        checks.check_count("n_components", self.n_components, checks.MAX_SIZE)
        state = self.random_state
        seed = int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))
        sparse = checks.is_sparse(rows)
        return feature_map(
            kernel, rows.shape[1], method=self.method, size=self.n_components, seed=seed, radius=radius, sparse=sparse
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _KernelTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SketchEstimator):  # type: ignore[misc]
    def _fit(self, X: Any, kernel: Kernel) -> Self:
        rows = self._rows(X, reset=True)
        with np.errstate(over="ignore"):
            radius = float(checks.check_no_overflow(squared_lengths(rows)).max()) ** 0.5
        self.feature_map_ = self._feature_map(kernel, rows, radius)
        self.method_ = self.feature_map_.method
        self._n_features_out = self.feature_map_.size
        return self

    def transform(self, X: Any) -> Floats:
        """Map (n_samples, n_features), dense or sparse, to (n_samples, n_components). float32 stays float32."""
        check_is_fitted(self)
        return self.feature_map_.transform(self._rows(X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class TensorSketch(_KernelTransformer):
    """Features whose inner products estimate the polynomial kernel (gamma · ⟨x, y⟩ + coef0) ** degree.

    It takes the arguments of scikit-learn's `PolynomialCountSketch`, with the same defaults, plus `method`.

    Parameters
    ----------
    gamma, degree, coef0 : the kernel. Neither gamma nor coef0 may be negative.
    n_components : the number of features. On unit vectors the error is about 1/√n_components, so a few thousand is
        usual; `size_for` gives a guarantee.
    random_state : an integer gives the same sketch on any machine.
    method : "auto", "count" (Pham and Pagh), "spectral", "rademacher", "gaussian", "hadamard", "complex" or "recursive"

    Attributes
    ----------
    method_ : the method in use. "auto" chooses by degree, width and whether `fit` was given a sparse matrix.
    feature_map_ : the `FeatureMap`. With coef0 above 0, it depends on the length of the longest row given to `fit`.

    Examples
    --------
    >>> x = [[0.6, 0.8], [1.0, 0.0]]
    >>> features = TensorSketch(degree=2, n_components=2048, random_state=0).fit_transform(x)
    >>> round(float(features[0] @ features[1]), 1)  # 0.6 ** 2
    0.4
    """

    def __init__(
        self,
        *,
        gamma: float = 1.0,
        degree: int = 2,
        coef0: float = 0.0,
        n_components: int = 100,
        random_state: Any = None,
        method: str = "auto",
    ) -> None:
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.random_state = random_state
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X, Polynomial(self.degree, self.gamma, self.coef0))


class RBFSketch(_KernelTransformer):
    """Features whose inner products estimate the Gaussian kernel exp(-gamma · ‖x - y‖²).

    Parameters
    ----------
    gamma : the kernel's inverse squared width
    n_components, random_state : as in `TensorSketch`
    method : "fourier", or a method of `TensorSketch` to sketch the kernel's series with. "auto" takes the series when
        gamma · ‖x‖² is at most 0.55 for every row given to `fit`. A series refuses rows far longer than those.

    Examples
    --------
    >>> x = [[0.6, 0.8], [1.0, 0.0]]
    >>> features = RBFSketch(gamma=0.5, n_components=2048, random_state=0).fit_transform(x)
    >>> round(float(features[0] @ features[1]), 1)  # exp(-0.4)
    0.7
    """

    def __init__(
        self, *, gamma: float = 1.0, n_components: int = 100, random_state: Any = None, method: str = "auto"
    ) -> None:
        self.gamma = gamma
        self.n_components = n_components
        self.random_state = random_state
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X, Gaussian(self.gamma))
