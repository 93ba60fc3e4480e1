"""Every part of an answer comes from the one version of a document that passed the filter."""

import json
from itertools import cycle

import pytest

from tests.support.copies import passage
from tests.support.workers import repeating

PUBLIC = {"vis": "public"}
OPEN, SECRET = f"printer {passage(0)}", f"printers {passage(1)}"
FILLERS = [{"id": f"f{n}", "text": f"printer {passage(2 + n)}", "metadata": PUBLIC} for n in range(4)]


def version(text, vis, id="x"):
    return {"id": id, "text": text, "metadata": {"vis": vis}}


def test_no_route_mixes_the_versions_of_a_document_that_keeps_changing(here, there):
    here.add([*FILLERS, version(SECRET, "public", "bait"), version(OPEN, "public")])
    [open_code, secret_code] = here.post("hash", texts=[OPEN, SECRET])["codes"]
    writes = cycle(
        [
            lambda: there.add([version(SECRET, "private")]),
            lambda: there.add([version(OPEN, "public")]),
            lambda: there.call("PATCH", "/documents/x", json={"metadata": {"vis": "private"}}),
            lambda: here.add([version(OPEN, "public")]),
        ]
    )
    query = {"text": OPEN, "k": 3, "filter": PUBLIC, "include_text": True, "explain": True}
    distinct = query | {"text": "printer", "k": 5, "distinct": 0.8}
    with repeating(lambda: next(writes)()):
        for _ in range(25):
            queries = [query, distinct, query | {"exact": True}]
            for asked, result in zip(queries, here.post("search/batch", queries=queries)["results"], strict=True):
                assert [hit["metadata"] for hit in result["hits"]] == [PUBLIC] * asked["k"]
                for hit in (hit for hit in result["hits"] if hit["id"] == "x"):
                    assert hit["text"] == OPEN
                    assert "printer" in [term["term"] for term in hit["terms"]]
            assert here.hit_ids("duplicates", text=SECRET, filter=PUBLIC) == ["bait"]
            [fetched] = here.post("fetch", ids=["x"])["documents"]
            assert (fetched["text"], fetched["code"]) in [(OPEN, open_code), (SECRET, secret_code)]


def test_a_document_that_is_replaced_meanwhile_is_not_dropped(site, here, there):
    here.add([version(OPEN, "public", "first"), version(OPEN, "public")])
    edits = cycle([f"{OPEN} one", f"{OPEN} two"])
    with repeating(lambda: there.add([version(next(edits), "public")])):
        for _ in range(25):
            assert here.hit_ids(text=OPEN, include_text=True) == ["first", "x"]
            assert here.hit_ids("duplicates", id="first") == ["x"]
            assert [group["id"] for group in here.post("duplicates")["groups"]] == ["first"]
    assert f"'{here.name}'" not in site.workers[0].log.read_text(), "a replacement is no loss"


@pytest.mark.parametrize(
    "usurper",
    [version(SECRET, "private"), version(SECRET, "private", "y"), version(OPEN, "private") | {"title": "Secret"}],
    ids=["text", "id", "title"],
)
def test_a_number_that_names_another_text_is_never_read_as_the_old_one(here, stored, usurper):
    """The state between a failover and the worker's next look at the log, held for as long as the test needs."""
    here.add([version(OPEN, "public")])
    here.post("duplicates", text=OPEN)
    stored.commit(documents={0: json.dumps(usurper).encode()})
    for route, body in [
        ("search", {"text": "printer", "filter": PUBLIC, "include_text": True}),
        ("duplicates", {"text": OPEN, "filter": PUBLIC}),
        ("fetch", {"ids": ["x"]}),
    ]:
        assert here.refusal(route, **body)[:2] == (503, "store_unavailable")
    assert here.call("GET", "/documents")["documents"] == []
