import re

import numpy as np
import pytest
import scipy.sparse

from sketchcore.model.fit import fit_model
from sketchcore.model.settings import ModelSettings
from sketchcore.search.explaining import contributions, spelt_out
from sketchcore.search.postings import Postings
from sketchcore.search.query import Query, blend
from sketchcore.search.ranking import split_keys
from sketchcore.search.rescoring import Directions
from sketchcore.search.searcher import Encoded, Searcher
from sketchcore.search.similar_terms import similar_terms
from tests.support import texts

TEXTS = [f"{text} new{number // 3}" for number, text in enumerate(texts.texts(3000))]
ASKED = [*texts.texts(30, seed=1), "new5", f"new77 {texts.word(0)} unheard"]


@pytest.fixture(scope="module")
def model():
    return fit_model(texts.texts(600), ModelSettings())


def searcher_of(model, some, at_once=700):
    searcher = Searcher(model)
    for first in range(0, len(some), at_once):
        searcher.add(Encoded.of(model, some[first : first + at_once]))
    return searcher


@pytest.fixture(scope="module")
def searcher(model):
    return searcher_of(model, TEXTS)


def plain_scores(model, text):
    offsets, terms, weights, _ = model.weigh([*TEXTS, text])
    x, vectors = scipy.sparse.csr_array((weights, terms, offsets)), model.vectors([*TEXTS, text])
    lexical, topical = (x @ x[[-1]].T).toarray().ravel(), (vectors @ vectors[-1]).clip(0)
    whole = (x.sign() @ x[[-1]].power(2).T).toarray().ravel() ** 6
    favoured = lexical * (np.diff(offsets) / np.diff(offsets)[-1]) ** 0.25 * (1 + 2 * whole)
    return ((favoured / (1 - lexical + favoured) + 0.1) / 1.1 * (1 - 0.75 * (1 - topical**3) * (1 - whole)))[:-1]


@pytest.mark.parametrize("text", ASKED[-4:])
def test_exact_scores_follow_the_formula(model, searcher, text):
    scores, rows = searcher.search(searcher.text_query(text), len(TEXTS), exact=True)
    assert sorted(rows) == [*range(len(TEXTS))]
    assert (np.diff(scores) <= 0).all()
    np.testing.assert_allclose(scores, plain_scores(model, text)[rows], atol=0.004)


def test_directions_are_unit_and_close():
    vectors = np.random.default_rng(0).normal(size=(20, 128)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    kept = Directions.of(vectors).vectors()
    np.testing.assert_allclose(np.linalg.norm(kept, axis=1), 1, rtol=1e-6)
    np.testing.assert_allclose(kept, vectors, atol=0.002)


def test_a_documents_own_text_scores_one(searcher):
    for row in range(0, len(TEXTS), 97):
        scores, rows = searcher.search(searcher.text_query(TEXTS[row]), 1)
        assert (rows[0], round(scores[0], 6)) == (row, 1)


@pytest.mark.parametrize("one_in", [1, 3, 200])
def test_candidates_hold_the_exact_best(searcher, one_in):
    mask, found = np.arange(len(TEXTS)) % one_in == 0, []
    for query in map(searcher.text_query, ASKED):
        rows = searcher.search(query, 10, mask)[1]
        assert len(set(rows)) == 10
        assert mask[rows].all()
        found.append(np.isin(searcher.search(query, 10, mask, exact=True)[1], rows).mean())
    assert np.mean(found) > 0.97


def test_results_do_not_depend_on_history(model):
    churned, kept = searcher_of(model, TEXTS, at_once=37), np.flatnonzero(np.arange(len(TEXTS)) % 5 > 1)
    churned.remove(np.setdiff1d(np.arange(len(TEXTS)), kept))
    fresh, copied = searcher_of(model, [TEXTS[row] for row in kept]), Searcher(model)
    copied.add(churned.encoded(kept))
    for text in ASKED:
        scores, rows = churned.search(churned.text_query(text), 20)
        for other in (fresh, copied):
            other_scores, other_rows = other.search(other.text_query(text), 20)
            assert (other_scores.tolist(), kept[other_rows].tolist()) == (scores.tolist(), rows.tolist())


def test_a_text_with_no_live_word_finds_nothing(model):
    searcher = searcher_of(model, ["zorblax", "", "quux"])
    searcher.remove(np.array([0, 1]))
    assert [searcher.search(searcher.text_query(text), 5)[1].tolist() for text in ("zorblax", "", "quux")] == [
        [],
        [],
        [2],
    ]


@pytest.mark.parametrize("budget", [1, 400, 10**6])
def test_postings_spend_their_budget_on_the_rarest_terms(budget):
    chance = np.random.default_rng(0)
    matrix = (chance.random((900, 12)) < np.linspace(0.02, 0.9, 12)) * chance.random((900, 12)).astype(np.float32)
    postings, eligible = Postings(), chance.random(900) < 0.8
    postings.reserve(12)
    for first in range(0, 900, 100):
        part = scipy.sparse.csr_array(matrix[first : first + 100])
        postings.add(first, part.indptr.astype(np.int64), part.indices, part.data)
    frequencies = np.count_nonzero(matrix, axis=0)
    assert (postings.frequencies[:12] == frequencies).all()

    read = max(1, np.count_nonzero(frequencies.cumsum() <= budget))
    expected = matrix[:, :read].sum(axis=1) * np.count_nonzero(matrix, axis=1) ** 0.25 * eligible / 8
    terms, weights = np.arange(12, dtype=np.int32)[::-1].copy(), np.full(12, 1 / 8, np.float32)
    sums, rows = split_keys(postings.overlaps(terms, weights, eligible, budget))
    assert sorted(rows) == np.flatnonzero(expected).tolist()
    np.testing.assert_allclose(sums, expected[rows], atol=0.0014 * read, rtol=0.001)


def test_a_blend_leans_toward_what_is_liked(searcher):
    def topics(like, unlike=()):
        queries = ([searcher.text_query(text) for text in side] for side in (like, unlike))
        return set(searcher.search(blend(searcher.model, *queries), 200)[1] % texts.TOPICS)

    first, second = (" ".join(texts.topic_words(topic)) for topic in (0, 1))
    assert topics([first, second, "unheard"]) == {0, 1}
    assert topics([f"{first} {second}"], [second]) == {0}
    assert topics(["unheard"], [first]) == set()


def test_a_vector_finds_its_document(searcher):
    vector = searcher.vectors(np.array([7]))[0].astype(np.float64)
    for scale in (1, 1e-200, 1e200):
        scores, rows = searcher.search(query := Query.of_vector(searcher.model, vector * scale), 1)
        assert (rows[0], round(scores[0], 3)) == (7, 1)
        assert searcher.hamming.distances(query.code, rows)[0] <= 1
    assert Query.of_vector(searcher.model, np.zeros(128)).is_void


def test_contributions_and_topic_add_up_to_the_score(model, searcher):
    query = searcher.text_query(f"{texts.word(0)} NEW0 unheard")
    scores, rows = searcher.search(query, 20)
    found = [TEXTS[row] for row in rows]
    explained = spelt_out(model.vocabulary, found, contributions(searcher, query, rows, scores))
    _, topical, covered = np.clip(searcher.likenesses(query, rows), 0, 1)
    by_words = scores - 0.1 / 1.1 * (1 - 0.75 * (1 - topical**3) * (1 - covered**6))
    for text, shared, whole in zip(found, explained, by_words, strict=True):
        added = [amount for _, amount in shared]
        assert {words[0] for words, _ in shared} == {texts.word(0), "new0", "new", "0"} & {
            *text.split(),
            *re.findall(r"new|\d+", text),
        }
        assert added == sorted(added, reverse=True)
        assert sum(added) == pytest.approx(whole, abs=1e-6)


def test_each_text_is_explained_in_its_own_spellings():
    some = ["Jams, JAMMED, jams", "nothing shared", "printers jamming the printer"]
    searcher = searcher_of(fit_model([], ModelSettings(language="english")), some)
    query = searcher.text_query("jam printer")
    for rows, expected in (([0, 1, 2], [[["jams", "jammed"]], [], [["printers", "printer"], ["jamming"]]]), ([], [])):
        shared = contributions(searcher, query, np.array(rows, np.int64), np.ones(len(rows)))
        explained = spelt_out(searcher.model.vocabulary, [some[row] for row in rows], shared)
        assert [[words for words, _ in each] for each in explained] == expected


def test_a_long_text_that_holds_every_keyword_comes_first_whatever_its_topic(model):
    keywords = " ".join(texts.topic_words(0)[:6])
    searcher = searcher_of(model, [*TEXTS, f"{keywords} {' '.join(texts.topic_words(1) + texts.topic_words(2))}"])
    assert searcher.search(searcher.text_query(keywords), 1)[1].tolist() == [len(TEXTS)]


def test_similar_terms_equal_plain_cosines_among_the_terms_in_use(model):
    searcher, word = searcher_of(model, TEXTS[:40]), TEXTS[0].split()[0]
    words = [model.vocabulary.spelling(term) for term in range(len(model.vocabulary))]
    cosines = model.vectors(words) @ searcher.text_query(word).direction.vectors()[0]
    frequencies = searcher.frequencies[: len(words)]
    scores = zip(words, cosines * frequencies / (frequencies + 2), strict=True)
    expected = {other: score for other, score in scores if score > 0 and other != word}
    found = similar_terms(searcher, word, len(words))
    assert dict(found) == pytest.approx(expected, abs=2e-6)
    assert similar_terms(searcher, word, 3) == found[:3]


def test_similar_terms_share_a_topic(searcher):
    terms, scores = zip(*similar_terms(searcher, texts.word(101), 20), strict=True)
    assert set(terms) < set(texts.topic_words(1)) - {texts.word(101)}
    assert list(scores) == sorted(scores, reverse=True)
    assert similar_terms(searcher, "unheard", 5) == []


def test_a_term_newer_than_the_model_takes_its_place_from_its_documents(model):
    searcher = searcher_of(
        model, [text + " zorblax" * (row % texts.TOPICS == 2) for row, text in enumerate(TEXTS[:300])]
    )
    terms = {term for term, _ in similar_terms(searcher, "zorblax", 5)}
    assert len(terms & set(texts.topic_words(2))) == 5
