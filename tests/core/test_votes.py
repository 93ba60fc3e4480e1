import numpy as np
import pytest

from sketchcore.model.fit import fit_model
from sketchcore.model.settings import ModelSettings
from sketchcore.search.confidence import count_votes
from sketchcore.search.searcher import Encoded, Searcher
from sketchcore.search.votes import Voters, weigh_voters
from tests.support import texts

SHORT = texts.texts(600)
# Of one to four short ones, so that their weights are evened out fully, partly and not at all.
TEXTS = [" ".join(SHORT[number : number + 1 + number % 4]) for number in range(300)]


@pytest.fixture(scope="module")
def model():
    return fit_model(SHORT, ModelSettings())


def searcher_of(model, some):
    searcher = Searcher(model)
    searcher.add(Encoded.of(model, some))
    return searcher


def test_copies_share_one_vote(model):
    searcher = searcher_of(model, [SHORT[0]] * 10 + [SHORT[1]])
    weights = weigh_voters(searcher, searcher.text_query(f"{SHORT[0]} {SHORT[1]}"), np.arange(11)).weights
    assert 0.5 < weights[:10].sum() / weights[10] < 3


@pytest.mark.parametrize("count", [1, 7, 100])
def test_weights_equal_a_plain_ridge_regression(model, count):
    searcher = searcher_of(model, TEXTS)
    query = searcher.text_query(f"{SHORT[500]} unheard")
    rows = searcher.search(query, count)[1]
    everyone = [query, *map(searcher.row_query, rows)]
    words = np.zeros((len(everyone), len(searcher.frequencies)))
    for row, each in zip(words, everyone, strict=True):
        evened = each.weights ** np.clip(each.length / 50, 0.5, 1)
        row[each.terms] = evened * np.linalg.norm(each.weights) / np.linalg.norm(evened)
    topics = np.concatenate([each.direction.vectors() for each in everyone])
    lexical, topical = words @ words.T, (topics @ topics.T).clip(0)
    likeness = 0.55 * lexical + 0.3 * lexical**3 + 0.15 * topical**3
    expected = np.linalg.solve(likeness[1:, 1:] + 0.3 * np.eye(count), likeness[0, 1:])
    voters = weigh_voters(searcher, query, rows)
    np.testing.assert_allclose(voters.weights, expected, atol=1e-5)
    assert voters.explained == pytest.approx(expected @ searcher.likenesses(query, rows)[0], abs=1e-5)
    np.testing.assert_array_equal(voters.nearest, (likeness[1:, 1:] - 9 * np.eye(count)).argmax(axis=1))


def count_of(weights, examples):
    """Each voter has a label of its own."""
    voters = Voters(np.array(weights), np.roll(np.arange(len(weights)), 1), 0.6, 0.9, 10, 10)
    return count_votes(voters, np.eye(len(weights), dtype=bool), np.array(examples))


def test_of_two_equal_votes_the_rarer_label_wins_and_a_tie_gets_no_more_than_half():
    assert count_of([0.4, 0.4], [160, 10]).shares() == pytest.approx([0.2, 0.8])
    first, second = count_of([0.4, 0.4], [10, 10]).confidences()
    assert 0.4 < first == second < 0.5


def test_a_huge_collection_does_not_doubt_a_close_match():
    assert count_of([0.9], [10**7]).confidences() > 0.9


def test_a_label_without_a_positive_vote_is_left_out():
    assert count_of([-0.1, 0.5, 0], [5, 5, 5]).labels.tolist() == [1]
    assert count_of([0.0], [5]) is None
