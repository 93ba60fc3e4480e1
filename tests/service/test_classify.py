"""`classify` by neighbours: rare labels, and scores that can be acted on."""

import random

import numpy as np
import pytest

from tests.support import texts

SHARED = [texts.word(1000 + number) for number in range(300)]


def text_about(topic, chance, own=3):
    """A few words of the topic among common ones: so few that some texts are hard to place."""
    return " ".join(chance.choices(texts.topic_words(topic), k=own) + chance.choices(SHARED, k=10 - own))


def store(collection, examples):
    collection.create(auto_fit=False).add([{"text": text, "metadata": {"tag": tag}} for text, tag in examples])
    collection.fit()


def labels_of(collection, text, **options):
    return collection.post("classify", text=text, field="tag", **options)["labels"]


def scores_of(collection, text, **options):
    return {label["label"]: label["score"] for label in labels_of(collection, text, **options)}


def test_shares_add_up_and_min_score_cuts_by_score(topics):
    asked = {"text": " ".join(texts.topic_words(2)[:4] + texts.topic_words(3)[:3]), "field": "topic"}
    labels = topics.post("classify", **asked)["labels"]
    assert {label["label"] for label in labels[:2]} == {2, 3}
    assert sum(label["share"] for label in labels) == pytest.approx(1, abs=1e-5)
    assert sum(label["score"] for label in labels) <= 1
    for method in ("neighbors", "kernel"):
        every = topics.post("classify", **asked, method=method)["labels"]
        assert topics.post("classify", **asked, method=method, min_score=every[0]["score"])["labels"] == every[:1]
        assert ("share" in every[0]) == (method == "neighbors")
    assert topics.refusal("classify", **asked, min_score=1.5)[0] == 422


def test_a_filter_and_an_id_decide_who_votes(topics):
    [own], [other] = (topics.post("classify", id="d2", field="topic", filter={"topic": n})["labels"] for n in (2, 5))
    assert (own["label"], own["share"], other["label"], other["share"]) == (2, 1, 5, 1)
    assert own["score"] > 0.8
    assert other["score"] < 0.5
    assert 2 not in [label["label"] for label in topics.post("classify", id="d2", field="n")["labels"]]
    assert topics.post("classify", id="d2", field="nothing")["labels"] == []


def test_only_labelled_documents_vote(collection):
    collection.add([{"text": f"printer jams {number}", "metadata": {"tag": None}} for number in range(150)])
    collection.add([{"text": "printer", "metadata": {"tag": ["print", True, 1, "print"]}}])
    assert sorted(repr(label["label"]) for label in labels_of(collection, "printer jams")) == ["'print'", "1", "True"]


def test_a_rare_label_is_found_without_robbing_the_common_ones(collection):
    chance, sizes = random.Random(0), {0: 400, 1: 400, 2: 10, 3: 10}

    def question(topic):
        """Its tag shows in one word of a few, and its other words might be any tag's."""
        return " ".join([chance.choice(texts.topic_words(topic)[:3]), *chance.choices(SHARED[:60], k=7)])

    store(collection, [(question(topic), topic) for topic, size in sizes.items() for _ in range(size)])
    right = {topic: [labels_of(collection, question(topic))[0]["label"] == topic for _ in range(25)] for topic in sizes}
    assert np.mean(right[2] + right[3]) >= 0.7
    assert np.mean(right[0] + right[1]) >= 0.94


def test_an_unrelated_text_seldom_gets_a_half_though_one_label_has_most_of_the_vote(collection):
    chance = random.Random(0)
    store(collection, [(text_about(topic, chance), topic) for topic in [0] * 360 + [1, 2] * 120])
    foreign = [texts.word(5000 + number) for number in range(200)]
    asked = [" ".join(chance.choices(foreign, k=7) + chance.choices(SHARED, k=3)) for _ in range(40)]
    best = [labels_of(collection, text)[0] for text in asked]
    assert sum(label["share"] >= 0.5 for label in best) >= 12
    assert sum(label["score"] >= 0.5 for label in best) <= 4
    assert sum(scores_of(collection, text_about(0, chance)).get(0, 0) >= 0.5 for _ in range(40)) >= 28


def test_higher_scores_are_right_more_often(collection):
    chance = random.Random(0)
    examples = [(text_about(n % 5, chance, own=chance.randint(0, 5)), n % 5) for n in range(1200)]
    store(collection, examples[200:])
    best = [labels_of(collection, text)[0] for text, _ in examples[:200]]
    right = np.array([label["label"] == topic for label, (_, topic) in zip(best, examples, strict=False)])
    scores = np.array([label["score"] for label in best])
    assert right[scores >= 0.8].mean() >= 0.9
    assert right[scores < 0.5].mean() < 0.65
    assert scores.mean() == pytest.approx(right.mean(), abs=0.12)


def test_labels_that_the_text_does_not_decide_get_low_scores(collection):
    chance = random.Random(0)
    store(collection, [(text_about(n % 5, chance), chance.randrange(4)) for n in range(600)])
    assert np.mean([labels_of(collection, text_about(n % 5, chance))[0]["score"] for n in range(40)]) < 0.45


def test_labels_that_go_together_do_not_compete(collection):
    chance, tags = random.Random(0), [["python", "django"], ["python", "numpy"], ["rust"]]
    store(collection, [(text_about(n % 3, chance, own=6), tags[n % 3]) for n in range(300)])
    scores = scores_of(collection, text_about(0, chance, own=8), min_score=0.2)
    assert scores.keys() == {"python", "django"}
    assert min(scores.values()) > 0.8


def test_a_document_with_very_many_labels_gives_a_hundred(collection):
    collection.add([{"text": "printer jams", "metadata": {"tag": list(range(5000))}}])
    assert len(labels_of(collection, "printer jams")) == 100


def test_one_example_is_enough_for_its_copy_but_not_for_a_shared_word(collection):
    collection.add([{"text": "The printer jams on every job", "metadata": {"tag": "hardware"}}])
    assert scores_of(collection, "The printer jams on every job")["hardware"] > 0.9
    assert scores_of(collection, "Rain is expected on the coast")["hardware"] < 0.5
    assert scores_of(collection, "the")["hardware"] < 0.5
