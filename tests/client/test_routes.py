import asyncio
import inspect
import re
import subprocess
import sys
from datetime import UTC, date, datetime

import httpx
import numpy as np
import pytest

from nearbit import AsyncClient, Client, errors
from nearbit.client import NothingAdded, UnexpectedReply
from nearbit.requests.collections import CollectionSettings
from nearbit.requests.queries import ClassifyRequest, NeighborsRequest, SearchRequest
from tests.support import texts


def test_every_route_of_the_service_has_a_method(service, keys):
    called = set()
    hooks = {"request": [lambda request: called.add((request.method.lower(), request.url.path))]}
    with Client(service.url, keys[0], trust_env=False, event_hooks=hooks) as client:
        assert (client.health().status, client.ready().status) == ("ok", "ready")
        assert "# TYPE" in client.metrics()
        assert client.score({"vector": [1, 0]}, [{"vector": [1, 0]}], exact=True).scores[0].exact == 4
        assert len(client.sketch([{"vector": np.ones(3)}], sketch={"size": 8}).features[0]) == 8

        tickets, long_text = client.collection("all"), texts.texts(1)[0] + " again"
        assert not tickets.exists()
        assert tickets.create(bits=64, auto_fit=False).settings.bits == 64
        assert tickets.add([{"id": id, "text": long_text, "metadata": {"team": id}} for id in "ab"]).ids == ["a", "b"]
        assert "all" in [info.name for info in client.collections()]
        assert tickets.fit(wait=False).documents == tickets.info().documents == 2
        tickets.fit()
        assert tickets.patch("a", {"open": True}).metadata == {"team": "a", "open": True}
        assert tickets.fetch(["b", "z"]).missing == ["z"]
        assert tickets.page(limit=1).next_cursor
        code = tickets.hash([long_text]).codes[0]
        assert (tickets.get("a").code, tickets.bucket(code).ids) == (code, ["a", "b"])
        assert tickets.neighbors(code=code, radius=0).total == 2
        assert tickets.neighbors(id="a", rerank={}).hits[0].estimate
        assert [len(result.hits) for result in tickets.neighbors_batch([long_text, {"id": "a"}])] == [2, 1]
        assert tickets.search(id="a", include_text=True).hits[0].text == long_text
        assert [len(result.hits) for result in tickets.search_batch([long_text, "zzqxv"])] == [2, 0]
        assert tickets.similar_terms(long_text.split()[0], k=1).terms
        assert [(group.id, group.duplicates[0].id) for group in tickets.duplicates()] == [("a", "b")]
        assert [copy.id for copy in tickets.duplicates_of(id="b")] == ["a"]
        assert tickets.classify(id="a", field="team").labels[0].label == "b"
        assert tickets.score(long_text, [{"id": "a"}], exact=True).scores[0].exact == pytest.approx(4, abs=0.05)
        assert len(tickets.sketch([long_text, {"id": "a"}]).features) == 2
        assert tickets.compare({"team": "a"}, {"team": "b"}).distance == pytest.approx(0, abs=0.01)
        assert tickets.delete("a").deleted == tickets.delete_many(filter={"team": "b"}).deleted == 1
        tickets.drop()
        assert not tickets.exists()

    paths = service.http.get("/openapi.json", headers={"Authorization": f"Bearer {keys[0]}"}).json()["paths"]
    routes = {(method, re.sub(r"{\w+}", "[^/]+", path)) for path, methods in paths.items() for method in methods}
    assert len(routes) > 20
    assert not [route for route in routes if not any(m == route[0] and re.fullmatch(route[1], p) for m, p in called)]


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("search", SearchRequest),
        ("neighbors", NeighborsRequest),
        ("classify", ClassifyRequest),
        ("create", CollectionSettings),
    ],
)
def test_every_field_of_a_request_is_an_argument(topics, method, fields):
    assert {*inspect.signature(getattr(topics, method)).parameters} == {*fields.model_fields}


def test_search_passes_its_options(topics):
    query = " ".join(texts.topic_words(2)[:5])
    hits = topics.search(query, k=3, filter={"n": {"$lt": 100}}, explain=True, distinct=0.8).hits
    assert [(hit.metadata["topic"], hit.metadata["n"] < 100, bool(hit.terms)) for hit in hits] == [(2, True, True)] * 3
    assert topics.search(like=[query], unlike=[{"id": "d0"}], k=1).hits[0].metadata["topic"] == 2


def test_the_asynchronous_client_gives_the_same_answers(service, keys, topics):
    async def arriving():
        for document in texts.documents(25):
            yield document

    async def use():
        async with AsyncClient(service.url, keys[0], trust_env=False) as client:
            found = await asyncio.gather(*(client.collection("topics").search(id=f"d{n}") for n in range(3)))
            fresh = client.collection("asynchronous")
            assert (await fresh.add(arriving(), batch_size=10)).added == 25
            assert (await fresh.add(["a plain iterable"])).added == 1
            assert len([document async for document in fresh.documents(page_size=7)]) == 26
            with pytest.raises(errors.DocumentNotFound):
                await fresh.get("nobody")
            return found

    assert [result.hits for result in asyncio.run(use())] == [topics.search(id=f"d{n}").hits for n in range(3)]


def test_ids_of_every_kind_work_by_url(collection):
    ids = ["a/b", "a%2Fb", "x#1", "票 7", "search", "a?b=c", " ", "a\nb", "/a", "a//b/", "...", "%2e%2e", "a\\b", 7]
    collection.add({"id": id, "text": f"text {id}"} for id in ids)
    for id in ids:
        assert collection.get(id).text == f"text {id}"
        assert collection.delete(id).deleted == 1
    assert collection.info().documents == 0


@pytest.mark.parametrize("id", ["..", ".", "a/../..", "", None, "\ud800", pytest.param("x" * 70_000, id="long")])
def test_an_id_that_no_url_can_name_is_refused(collection, id):
    with pytest.raises(errors.InvalidRequest):
        collection.delete(id)
    assert collection.exists()


@pytest.mark.parametrize("name", ["", "..", "topics/documents/d1"])
def test_a_name_that_would_reach_another_route_is_refused(client, name):
    with pytest.raises(errors.InvalidRequest):
        client.collection(name)


def test_one_value_is_not_taken_for_many(collection):
    collection.add({"id": id, "text": id} for id in "123")
    for call in (collection.delete_many, collection.fetch, collection.add, collection.hash, collection.search_batch):
        with pytest.raises(TypeError):
            call("123")
    assert collection.delete_many([]).deleted == 0
    with pytest.raises(errors.InvalidFilter):
        collection.delete_many(filter={})
    assert collection.info().documents == 3


def test_batches_are_cut_by_count_and_by_bytes(service, keys):
    sizes = []
    hooks = {"request": [lambda request: sizes.append(request.content.count(b'"text"'))]}
    with Client(service.url, keys[0], trust_env=False, event_hooks=hooks) as client:
        client.collection("cut").add((f"text {n}" for n in range(10)), batch_size=4)
        client.collection("cut").add(["a" * 40, "b" * 400, "c" * 30, "d" * 30, "e" * 30], batch_bytes=100)
    assert sizes == [4, 4, 2, 1, 1, 2, 1]


def test_any_number_pass_the_services_limits(collection):
    ids = [str(n) for n in range(2100)]
    assert collection.add({"id": id, "text": "word"} for id in ids).ids == ids
    assert [document.id for document in collection.documents()] == ids
    assert len(collection.fetch(iter(ids)).documents) == 2100
    assert collection.delete_many(ids, dry_run=True).deleted == collection.delete_many(ids).deleted == 2100


def test_a_bad_document_fails_alone_and_keeps_its_position(collection):
    bad = [
        {"text": "x" * 500_000},
        {"text": "\ud800"},
        {"text": "a", "metadata": {"x": float("inf")}},
        {"text": "a", "metadata": {"x": object()}},
        {"body": "a"},
    ]
    summary = collection.add([each for n, document in enumerate(bad) for each in (f"good {n}", document)], batch_size=3)
    assert (summary.added, summary.failed) == (5, 5)
    assert [error.index for error in summary.errors] == [1, 3, 5, 7, 9]
    assert [id is None for id in summary.ids] == [False, True] * 5
    assert summary.errors[0].code == "body_too_large"
    with pytest.raises(NothingAdded, match="body") as refusal:
        collection.add([{"body": "a"}] * 3, batch_size=2)
    assert refusal.value.summary.failed == 3


def test_skipped_copies_keep_their_position(collection):
    documents = [{"id": n, "text": text} for n, text in enumerate(["yes", "no", "maybe", "yes"])]
    [copy] = collection.add(documents, skip_duplicates=0.8, batch_size=2).duplicates
    assert (copy.index, copy.id, copy.duplicate_of) == (3, "3", "0")


def test_dates_and_numpy_values_are_sent_as_json(collection):
    expiry = datetime(2099, 1, 2, tzinfo=UTC)
    metadata = {"day": date(2020, 1, 2), "n": np.int64(3), "big": 2**70}
    collection.add([{"id": np.int64(1), "text": "a", "metadata": metadata, "expires_at": expiry}])
    stored = collection.get(1)
    assert (stored.metadata, stored.expires_at) == ({"day": "2020-01-02", "n": 3, "big": 2**70}, expiry)


def test_moments_as_a_data_frame_holds_them_are_sent_as_dates(collection):
    class Timestamp(datetime):
        pass

    moments = [Timestamp(2020, 1, 2, 3), np.datetime64("2020-01-02T03", "ns"), np.datetime64("2020-01-02T03", "s")]
    collection.add([{"id": 1, "text": "a", "metadata": {"at": moments}}])
    assert collection.get(1).metadata == {"at": ["2020-01-02T03:00:00"] * 3}


@pytest.mark.parametrize("prefix", ["", "/", "/a%20b/nearbit", "/a%20b/nearbit/"])
def test_routes_lie_below_the_urls_path(prefix):
    asked = []
    proxy = httpx.MockTransport(lambda request: asked.append(request.url.raw_path) or httpx.Response(404))
    with Client(f"http://127.0.0.1:1{prefix}", transport=proxy) as client, pytest.raises(UnexpectedReply):
        client.collection("c").page(limit=5)
    assert asked == [f"{prefix.rstrip('/')}/collections/c/documents?limit=5".encode()]


def test_keys_come_from_arguments_or_variables(service, keys, topics, monkeypatch):
    monkeypatch.delenv("NEARBIT_API_KEY", raising=False)
    monkeypatch.setenv("NEARBIT_URL", service.url)
    monkeypatch.setenv("NEARBIT_READ_KEY", keys[1])
    with Client(trust_env=False) as reader, Client(api_key="wrong", trust_env=False) as stranger:
        assert reader.collection("topics").search(id="d1").hits
        with pytest.raises(errors.Forbidden):
            reader.collection("topics").drop()
        with pytest.raises(errors.Unauthorized):
            stranger.collections()
    with pytest.raises(errors.InvalidRequest) as refusal:
        Client(api_key="two\nlines")
    assert "lines" not in str(refusal.value)


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("from nearbit import Client", {"numba", "numpy", "pydantic", "fastapi"}),
        ("import nearbit.api.app", {"httpx"}),
    ],
)
def test_each_side_imports_only_what_it_needs(statement, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"], text=True)
    assert "nearbit" in loaded.split()
    assert not unwanted & {*loaded.split()}
