"""Draw error against size, over 100 seeds, into docs/images/."""

from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.kernel_approximation import PolynomialCountSketch, RBFSampler
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from benchmarks.tensor_data import non_negative, signed, squared_error
from sketchcore.tensor import RBFSketch, TensorSketch

SIZES = [256, 512, 1024, 2048, 4096]
IMAGES = Path(__file__).parent.parent / "docs" / "images"


def error(estimator, x, exact, size):
    return (
        squared_error(lambda seed: estimator(n_components=size, random_state=seed).fit_transform(x), exact, 100) ** 0.5
    )


def draw(file, peer, ours, methods, kernel, panels):
    figure, axes = plt.subplots(1, len(panels), figsize=(10, 3.3), layout="constrained")
    for axis, (title, x, settings) in zip(axes, panels, strict=True):
        exact = kernel(x, **settings)
        lines = [(label, partial(ours, method=method, **settings), "o-") for label, method in methods.items()]
        for label, estimator, style in [*lines, (peer.__name__, partial(peer, **settings), "k--")]:
            axis.loglog(SIZES, [error(estimator, x, exact, size) for size in SIZES], style, label=label, markersize=3)
        axis.set(title=title, xlabel="features")
        axis.set_xticks(SIZES, map(str, SIZES))
        axis.set_xticks([], minor=True)
        axis.grid(alpha=0.25, which="both")
    axes[0].set_ylabel("root mean squared error")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(IMAGES / file, dpi=90)
    print("Wrote", IMAGES / file)


if __name__ == "__main__":
    IMAGES.mkdir(parents=True, exist_ok=True)
    close, apart = non_negative(), signed()
    draw(
        "tensor-polynomial.png",
        PolynomialCountSketch,
        TensorSketch,
        {method: method for method in ("count", "hadamard", "complex", "recursive")},
        polynomial_kernel,
        [
            (f"degree {degree}, {name}", x, {"degree": degree, "gamma": 1, "coef0": 0})
            for degree, name, x in [(2, "non-negative", close), (8, "non-negative", close), (2, "signed", apart)]
        ],
    )
    draw(
        "tensor-gaussian.png",
        RBFSampler,
        RBFSketch,
        {"series (complex)": "complex", "fourier": "fourier"},
        rbf_kernel,
        [
            (f"γ = {gamma}, {name}", x, {"gamma": gamma})
            for gamma, name, x in [(0.5, "signed", apart), (0.5, "non-negative", close), (2, "non-negative", close)]
        ],
    )
