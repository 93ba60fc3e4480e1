"""Each construction equals its explicit matrix, built here in plain NumPy, applied to the Kronecker product."""

from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard
from scipy.sparse import csr_array

from sketchcore.tensor import SKETCHES
from sketchcore.tensor.count import CountSketch, SpectralSketch
from sketchcore.tensor.hadamard import ComplexSketch, HadamardSketch

SHAPES = [((5,), 4), ((1, 1), 1), ((3, 6), 16), ((9, 2), 7), ((4, 3, 5), 10), ((2, 9, 3, 2), 6)]


def kron(parts):
    return reduce(np.kron, parts)


def by_rows(matrices):
    return np.array([kron(rows) for rows in zip(*matrices, strict=True)])


def count_matrix(sketch):
    buckets = reduce(np.add.outer, [hashing.buckets for hashing in sketch.hashings]).ravel() % sketch.size
    return (np.arange(sketch.size)[:, None] == buckets) * kron([hashing.signs for hashing in sketch.hashings])


def spectral_matrix(sketch):
    size = sketch.size
    turns = 2 * np.pi * np.outer(np.arange(size), np.arange(size)) / size
    basis = np.vstack([np.cos(turns[: size // 2 + 1]), -np.sin(turns[1 : (size + 1) // 2])])
    return basis / np.linalg.norm(basis, axis=1, keepdims=True) @ count_matrix(sketch)


def independent_matrix(sketch):
    return by_rows([matrix.T for matrix in sketch.matrices]) / np.sqrt(sketch.size)


def shd(sketch, diagonal_of):
    """S, H and D for the whole tensor product, not factor by factor."""
    orders = [2 ** int(np.ceil(np.log2(width))) for width in sketch.widths]
    s = by_rows([np.eye(order)[sampling.samples] for order, sampling in zip(orders, sketch.samplings, strict=True)])
    padding = kron([np.eye(order, width) for order, width in zip(orders, sketch.widths, strict=True)])
    d = np.diag(kron([diagonal_of(sampling.signs) for sampling in sketch.samplings]))
    return s @ hadamard(np.prod(orders)) @ padding @ d


def hadamard_matrix(sketch):
    return shd(sketch, lambda signs: signs[0]) / np.sqrt(sketch.size)


def complex_matrix(sketch):
    matrix = shd(sketch, lambda signs: (signs[0] + 1j * signs[1]) / np.sqrt(2))
    return np.vstack([matrix.real, matrix.imag])[: sketch.size] * np.sqrt(2 / sketch.size)


def recursive_matrix(sketch):
    """The survey's M = M⁽ᶜ⁾(M⁽ᶜ⁻¹⁾ ⊗ I)(M⁽ᶜ⁻²⁾ ⊗ I) …, after the count sketches of wide factors."""
    leaves = [count_matrix(leaf) if leaf else np.eye(w) for leaf, w in zip(sketch.leaves, sketch.widths, strict=True)]
    matrix = kron(leaves)
    for link in map(complex_matrix, sketch.links):
        matrix = np.kron(link, np.eye(len(matrix) // link.shape[1])) @ matrix
    return matrix


MATRICES = {
    "count": count_matrix,
    "spectral": spectral_matrix,
    "rademacher": independent_matrix,
    "gaussian": independent_matrix,
    "hadamard": hadamard_matrix,
    "complex": complex_matrix,
    "recursive": recursive_matrix,
}


def random_factors(widths, count=3):
    rng = np.random.default_rng(0)
    return [rng.standard_normal((count, width)) for width in widths]


@pytest.mark.parametrize("method", SKETCHES)
@pytest.mark.parametrize(("widths", "size"), SHAPES)
def test_equals_explicit_matrix_on_kronecker_product(method, widths, size):
    sketch, factors = SKETCHES[method](widths, size, seed=1), random_factors(widths)
    expected = by_rows(factors) @ MATRICES[method](sketch).T
    assert_allclose(sketch.transform(*factors), expected, atol=1e-10)
    assert_allclose(sketch.transform(*map(csr_array, factors)), expected, atol=1e-10)
    single = sketch.transform(*(factor.astype(np.float32) for factor in factors))
    assert single.dtype == np.float32
    assert_allclose(single, expected, atol=1e-4)


@pytest.mark.parametrize("width", [1, 2, 31, 64, 100, 512, 1024])
def test_walsh_hadamard_transform_at_every_parity_of_stages(width):
    sketch, (x,) = HadamardSketch((width,), 1024, seed=0), random_factors([width])
    features = sketch.transform(x)
    assert_allclose(features, x @ hadamard_matrix(sketch).T, atol=1e-10)
    assert_allclose(np.linalg.norm(features, axis=1), np.linalg.norm(x, axis=1))


@pytest.mark.parametrize("size", [1, 2, 15, 16])
def test_staying_in_the_fourier_domain_keeps_inner_products(size):
    factors = random_factors((7, 4))
    plain, spectral = (kind((7, 4), size, seed=0).transform(*factors) for kind in (CountSketch, SpectralSketch))
    assert_allclose(spectral @ spectral.T, plain @ plain.T, atol=1e-10)


def test_repeated_sparse_entries_are_summed():
    repeated = csr_array(([1.0, 2.0], [1, 1], [0, 2]), shape=(1, 3))
    sketch = CountSketch((3,), 8, seed=0)
    assert_allclose(sketch.transform(repeated), sketch.transform([[0, 3, 0]]))


def test_rows_do_not_depend_on_their_block_or_layout():
    sketch, (x,) = ComplexSketch((6, 6), 2048, seed=0), random_factors([6], count=70)
    one_by_one = np.vstack([sketch.transform([row], [row]) for row in x])
    assert np.array_equal(sketch.transform(x, np.asfortranarray(x)), one_by_one)
    assert sketch.transform(x[:0], x[:0]).shape == (0, 2048)


def held_bytes(thing):
    if isinstance(thing, np.ndarray):
        return thing.nbytes
    parts = thing if isinstance(thing, list | tuple) else getattr(thing, "__dict__", {}).values()
    return sum(map(held_bytes, parts))


@pytest.mark.parametrize("method", SKETCHES)
def test_nbytes_is_known_before_the_tables_are_drawn(method):
    sketch = SKETCHES[method]((5, 40, 3), 21, seed=0)
    promised = sketch.nbytes
    assert held_bytes(sketch) == 0
    sketch.transform(*random_factors(sketch.widths))
    assert held_bytes(sketch) == promised
