"""The reflective fit: each step against plain NumPy, and the whole on corpora with planted topics."""

import tracemalloc

import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array
from sklearn.preprocessing import normalize

from sketchcore.counter_hash import Stream
from sketchcore.model import graph, reflective, term_fit
from sketchcore.model.graph import Neighbours, nearest_neighbours
from sketchcore.model.linear import product, transposed_product, whitened
from sketchcore.model.multilingual import features_by_language
from sketchcore.model.reflective import reflective_features
from sketchcore.model.rotation import quantising_rotation

TOPICS, TERMS = 10, 1500


def unit(vectors):
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)).astype(np.float32)


def planted(documents, seed=0, on_topic=7, anywhere=14):
    """Texts that take a third of their words from their topic's tenth of the vocabulary, and their topics."""
    rng = np.random.default_rng(seed)
    topics, span = rng.integers(0, TOPICS, documents), TERMS // TOPICS
    own = topics[:, None] * span + rng.integers(0, span, (documents, on_topic))
    dense = np.zeros((documents, TERMS), np.float32)
    np.put_along_axis(dense, np.hstack([own, rng.integers(0, TERMS, (documents, anywhere))]), 1, axis=1)
    return unit(dense), topics


def precision(features, stored, topics):
    """The share of the 20 nearest codes that have the topic of a new text."""
    queries, wanted = planted(300, seed=99)
    stored, queries = unit(stored @ features), unit(queries @ features)
    medians = np.median(stored, axis=0)
    nearest = np.argsort(-np.sign(queries - medians) @ np.sign(stored - medians).T, axis=1)[:, :20]
    return (topics[nearest] == wanted[:, None]).mean()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x(rng):
    return unit(rng.random((300, 200)) * (rng.random((300, 200)) < 0.1))


@pytest.fixture
def objects(rng):
    return unit(rng.standard_normal((300, 8)))


def test_sparse_products_equal_dense_ones(x, objects):
    x[7] = 0
    sums = transposed_product(csr_array(x), objects)
    np.testing.assert_allclose(sums, x.T @ objects, atol=1e-5)
    np.testing.assert_allclose(product(csr_array(x), sums), x @ sums, atol=1e-5)
    transposed_product(csr_array(x), objects, onto=sums)
    np.testing.assert_allclose(sums, 2 * x.T @ objects, atol=1e-5)


def test_full_whitening_makes_the_axes_orthonormal(objects):
    white = whitened(objects * np.arange(1, 9, dtype=np.float32), power=1, floor=1e-9)
    np.testing.assert_allclose(white.T @ white, np.eye(8), atol=1e-4)


@pytest.mark.parametrize("kept_terms", [200, 10])
def test_neighbours_are_those_of_a_full_comparison(x, objects, kept_terms, monkeypatch):
    monkeypatch.setattr(graph, "_TERMS_PER_DOCUMENT", kept_terms)
    heavy = unit(x * (x >= np.sort(x, axis=1)[:, [-kept_terms]]))
    nearness = (2 * heavy @ heavy.T + objects @ objects.T) / 3
    found = nearest_neighbours(csr_array(x), objects, 6)
    np.testing.assert_allclose(found.nearness, -np.sort(-nearness, axis=1)[:, :6], atol=1e-5)
    np.testing.assert_allclose(found.nearness, np.take_along_axis(nearness, found.rows, axis=1), atol=1e-5)


def test_a_link_is_weaker_the_more_neighbours_its_ends_share(x, objects):
    found = nearest_neighbours(csr_array(x), objects, 6)
    links = np.zeros((300, 300))
    np.put_along_axis(links, found.rows, 1, axis=1)
    links /= 1 + links @ links.T
    np.testing.assert_allclose(found.graph().toarray(), links + links.T, atol=1e-6)


def test_the_first_two_of_a_family_are_not_copies():
    rows = np.array([[0, 1, 2], [1, 0, 2], [2, 0, 1], [3, 0, 1]])
    nearness = np.array([[1, 0.9, 0.9]] * 3 + [[1, 0.4, 0.4]])
    assert Neighbours(rows, nearness).are_copies().tolist() == [False, False, True, False]


def test_a_document_is_reflected_from_the_others_alone(x, objects):
    through_terms = (x / (x.sum(axis=0) + 0.1)) @ x.T
    np.fill_diagonal(through_terms, 0)
    echoes = unit(through_terms @ objects)
    moved = objects + unit(echoes - echoes.mean(axis=0))
    expected = unit(moved - moved.mean(axis=0))
    np.testing.assert_allclose(term_fit.reflected(csr_array(x), objects, focus=0), expected, atol=1e-4)


def test_the_ridge_fit_converges_on_the_exact_solution(x, objects, monkeypatch):
    monkeypatch.setattr(term_fit, "_RIDGE_STEPS", 30)
    exact = np.linalg.solve(x.T @ x + 1.5 * np.eye(200), x.T @ objects)
    np.testing.assert_allclose(term_fit.ridge_features(csr_array(x), objects), exact, atol=1e-4)


def test_rotation_keeps_cosines_and_clears_the_thresholds(rng):
    objects = unit(np.repeat(rng.standard_normal((6, 16)), 50, axis=0) + 0.1 * rng.standard_normal((300, 16)))
    rotation = quantising_rotation(objects, 32, Stream(0))
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(16), atol=1e-5)
    # A unit vector's mean margin is 1 at a corner of the cube, and about 0.8 in a random direction.
    assert np.abs(objects @ rotation).mean() * np.sqrt(32) > 0.9


@pytest.mark.parametrize("bits", [32, 128, 1024])
def test_codes_find_topics_that_shared_words_do_not(bits):
    stored, topics = planted(2000)
    queries, wanted = planted(300, seed=99)
    by_words = (topics[np.argsort(-queries @ stored.T, axis=1)[:, :20]] == wanted[:, None]).mean()
    assert by_words < 0.4
    assert precision(reflective_features(csr_array(stored), bits, 0), stored, topics) > 0.7


def test_a_flood_of_copies_costs_little(rng):
    stored, topics = planted(2000)
    flood = np.repeat(unit(rng.random((50, TERMS)) < 0.015), 20, axis=0)
    clean, flooded = (reflective_features(csr_array(x), 128, 0) for x in (stored, np.vstack([stored, flood])))
    assert precision(flooded, stored, topics) > precision(clean, stored, topics) - 0.1


def test_documents_outside_the_sample_teach_their_terms(monkeypatch):
    monkeypatch.setattr(reflective, "_SAMPLE", 1500)
    stored, topics = planted(4000)
    # Each document gains a term of its own, so most of those terms are missing from any sample.
    x = csr_array(unit(np.hstack([stored, 0.2 * np.eye(4000, dtype=np.float32)])))
    own = unit(reflective_features(x, 128, 0)[TERMS:])
    centres = np.array([own[topics == topic].mean(axis=0) for topic in range(TOPICS)])
    assert ((own @ centres.T).argmax(axis=1) == topics).mean() > 0.7


def test_the_seed_decides_and_the_input_is_left_alone(x):
    matrix = csr_array(x)
    first, again, other = (reflective_features(matrix, 64, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert np.array_equal(matrix.toarray(), x)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bits", [32, 40, 1024])
@pytest.mark.parametrize(
    "dense",
    [
        pytest.param(np.ones((60, 5)), id="all equal"),
        pytest.param(np.ones((64, 1)), id="one term"),
        pytest.param(np.eye(60), id="nothing shared"),
        pytest.param(np.tile(np.eye(2), (40, 1)), id="two texts"),
        pytest.param(np.eye(60, 3)[:, [0, 0, 1]], id="mostly empty"),
        pytest.param(np.eye(60, 1), id="one text"),
        pytest.param(np.zeros((60, 4)), id="all empty"),
    ],
)
def test_degenerate_corpora_give_finite_features(dense, bits):
    features = reflective_features(csr_array(unit(dense)), bits, 0)
    assert (features.shape, features.dtype) == ((dense.shape[1], bits), np.float32)
    assert np.isfinite(features).all()


@pytest.mark.parametrize("texts", [2, 5, 25])
def test_a_few_texts_repeated_keep_codes_of_their_own(texts):
    distinct, _ = planted(texts)
    vectors = unit(distinct @ reflective_features(csr_array(np.repeat(distinct, 30, axis=0)), 128, 0))
    assert len(np.unique(vectors > np.median(vectors, axis=0), axis=0)) == texts


def test_memory_stays_far_below_a_matrix_of_all_pairs():
    x = csr_array(planted(6000)[0])
    reflective_features(x[:100], 128, 0)  # compiling allocates too
    tracemalloc.start()
    reflective_features(x, 128, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 6000


def test_each_language_is_learned_as_if_it_were_alone():
    chance = np.random.default_rng(0)
    parts = [csr_array(normalize(chance.random((60, 40)) < 0.2).astype(np.float32)) for _ in range(2)]
    features = features_by_language(block_diag(parts, "csr"), np.repeat([0, 1], 60), 64, seed=0)
    for language, (part, own) in enumerate(zip(parts, np.split(features, 2), strict=True)):
        np.testing.assert_allclose(normalize(own), normalize(reflective_features(part, 64, seed=language)), atol=1e-5)
        assert np.linalg.norm(part @ own, axis=1).mean() == pytest.approx(1, abs=1e-4)
