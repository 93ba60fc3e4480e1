"""The identities and the worked example of the survey that docs/tensor-sketches.md follows."""

from itertools import product

import numpy as np
from numpy.testing import assert_allclose
from scipy.linalg import circulant, dft, hadamard

from sketchcore.tensor import face_splitting_product
from sketchcore.tensor.count import CountSketch
from sketchcore.tensor.hadamard import HadamardSketch, Sampling

X, Y = np.array([2.0, 3.0]), np.array([5.0, 11.0])
S = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0]])
S1, S2 = np.array([[1, 0], [0, 1], [1, 0]]), np.array([[1, 0], [1, 0], [0, 1]])
H = hadamard(2)


def test_face_splitting_turns_a_tensor_product_into_an_entrywise_one():
    rng = np.random.default_rng(0)
    a, b, c = (rng.standard_normal((4, width)) for width in (2, 3, 5))
    x, y, z = (rng.standard_normal(width) for width in (2, 3, 5))
    assert_allclose(face_splitting_product(a, b, c) @ np.kron(np.kron(x, y), z), (a @ x) * (b @ y) * (c @ z))


def test_convolved_count_sketches_are_a_face_splitting_product_in_the_fourier_domain():
    sketch, f = CountSketch((5, 3), 8, seed=0), dft(8)
    c1, c2 = (np.eye(8)[:, hashing.buckets] * hashing.signs for hashing in sketch.hashings)
    x, y = np.arange(1.0, 6.0), np.array([2.0, -1.0, 7.0])
    features = sketch.transform([x], [y])[0]
    assert_allclose(features, circulant(c1 @ x) @ (c2 @ y), atol=1e-10)
    assert_allclose(f @ features, (f @ c1 @ x) * (f @ c2 @ y), atol=1e-10)
    split = np.array([np.kron(left, right) for left, right in zip(f @ c1, f @ c2, strict=True)])
    assert_allclose(f @ features, split @ np.kron(x, y), atol=1e-10)


def test_worked_example_for_every_choice_of_signs():
    assert np.array_equal(face_splitting_product(S1, S2), S)
    for signs in product([-1, 1], repeat=4):
        sigma, rho = np.array(signs, np.int8).reshape(2, 2)
        whole = S @ hadamard(4) @ np.diag(np.kron(sigma, rho)) @ np.kron(X, Y)
        assert_allclose((S1 @ H @ (sigma * X)) * (S2 @ H @ (rho * Y)), whole)

        sketch = HadamardSketch((2, 2), 3, seed=0)
        picks = [s.argmax(axis=1).astype(np.uint32) for s in (S1, S2)]
        vars(sketch)["samplings"] = [Sampling(sigma[None], picks[0]), Sampling(rho[None], picks[1])]
        assert_allclose(sketch.transform([X], [Y])[0] * np.sqrt(3), whole)


def test_worked_example_prints_its_vector_in_the_other_order():
    printed = [X[0] * Y[0], X[1] * Y[0], X[0] * Y[1], X[1] * Y[1]]
    assert_allclose(face_splitting_product([Y], [X])[0], printed)
    assert not np.allclose(S @ hadamard(4) @ printed, (S1 @ H @ X) * (S2 @ H @ Y))
