"""Choose and build the feature map for a kernel."""

from collections.abc import Sequence
from math import prod

from sketchcore.tensor import checks
from sketchcore.tensor.features import FeatureMap
from sketchcore.tensor.fourier import FourierFeatures
from sketchcore.tensor.kernels import Gaussian, Kernel, Polynomial
from sketchcore.tensor.methods import METHODS, check_method, choose_sketch
from sketchcore.tensor.series import LiftedFeatures, SeriesFeatures

# On vectors that resemble each other, Fourier features win once gamma · radius² passes this.
_SERIES_REACH = 0.55
# Below this size, sharing among a series' terms leaves each too little.
_SERIES_SIZE = 64


def _choose(kernel: Kernel, widths: tuple[int, ...], size: int, sparse: bool, radius: float | None) -> str:
    if isinstance(kernel, Polynomial):
        return choose_sketch(kernel.degree * len(widths), max(widths), size, sparse)
    near = radius is not None and kernel.gamma * radius * radius <= _SERIES_REACH
    # On dense vectors a series owes its lead to the exact linear term, which must fit.
    roomy = sparse or len(widths) > 1 or 3 * prod(widths) <= size
    return choose_sketch(2, max(widths), size, sparse) if near and roomy and size >= _SERIES_SIZE else "fourier"


def feature_map(
    kernel: Kernel,
    widths: int | Sequence[int],
    *,
    method: str = "auto",
    size: int = 2048,
    seed: int = 0,
    radius: float | None = None,
    sparse: bool = False,
    max_bytes: int = checks.MAX_BYTES,
) -> FeatureMap:
    """Build features whose inner products estimate `kernel`. The same arguments give the same features anywhere.

    Parameters
    ----------
    kernel : `Polynomial` or `Gaussian`
    widths : the width of the vectors, or two widths for pairs of vectors
    method : one of `METHODS`. The map's `method` names what "auto" chose.
    size : the number of features. The error falls as 1/√size.
    seed : features from different seeds cannot be compared.
    radius : the length of the longest vectors, if known (1 for unit vectors). It allows series features, which keep
        the constant and linear terms exact. Gaussian series features refuse a vector that is much longer.
    sparse : whether "auto" should expect sparse input. Every map accepts both kinds.
    max_bytes : the most memory that the map's random tables may take

    >>> features = feature_map(Polynomial(degree=2, coef0=1), 2, radius=1)
    >>> scores = features.score([[0.6, 0.8]], [[[1, 0], [0, 1]]])
    >>> features.method, scores.estimates.round(1).tolist(), bool((scores.std_errors < 0.05).all())
    ('complex', [2.6, 3.2], True)
    """
    shape = tuple(widths) if isinstance(widths, Sequence) else (widths,)
    checks.check_count("The number of vectors in an item", len(shape), 2)
    checks.check_count("size", size, checks.MAX_SIZE)
    for width in shape:
        checks.check_count("A vector's width", width, checks.MAX_WIDTH)
    # NumPy's integers would wrap around in the count of bytes.
    shape, size = tuple(map(int, shape)), int(size)
    check_method(method, METHODS)
    if radius is not None:
        checks.check_non_negative("radius", radius)
    if method == "auto":
        method = _choose(kernel, shape, size, sparse, radius)

    built: FeatureMap
    liftable = len(shape) == 1 and (radius is None or size < _SERIES_SIZE)
    if method == "fourier":
        if not isinstance(kernel, Gaussian):
            raise ValueError('The method "fourier" is for the Gaussian kernel only. Use "auto".')
        built = FourierFeatures(shape, size, seed, kernel, method)
    elif isinstance(kernel, Polynomial) and kernel.coef0 and liftable:
        built = LiftedFeatures(shape, size, seed, kernel, method)
    else:
        built = SeriesFeatures(shape, size, seed, kernel, method, 1.0 if radius is None else radius)
    checks.check_bytes(f'The tables of the method "{method}"', built.nbytes, max_bytes, "Lower the size or the width.")
    return built
