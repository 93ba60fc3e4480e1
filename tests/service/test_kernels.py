import numpy as np
import pytest

from tests.support import texts
from tests.support.servers import failure

LINEAR = {"degree": 1, "coef0": 0}
KERNELS = [
    {},
    {"degree": 3, "gamma": 0.5, "coef0": 2},
    {"type": "gaussian", "gamma": 0.5},
    {"type": "gaussian", "gamma": 3},
]
QUERY = " ".join(texts.topic_words(2)[:8])


def vectors(rows):
    return [{"vector": row} for row in np.asarray(rows).tolist()]


def column(result, name):
    return np.array([score[name] for score in result["scores"]])


def features(collection, items, **options):
    return np.array(collection.post("sketch", items=items, **options)["features"])


def true_kernel(kernel, x, y):
    if kernel.get("type") == "gaussian":
        return np.exp(-kernel["gamma"] * ((x - y) ** 2).sum(axis=1))
    return (kernel.get("gamma", 1) * y @ x + kernel.get("coef0", 1)) ** kernel.get("degree", 2)


@pytest.mark.parametrize("kernel", KERNELS)
def test_raw_vectors_need_no_collection(service, kernel):
    rows = np.random.default_rng(0).normal(size=(41, 20)) / 6
    query, *candidates = vectors(rows)
    body = {"query": query, "candidates": candidates, "kernel": kernel, "exact": True}
    result = service.http.post("/score", json=body).json()
    np.testing.assert_allclose(column(result, "exact"), true_kernel(kernel, rows[0], rows[1:]))
    assert (np.abs(column(result, "estimate") - column(result, "exact")) < 5 * column(result, "std_error")).all()
    sketched = service.http.post("/sketch", json={"items": vectors(rows), "kernel": kernel}).json()
    assert sketched["sketch"] == result["sketch"] == {"method": result["sketch"]["method"], "size": 2048, "seed": 0}
    assert result["sketch"]["method"] != "auto"
    rows = np.array(sketched["features"])
    np.testing.assert_allclose(rows[1:] @ rows[0], column(result, "estimate"), atol=1e-9)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_text_and_its_id_stand_for_one_unit_vector(topics, kernel):
    text = topics.call("GET", "/documents/d0")["text"]
    candidates = [{"text": text}, {"id": "d6"}, {"id": "d1"}, {"text": ""}]
    result = topics.post("score", query={"id": "d0"}, candidates=candidates, kernel=kernel, exact=True)
    exact, unit = column(result, "exact"), np.ones((1, 1))
    assert exact[0] == pytest.approx(true_kernel(kernel, unit[0], unit)[0], rel=1e-5)
    assert exact[0] > exact[1] > exact[2]
    assert (np.abs(column(result, "estimate") - exact) <= 5 * column(result, "std_error") + 1e-4).all()
    by_id, by_text = features(topics, [{"id": "d0"}, {"text": text}], kernel=kernel)
    assert (by_id == by_text).all()


def test_a_pair_is_the_outer_product_of_vectors_of_any_widths(topics):
    def pair(document, vector):
        return {"pair": [{"id": document}, {"vector": vector}]}

    options = {"kernel": LINEAR, "exact": True}
    [cosine] = column(topics.post("score", query={"id": "d0"}, candidates=[{"id": "d6"}], **options), "exact")
    [score] = topics.post("score", query=pair("d0", [1, 2, 3]), candidates=[pair("d6", [1, 0, 2])], **options)["scores"]
    assert score["exact"] == pytest.approx(7 * cosine)
    assert abs(score["estimate"] - score["exact"]) < 5 * score["std_error"] < 2
    assert features(topics, [pair("d0", [1, 2, 3])], sketch={"size": 64, "method": "spectral"}).shape == (1, 64)


def test_work_is_bounded(topics):
    options = {"sketch": {"size": 65_536}, "kernel": {"degree": 8}}
    scoring = topics.refusal("score", query={"id": "d1"}, candidates=[{"id": "d2"}] * 1000, **options)
    for status, _, message in (scoring, topics.refusal("neighbors", id="d1", radius=128, rerank=options)):
        assert (status, "NEARBIT_MAX_SKETCH_WORK" in message) == (422, True)


def test_no_candidates_give_no_scores(topics):
    assert topics.post("score", query={"id": "d0"}, candidates=[])["scores"] == []


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"items": [{"text": "x"}]}, "needs a collection"),
        ({"items": vectors([[1]]) + vectors([[1, 2]])}, "1 and 2 numbers"),
        ({"items": [{"pair": vectors([[1], [2]])}, {"vector": [1]}]}, "every item is a pair"),
        ({"items": [{"pair": [{"pair": vectors([[1], [2]])}, {"vector": [1]}]}]}, "cannot hold pairs"),
        ({"items": [{"vector": []}]}, "items.0.vector"),
        ({"items": vectors([[1e200]])}, "overflow"),
        ({"kernel": {"coef0": -1}}, "kernel.coef0"),
        ({"kernel": {"type": "gaussian", "degree": 2}}, "only gamma"),
        ({"sketch": {"method": "magic"}}, "method must be one of"),
        ({"sketch": {"size": 10**12}}, "NEARBIT_MAX_SKETCH_SIZE"),
        ({"items": vectors([[1]] * 1000), "sketch": {"size": 65_536}}, "NEARBIT_MAX_SKETCH_VALUES"),
        ({"items": vectors([[1] * 60_000]), "sketch": {"size": 65_536, "method": "gaussian"}}, "bytes"),
    ],
)
def test_what_cannot_be_sketched_is_explained(service, body, named):
    status, _, message = failure(service.http.post("/sketch", json={"items": vectors([[1, 2]])} | body))
    assert status == 422
    assert named in message


def test_rerank_orders_the_whole_ball_by_sketched_score(topics):
    ball = topics.hit_ids("neighbors", id="d0", radius=40)
    result = topics.post("score", query={"id": "d0"}, candidates=[{"id": id} for id in ball])
    estimates = column(result, "estimate")
    best = np.argsort(-estimates)[5:25]
    page = topics.post("neighbors", id="d0", radius=40, offset=5, k=20, rerank={})
    assert ([hit["id"] for hit in page["hits"]], page["total"]) == ([ball[place] for place in best], len(ball))
    np.testing.assert_allclose([hit["estimate"] for hit in page["hits"]], estimates[best])
    assert set(topics.hit_ids("neighbors", id="d0", rerank={})) == set(ball[:10])
    assert topics.hit_ids("neighbors", text="zzqxv", rerank={}) == []
    assert "needs a text or an id" in topics.refusal("neighbors", code="0" * 32, rerank={})[2]


def assert_sums_match_the_documents(collection):
    """The kernel classifier's and `compare`'s running sums, against sums made afresh from `sketch`."""
    options = {"sketch": {"size": 256}}
    documents = [each for each in collection.documents() if each["text"]]
    sketched = features(collection, [{"id": each["id"]} for each in documents], **options)

    def mean(passes):
        return sketched[[passes(each["metadata"]) for each in documents]].mean(axis=0)

    first = documents[0]["id"]
    for query, itself in (({"text": QUERY}, None), ({"id": first}, documents[0]["metadata"])):
        [asked] = features(collection, [query], **options)
        result = collection.post(
            "classify", **query, field="topic", method="kernel", filter={"n": {"$lt": 150}}, **options
        )
        topics = {each["metadata"]["topic"] for each in documents if each["metadata"]["n"] < 150}
        expected = {
            topic: asked
            @ mean(
                lambda held, topic=topic, itself=itself: (
                    held["topic"] == topic and held["n"] < 150 and held is not itself
                )
            )
            for topic in topics
        }
        assert {label["label"]: label["score"] for label in result["labels"]} == pytest.approx(expected, abs=1e-5)

    a, b = mean(lambda held: held["topic"] == 2), mean(lambda held: True)
    result = collection.post("compare", a={"topic": 2}, b={}, **options)
    assert result["distance"] == pytest.approx(np.linalg.norm(a - b))
    assert result["similarity"] == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def test_running_sums_follow_adds_edits_deletes_and_refits(collection):
    collection.create(auto_fit=False).add(texts.documents(100))
    for change in (
        lambda: None,
        lambda: collection.add(
            [*texts.documents(120, seed=1, first=60), {"text": "", "metadata": {"topic": 2, "n": 0}}]
        ),
        lambda: collection.call("PATCH", "/documents/d2", json={"metadata": {"topic": "new"}}),
        lambda: collection.call("PATCH", "/documents/d8", json={"metadata": {"n": 999}}),
        lambda: collection.post("delete", filter={"topic": {"$in": [4, "new"]}}),
        collection.fit,
    ):
        change()
        assert_sums_match_the_documents(collection)


def test_the_kernel_classifier_finds_the_topic(topics):
    assert topics.post("classify", text=QUERY, field="topic", method="kernel")["labels"][0]["label"] == 2
    assert topics.post("classify", text="zzqxv", field="topic", method="kernel")["labels"] == []
    assert 'method "kernel"' in topics.refusal("classify", text=QUERY, field="topic", kernel={})[2]
    refusal = topics.refusal("classify", text=QUERY, field="n", method="kernel", sketch={"size": 65_536})
    assert "fewer labels" in refusal[2]


def test_compare_tells_like_sets_from_unlike(topics):
    halves = topics.post("compare", a={"topic": 0, "n": {"$lt": 600}}, b={"topic": 0, "n": {"$gte": 600}})
    others = topics.post("compare", a={"topic": 0}, b={"topic": 1})
    assert halves["similarity"] > 0.95 > others["similarity"]
    assert halves["distance"] < others["distance"] / 4
    assert "filter b" in topics.refusal("compare", a={}, b={"topic": 99})[2]
    assert topics.refusal("compare", a={}, b={"topic": "0"})[1] == "invalid_filter"
