"""Squared error of `TensorSketch` over that of scikit-learn's `PolynomialCountSketch`: 2,048 components, 100 seeds."""

from sklearn.kernel_approximation import PolynomialCountSketch
from sklearn.metrics.pairwise import polynomial_kernel

from benchmarks.tensor_data import SIZE, non_negative, signed, squared_error, table, tfidf_sample
from sketchcore import TensorSketch

KERNELS = [(2, 0), (3, 0), (4, 0), (8, 0), (2, 1), (3, 1), (8, 1)]


def ratio(x, degree, coef0):
    exact = polynomial_kernel(x, degree=degree, gamma=1, coef0=coef0)
    settings = {"degree": degree, "coef0": coef0, "n_components": SIZE}
    # scikit-learn gives the same features for dense input, and far sooner.
    dense = x.toarray() if hasattr(x, "toarray") else x
    ours = squared_error(lambda seed: TensorSketch(**settings, random_state=seed).fit_transform(x), exact, 100)
    theirs = squared_error(
        lambda seed: PolynomialCountSketch(**settings, random_state=seed).fit_transform(dense), exact, 100
    )
    return f"{ours / theirs:.2f}"


if __name__ == "__main__":
    inputs = {"dense, non-negative": non_negative(), "dense, signed": signed(), "20ng TF-IDF": tfidf_sample()}
    table(
        ["Vectors", *(f"⟨x,y⟩^{degree}" if coef0 == 0 else f"(⟨x,y⟩+{coef0})^{degree}" for degree, coef0 in KERNELS)],
        ([name, *(ratio(x, *kernel) for kernel in KERNELS)] for name, x in inputs.items()),
    )
