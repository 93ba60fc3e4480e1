import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, normalize
from threadpoolctl import threadpool_limits

from sketchcore import TextHasher
from sketchcore.model.fit import fit_model
from sketchcore.model.index_vectors import index_vectors
from sketchcore.model.lsb import lsb_features
from sketchcore.model.medians import median_thresholds
from sketchcore.model.model import Model
from sketchcore.model.projection import Features
from sketchcore.model.settings import ModelSettings
from tests.support import texts
from tests.support.texts import texts as made_up

TEXTS = texts.texts(300)
TOPIC = np.arange(len(TEXTS)) % texts.TOPICS
METHODS = ["lsb", "reflective"]


@pytest.fixture(scope="module", params=METHODS)
def model(request):
    return fit_model(TEXTS, ModelSettings(request.param))


def distances(codes):
    return np.bitwise_count(codes[:, None] ^ codes).sum(axis=2)


def topic_precision(codes):
    nearest = np.argsort(distances(codes) + 999 * np.eye(len(codes)), axis=1, kind="stable")[:, :20]
    return (TOPIC[nearest] == TOPIC[:, None]).mean()


@pytest.mark.parametrize(("bits", "entries"), [(128, 5), (32, 32), (1024, 1), (40, 7)])
def test_an_index_vector_has_s_entries_of_one_size(bits, entries):
    vectors = index_vectors(np.arange(20_000, dtype=np.uint64), ModelSettings(bits=bits, seed_entries=entries))
    assert (np.count_nonzero(vectors, axis=1) == entries).all()
    np.testing.assert_allclose(np.abs(vectors[vectors != 0]), entries**-0.5, rtol=1e-6)
    assert vectors.any(axis=0).all()
    assert abs(np.sign(vectors[vectors != 0]).mean()) < 0.03


@pytest.mark.parametrize("reflections", [0, 1, 2, 3])
def test_reflection_follows_the_papers_pseudocode(reflections):
    x = normalize(scipy.sparse.random(30, 50, 0.2, "csr", np.float32, rng=0))
    seeds = index_vectors(np.arange(50, dtype=np.uint64), ModelSettings())
    features = seeds.astype(np.float64)
    objects = normalize(x.toarray() @ features)
    for _ in range(reflections):
        features = normalize(features + x.toarray().T @ objects)
        objects = normalize(objects + x.toarray() @ features)
    np.testing.assert_allclose(lsb_features(x, seeds, reflections), features, atol=1e-5 if reflections else 1e-3)


def test_reflecting_beats_plain_random_indexing():
    plain, reflected = (topic_precision(TextHasher("lsb", reflections=i).fit_transform(TEXTS)) for i in (0, 2))
    assert reflected > plain + 0.2


@pytest.mark.parametrize("options", [{}, {"method": "lsb"}, {"method": "lsb", "reflections": 0}])
def test_every_bit_splits_the_corpus_in_half(options):
    assert (np.unpackbits(TextHasher(**options).fit_transform(TEXTS), axis=1).sum(axis=0) == len(TEXTS) // 2).all()


@pytest.mark.parametrize(
    ("column", "threshold"),
    [
        ([1, 2, 3, 4], 2.5),
        ([1, 2, 3], 1.5),
        ([0, 0, 0, 1], 0.5),
        ([0, 1, 1, 1], 0.5),
        ([0, 1, 1, 2, 3], 1.5),
        ([7, 7], 7),
    ],
)
def test_a_threshold_lies_between_distinct_values(column, threshold):
    assert median_thresholds(np.array(column, np.float32)[::-1, None]).tolist() == [threshold]


def test_a_code_is_the_thresholded_sum_of_feature_vectors(model):
    asked = [TEXTS[0], f"{TEXTS[1]} zorblax zorblax", "quux"]
    offsets, terms, weights, new_terms = model.weigh(asked)
    learned = model.features.rows * model.features.scales[:, None].astype(np.float64)
    features = np.concatenate([learned, model.new_term_length * index_vectors(new_terms, model.settings)])
    sums = normalize(scipy.sparse.csr_array((weights, terms, offsets)) @ features)
    np.testing.assert_allclose(model.project(model.weigh(asked)), sums, atol=1e-6)
    np.testing.assert_allclose(model.vectors(asked), normalize(sums - model.mean), atol=1e-5)
    assert (model.codes(asked) == np.packbits(sums > model.thresholds, axis=1)).all()


def test_features_keep_their_precision_at_any_scale():
    vectors = np.random.default_rng(0).normal(size=(4, 32)).astype(np.float32) * np.float32([[1e-9], [1], [1e9], [0]])
    rows, scales = Features.of(vectors)
    assert (np.abs(rows * scales[:, None] - vectors) <= np.abs(vectors).max(axis=1, keepdims=True) * 2e-5).all()


def test_new_terms_count_as_much_as_learned_ones(model):
    alone = model.project(model.weigh(["zorblax", texts.word(0), f"zorblax {texts.word(0)}", "ZORBLAX quux"]))
    assert min(alone[2] @ alone[0], alone[2] @ alone[1], alone[3] @ alone[0]) > 0.25


def test_a_code_does_not_depend_on_its_batch(model):
    asked = [f"{text} new{number % 7}" for number, text in enumerate(TEXTS[:50])]
    assert (model.vectors(asked) == np.concatenate([model.vectors([text]) for text in asked])).all()


def test_a_stored_model_gives_the_same_bits(model):
    again, asked = Model.from_bytes(model.to_bytes()), [*TEXTS, "zorblax 打印机"]
    assert (again.vectors(asked) == model.vectors(asked)).all()
    assert (again.codes(asked) == model.codes(asked)).all()
    assert (again.settings, again.documents, again.text_rules) == (model.settings, 300, model.text_rules)


def test_processes_with_other_hash_seeds_get_the_same_codes(model, tmp_path):
    script = f"""
from sketchcore.model.fit import ModelSettings, fit_model
from tests.support.texts import texts
print(fit_model(texts(300), ModelSettings({model.settings.method!r})).codes([*texts(9), "zorblax"]).tobytes().hex())"""
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == model.codes([*TEXTS[:9], "zorblax"]).tobytes().hex()


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_matters(method):
    first, second = (TextHasher(method, seed=seed).fit_transform(TEXTS) for seed in (0, 1))
    assert (first != second).mean() > 0.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("language", ["english", "none"])
@pytest.mark.parametrize(
    "corpus",
    [[], ["one"], ["", "?!"] * 60, ["the same text"] * 80, [f"only{n}" for n in range(80)], TEXTS[:60] + [""] * 99],
    ids=["no texts", "one", "wordless", "all equal", "nothing shared", "mostly empty"],
)
def test_any_corpus_gives_a_usable_model(method, language, corpus):
    hasher = TextHasher(method, language=language).fit(corpus)
    vectors = hasher.vectors([*corpus, "", "zorblax"])
    assert np.isfinite(vectors).all()
    assert np.linalg.norm(vectors[-2:], axis=1) == pytest.approx([0, 1])
    assert hasher.transform(corpus).shape == (len(corpus), 16)


@pytest.mark.parametrize("bits", [32, 72, 1024])
def test_code_lengths(bits):
    codes = TextHasher("lsb", bits).fit(iter(TEXTS)).transform(iter(TEXTS))
    assert (codes.shape, codes.dtype) == ((300, bits // 8), np.uint8)


@pytest.mark.parametrize(
    "options",
    [{"bits": 100}, {"bits": 2048}, {"method": "lsh"}, {"language": "elvish"}, {"seed": -1}, {"seed_entries": 129}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
        TextHasher(**options).fit(TEXTS)


def test_bad_input_is_explained():
    with pytest.raises(NotFittedError):
        TextHasher().transform(TEXTS)
    for not_a_list in ("one text", np.array([["a", "b"]])):
        with pytest.raises(ValueError, match="list of texts"):
            TextHasher().fit(not_a_list)
    with pytest.raises(TypeError, match="Text 1 is float"):
        TextHasher().fit(["a", float("nan")])


def test_it_works_in_a_grid_search():
    unpack = FunctionTransformer(np.unpackbits, kw_args={"axis": 1})
    pipeline = make_pipeline(TextHasher("lsb"), unpack, KNeighborsClassifier(metric="hamming"))
    search = GridSearchCV(clone(pipeline), {"texthasher__reflections": np.array([0, 2])}, cv=2).fit(TEXTS, TOPIC)
    assert search.best_params_ == {"texthasher__reflections": 2}
    assert search.best_score_ > 0.9


def test_a_seed_gives_one_model_whatever_the_number_of_blas_threads():
    some = made_up(3000)

    def stored_model(threads):
        with threadpool_limits(threads, "blas"):
            return TextHasher().fit(some).model_.features.rows

    assert np.array_equal(stored_model(1), stored_model(4))


def test_the_hasher_names_its_columns_in_a_pipeline():
    frame = pd.DataFrame({"body": ["the printer jams", "a late invoice"]})
    columns = make_column_transformer((TextHasher(bits=32), "body")).set_output(transform="pandas")
    codes = columns.fit_transform(frame)
    assert [*codes] == [f"texthasher__texthasher{byte}" for byte in range(4)]
    assert np.array_equal(codes, TextHasher(bits=32).fit(X=frame.body).transform(X=frame.body))
