"""Light stochastic binarization: each dimension is cut at its median."""

import numpy as np

from sketchcore.arrays import Floats


def median_thresholds(vectors: Floats) -> Floats:
    """For each column, the point midway between two distinct values that splits it most evenly.

    No vector lies on a threshold, so equal texts get equal codes, where the paper breaks ties at random.

    >>> median_thresholds(np.array([[1, 5], [2, 5], [4, 5], [8, 7]], np.float32)).tolist()
    [3.0, 6.0]
    """
    return np.array([_threshold(np.sort(column)) for column in np.ascontiguousarray(vectors.T)], np.float64)


def _threshold(ascending: Floats) -> float:
    count = len(ascending)
    median = ascending[count // 2]
    around = (int(ascending.searchsorted(median, "left")), int(ascending.searchsorted(median, "right")))
    cuts = [cut for cut in around if 0 < cut < count]
    if not cuts:
        return float(median)
    cut = min(cuts, key=lambda cut: abs(2 * cut - count))
    return (float(ascending[cut - 1]) + float(ascending[cut])) / 2
