"""Each method's error and speed at 2,048 features. The table behind `method="auto"` comes from these."""

from functools import partial

from sklearn.metrics.pairwise import polynomial_kernel

from benchmarks.tensor_data import SIZE, non_negative, signed, squared_error, table, tfidf, tfidf_sample
from benchmarks.timing import best_times
from sketchcore.tensor import SKETCHES, Polynomial, feature_map

METHODS = list(SKETCHES)
FAST = ["count", "spectral", "hadamard", "complex", "recursive"]


def sketch(x, degree, method, seed=0):
    return feature_map(Polynomial(degree, coef0=0), x.shape[1], method=method, size=SIZE, seed=seed)


def errors(x, degree, methods):
    exact = polynomial_kernel(x, degree=degree, gamma=1, coef0=0)
    for method in METHODS:
        if method in methods:
            error = squared_error(lambda seed, m=method: sketch(x, degree, m, seed).transform(x), exact, 100)
            yield f"{SIZE * error:.3g}"
        else:
            yield ""


def microseconds(x, degree, methods):
    times = best_times({method: partial(sketch(x, degree, method).transform, x) for method in methods}, rounds=3)
    return [f"{1e6 * times[method] / x.shape[0]:.1f}" if method in times else "" for method in METHODS]


if __name__ == "__main__":
    print("Squared error, times the size:")
    cases = [("non-negative", non_negative(), METHODS), ("signed", signed(), FAST), ("TF-IDF", tfidf_sample(), FAST)]
    table(
        ["Vectors", "Degree", *METHODS],
        ([name, degree, *errors(x, degree, methods)] for name, x, methods in cases for degree in (2, 3, 4, 8)),
    )
    print("\nMicroseconds a row, float64:")
    cases = [(f"{width:,} wide", signed(1000, width), METHODS if width == 128 else FAST) for width in (128, 2048, 8192)]
    cases.append(("TF-IDF", tfidf()[:1000], FAST))
    table(
        ["Vectors", "Degree", *METHODS],
        ([name, degree, *microseconds(x, degree, methods)] for name, x, methods in cases for degree in (2, 8)),
    )
