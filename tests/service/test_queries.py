import pytest

from tests.support import texts

QUERY = " ".join(texts.topic_words(2)[:8])


def topics_of(result):
    return {hit["metadata"]["topic"] for hit in result["hits"]}


def distance(first, second):
    return (int(first, 16) ^ int(second, 16)).bit_count()


@pytest.mark.parametrize("method", ["reflective", "lsb"])
def test_three_documents_need_no_fit(collection, method):
    collection.create(method=method)
    collection.add({"late": "the invoice is late", "jams": "printer jams", "jammed": "printer jammed again"})
    assert set(collection.hit_ids(text="the printer is jammed")[:2]) == {"jams", "jammed"}


@pytest.mark.parametrize("route", ["search", "neighbors"])
def test_a_short_collection_gives_a_short_list(collection, route):
    assert collection.create().hit_ids(route, text="printer") == []
    for count in (1, 2):
        collection.add({str(count): f"printer {count}"})
        assert len(collection.hit_ids(route, text="printer", k=10)) == count


@pytest.mark.parametrize("route", ["search", "neighbors"])
@pytest.mark.parametrize("text", ["?!", "zzqxv", ""])
def test_no_known_word_gives_no_hits(topics, route, text):
    assert topics.hit_ids(route, text=text) == []


def test_a_word_newer_than_the_model_is_found_at_once(collection):
    collection.create(auto_fit=False).add(texts.documents(900))
    collection.fit()
    collection.add({"a": f"zorblax {texts.texts(2, seed=5)[0]}", "b": f"{texts.texts(2, seed=5)[1]} zorblax"})
    assert set(collection.hit_ids(text="zorblax", k=2)) == {"a", "b"}


def test_hits_are_on_topic_and_best_first(topics):
    result = topics.post("search", text=QUERY, k=50)
    scores = [hit["score"] for hit in result["hits"]]
    assert (topics_of(result), len(scores), result["model_version"]) == ({2}, 50, 1)
    assert scores == sorted(scores, reverse=True)
    assert set(result["hits"][0]) == {"id", "score", "distance", "metadata"}
    assert set(result) == {"hits", "model_version", "took_ms"}


def test_a_document_is_its_own_best_hit_unless_asked_for_by_id(topics):
    text = topics.call("GET", "/documents/d5")["text"]
    own, *others = topics.post("search", text=text, k=6, include_text=True, exact=True)["hits"]
    assert (own["id"], own["score"], own["distance"], own["text"]) == ("d5", 1, 0, text)
    assert topics.post("search", id="d5", k=5, include_text=True, exact=True)["hits"] == others
    assert topics.refusal("search", id="nope")[:2] == (404, "document_not_found")


def test_min_score_cuts_the_list(topics):
    hits = topics.post("search", text=QUERY, k=1200)["hits"]
    assert len(hits) == 1200
    assert all(0 <= hit["score"] <= 1 for hit in hits)
    assert topics.post("search", text=QUERY, k=1200, min_score=hits[7]["score"])["hits"] == hits[:8]


@pytest.mark.parametrize("route", ["search", "neighbors"])
def test_pages_of_identical_texts_neither_repeat_nor_skip(collection, route):
    collection.add({f"copy{number}": "the same text" for number in range(25)})
    pages = [collection.hit_ids(route, text="same text", k=4, offset=offset) for offset in range(0, 32, 4)]
    assert [id for page in pages for id in page] == [f"copy{number}" for number in range(25)]


def test_pages_of_a_search_make_one_ranking(topics):
    pages = [topics.hit_ids(text=QUERY, k=150, offset=offset) for offset in range(0, 600, 150)]
    assert [id for page in pages for id in page] == topics.hit_ids(text=QUERY, k=600, exact=True)


@pytest.mark.parametrize("route", ["search", "neighbors"])
def test_a_filter_comes_before_the_candidates(collection, route):
    documents = texts.documents(10_000)
    for unrelated in documents[::6][:12]:
        unrelated["metadata"]["tag"] = "x"
    collection.create(auto_fit=False).add(documents)
    hits = collection.post(route, text=QUERY, filter={"tag": "x"}, k=10)["hits"]
    assert [hit["metadata"]["tag"] for hit in hits] == ["x"] * 10


def test_a_mistyped_operand_is_an_error(topics):
    assert topics.refusal("search", text=QUERY, filter={"topic": "2"})[:2] == (422, "invalid_filter")


def test_a_filter_may_list_many_values_but_not_many_conditions(topics):
    assert len(topics.hit_ids(text=QUERY, filter={"n": {"$in": [*range(5000)]}})) == 10
    refusal = topics.refusal("search", text=QUERY, filter={"$or": [{"n": n} for n in range(5000)]})
    assert "NEARBIT_MAX_FILTER_CONDITIONS" in refusal[2]
    assert "10000 characters" in topics.refusal("search", text=QUERY, filter={"n" * 10_001: 1})[2]


def test_like_and_unlike(topics):
    both = topics.post("search", like=[{"id": "d0"}, {"id": "d1"}], k=100)
    assert topics_of(both) == {0, 1}
    assert not {"d0", "d1"} & {hit["id"] for hit in both["hits"]}
    mixed = {"text": " ".join(texts.topic_words(0) + texts.topic_words(1))}
    assert topics_of(topics.post("search", like=[mixed], unlike=[{"id": "d1"}, {"id": "d7"}], k=100)) == {0}
    assert topics.hit_ids(like=[{"id": "d3"}]) == topics.hit_ids(id="d3")
    assert "128 numbers" in topics.refusal("search", like=[{"vector": [1, 2]}])[2]
    assert "unlike goes with like" in topics.refusal("search", text="x", unlike=[{"id": "d1"}])[2]


def test_explain_names_the_shared_terms_as_the_hit_spells_them(collection):
    collection.add({"a": "The printer JAMMED, and it jams again", "b": "late invoice"})
    first, second = collection.post("search", text="jamming printers today", explain=True)["hits"]
    assert [(term["term"], term["words"]) for term in first["terms"]] == [
        ("jammed", ["jammed", "jams"]),
        ("printer", ["printer"]),
    ]
    assert 0.8 * first["score"] < sum(term["score"] for term in first["terms"]) < first["score"]
    assert (second["terms"], "text" in first) == ([], False)


@pytest.mark.parametrize("radius", [0, 3, 20, 128, 999])
def test_a_ball_is_exact_and_inclusive(topics, radius):
    documents = topics.documents()
    code = documents[8]["code"]
    near = sorted(((distance(code, each["code"]), each["id"]) for each in documents), key=lambda pair: pair[0])
    expected = [pair for pair in near if pair[0] <= radius]
    result = topics.post("neighbors", code=code, radius=radius, model_version=1)
    assert ([(hit["distance"], hit["id"]) for hit in result["hits"]], result["total"]) == (expected, len(expected))
    others = [id for _, id in expected if id != "d8"]
    page = topics.post("neighbors", id="d8", radius=radius, k=3, offset=2)
    assert ([hit["id"] for hit in page["hits"]], page["total"]) == (others[2:5], len(others))
    assert topics.hit_ids("neighbors", text=documents[8]["text"]) == [id for _, id in near[:10]]


def test_the_histogram_adds_up_to_each_ball(topics):
    query = {"id": "d8", "filter": {"n": {"$lt": 700}}}
    counts = topics.post("neighbors", **query, histogram=True)["histogram"]
    assert (len(counts), sum(counts)) == (129, 699)
    for radius in (0, 10, 70):
        assert sum(counts[: radius + 1]) == topics.post("neighbors", **query, radius=radius, k=1)["total"]


def test_a_code_belongs_to_one_model(topics):
    assert topics.refusal("neighbors", code="0" * 32, model_version=0)[:2] == (409, "model_version_conflict")
    for code in ("0" * 30, "g" * 32, "0 " * 16):
        assert "32 hexadecimal digits" in topics.refusal("neighbors", code=code)[2]
        assert topics.request("GET", f"/buckets/{code}").status_code == 422


@pytest.mark.parametrize("route", ["search", "neighbors"])
def test_a_batch_answers_as_its_queries_would(topics, route):
    queries = [{"text": QUERY}, {"id": "d1", "k": 3, "filter": {"topic": 4}}, {"text": "zzqxv"}]
    results = topics.post(f"{route}/batch", queries=queries)["results"]
    assert [result["hits"] for result in results] == [topics.post(route, **query)["hits"] for query in queries]
    assert topics.refusal(f"{route}/batch", queries=[{"text": "x"}, {"id": "nope"}])[2].startswith("queries.1: ")


def test_similar_terms(topics):
    terms = topics.post("terms/similar", term=texts.word(300).upper(), k=5)["terms"]
    assert len({term["term"] for term in terms} & set(texts.topic_words(3)[1:])) == 5
    assert topics.post("terms/similar", term="zzqxv") == {"terms": []}
