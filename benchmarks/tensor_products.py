"""Find the 10 largest entries of XYᵀ by compressed multiplication and by a blocked exact product, in float32."""

import time

import numpy as np

from benchmarks.tensor_data import table
from sketchcore.tensor import largest_products

K = 10


def matrices(count, width, share):
    """Random unit rows, with K planted pairs that hold `share` of the product's squared norm. None plants plain copies.

    Long rows would give the pairs away, and would make their whole rows of the product large. So the pairs stand out
    by cancellation: x and y lie in orthogonal subspaces, but for the planted pairs and some noise.
    """
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, count, width), np.float32) / np.float32(width**0.5)
    rows, columns = rng.choice(count, (2, K), replace=False)
    if share is None:
        x[rows] /= np.linalg.norm(x[rows], axis=1, keepdims=True)
        y[columns] = x[rows]
        return x, y
    half = (width - K) // 2
    leak = (K * (1 / share - 1) / (width - K)) ** 0.5 * width / count
    x[:, :half] *= leak
    y[:, half:] *= leak
    x[:, -K:] = y[:, -K:] = 0
    x[rows, -K:] = y[columns, -K:] = np.eye(K)
    rotation = np.linalg.qr(rng.standard_normal((width, width)))[0].astype(np.float32)
    return x @ rotation, y @ rotation


def blocked_exact(x, y, rows=256, columns=1024):
    """Tiles stay in cache, and one is searched only if it holds something that beats the best so far."""
    best, floor = [], 0
    for top in range(0, len(x), rows):
        for left in range(0, len(y), columns):
            tile = x[top : top + rows] @ y[left : left + columns].T
            if max(tile.max(), -tile.min()) > floor:
                places = np.argwhere(np.abs(tile) > floor)
                sizes = np.abs(tile[tuple(places.T)])
                best += [(sizes[i], *(places[i] + (top, left)).tolist()) for i in np.argsort(sizes)[-K:]]
                best = sorted(best)[-K:]
                floor = best[0][0] if len(best) == K else 0
    return {entry[1:] for entry in best}


def timed(work, *arguments, **settings):
    start = time.perf_counter()
    return work(*arguments, **settings), time.perf_counter() - start


def compare(count, width, share):
    x, y = matrices(count, width, share)
    wanted, exact_seconds = timed(blocked_exact, x, y)
    found, seconds = timed(largest_products, x, y, K)
    recall = len(wanted & set(zip(found.rows.tolist(), found.columns.tolist(), strict=True)))
    case = "copies among random unit rows" if share is None else f"{share:.0%} of the squared norm"
    return case, f"{count:,}", f"{exact_seconds:.2f}", f"{seconds:.2f}", f"{recall} of {K}", f"{found.noise:.2g}"


if __name__ == "__main__":
    largest_products(*matrices(100, 128, 0.5), size=64)
    cases = [(4_000, 0.01), (16_000, 0.01), (64_000, 0.01), (128_000, 0.01), (16_000, None)]
    table(
        ["The 10 largest entries, each near 1", "Rows a side", "Exact, s", "Compressed, s", "Found", "`noise`"],
        (compare(count, 128, share) for count, share in cases),
    )
