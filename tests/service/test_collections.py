import pytest

from tests.support import texts
from tests.support.servers import Service, failure, wait_until

DEFAULTS = {
    "method": "reflective",
    "bits": 128,
    "language": "auto",
    "seed": 0,
    "reflections": 2,
    "seed_entries": 5,
    "auto_fit": True,
}


def test_the_first_write_creates_a_collection(service, collection):
    assert failure(collection.request("GET"))[:2] == (404, "collection_not_found")
    collection.add({"a": "printer jams", "b": "printer jams", "c": "late invoice"})
    info = collection.info()
    assert (info["name"], info["documents"], info["buckets"], info["settings"]) == (collection.name, 3, 2, DEFAULTS)
    assert (info["model"]["version"], info["model"]["documents"], info["model"]["fitting"]) == (0, 0, False)
    assert info in service.http.get("/collections").json()["collections"]


def test_creating_again_is_harmless_unless_settings_differ(collection):
    collection.create(method="lsb", bits=64).add({"a": "kept"})
    assert collection.create(method="lsb", bits=64).call("PUT")["documents"] == 1
    status, code, message = failure(collection.request("PUT", json={"bits": 128}))
    assert (status, code, "bits=64" in message) == (409, "settings_conflict", True)
    assert len(collection.post("hash", texts=["x"])["codes"][0]) == 16


@pytest.mark.parametrize(
    "settings",
    [{"bits": 100}, {"bits": "128"}, {"method": "lsh"}, {"language": "elvish"}, {"seed_entries": 200}, {"size": 1}],
)
def test_a_bad_setting_is_named_and_creates_nothing(collection, settings):
    status, code, message = failure(collection.request("PUT", json=settings))
    assert (status, code, next(iter(settings)) in message) == (422, "invalid_request", True)
    assert collection.request("GET").status_code == 404


@pytest.mark.parametrize("name", ["a b", "a{b}", "x" * 129, "-a", "é", "a%0A", "a:b"])
def test_a_bad_name_is_refused(service, name):
    for method in ("PUT", "GET", "DELETE"):
        assert failure(service.collection(name).request(method))[:2] == (422, "invalid_request")


def test_a_dropped_name_starts_afresh(service, collection):
    collection.create(bits=64).add({"a": "old"})
    collection.call("DELETE")
    assert collection.refusal("search", text="old")[:2] == (404, "collection_not_found")
    assert failure(collection.request("DELETE"))[0] == 404
    assert collection.name not in [info["name"] for info in service.http.get("/collections").json()["collections"]]
    collection.add({"b": "new"})
    assert (collection.info()["settings"], [each["id"] for each in collection.documents()]) == (DEFAULTS, ["b"])


def test_language_chooses_the_stemmer(service, collection):
    collection.create(language="german").add({"cats": "die Katzen schlafen", "bill": "die Rechnung"})
    assert collection.hit_ids(text="Katze")[0] == "cats"
    collection.call("DELETE")
    collection.create(language="none").add({"cats": "die Katzen schlafen"})
    assert collection.hit_ids(text="Katze") == []


@pytest.mark.parametrize("method", ["lsb", "reflective"])
def test_fit_moves_every_document_to_a_bucket_of_the_new_model(collection, method):
    collection.create(method=method, auto_fit=False).add(texts.documents(120))
    before = collection.documents()
    model = collection.fit()["model"]
    assert (model["version"], model["documents"], model["fitting"]) == (1, 120, False)
    after = collection.documents()
    assert [each["code"] for each in after] == collection.post("hash", texts=[each["text"] for each in after])["codes"]
    for old, new in zip(before[:20], after, strict=False):
        assert new["id"] in collection.call("GET", f"/buckets/{new['code']}")["ids"]
        assert collection.call("GET", f"/buckets/{old['code']}") == {"ids": [], "model_version": 1}


def test_fit_without_waiting_is_accepted_and_happens(collection):
    response = collection.create(auto_fit=False).request("POST", "/fit")
    assert (response.status_code, response.json()["model"]["fitting"]) == (202, True)
    wait_until(lambda: collection.info()["model"]["version"] == 1)


def test_a_restart_brings_back_the_same_codes_and_hits(store_location, tmp_path):
    def observed(posts):
        hits = [posts.post(route, id="d7", k=30)["hits"] for route in ("search", "neighbors")]
        return posts.info(), posts.documents(), hits, posts.post("search", text="zorblax")["hits"]

    with Service(tmp_path, store_location) as service:
        posts = service.collection("posts").create(auto_fit=False)
        posts.add(texts.documents(700))
        posts.fit()
        posts.add({"d3": "replaced by zorblax", "new": "zorblax again"})
        posts.post("delete", filter={"n": {"$gte": 650}})
        posts.call("PATCH", "/documents/d13", json={"metadata": {"seen": True}})
        before = observed(posts)
        service.kill()
        service.start()
        assert observed(posts) == before


def test_health_and_errors_of_the_framework(service):
    assert [service.http.get(path).status_code for path in ("/healthz", "/readyz", "/docs")] == [200] * 3
    assert failure(service.http.get("/nowhere"))[:2] == (404, "route_not_found")
    assert failure(service.http.post("/healthz"))[:2] == (405, "method_not_allowed")
