"""A title is part of its document on every route."""

import pytest

from nearbit import Client
from tests.support import texts
from tests.support.stored import Stored

JAM = {"title": " Printer\njams 票 ", "text": "since Monday"}
LATE = {"title": "Late invoice", "text": "since Monday"}


@pytest.fixture
def tickets(collection):
    collection.create(auto_fit=False).add(
        [
            {"id": "plain", "text": "since Monday"},
            {"id": "late", **LATE, "metadata": {"team": "billing"}},
            {"id": "jam", **JAM, "metadata": {"team": "hardware"}},
        ]
    )
    return collection


def titles(found):
    return {each["id"]: each["title"] for each in found if "title" in each}


def test_a_title_comes_back_wherever_the_text_does(tickets, second_service):
    expected = {"jam": JAM["title"], "late": LATE["title"]}
    assert tickets.call("PATCH", "/documents/jam", json={"metadata": {"title": "other"}})["title"] == JAM["title"]
    for view in (tickets, second_service.collection(tickets.name)):
        assert view.call("GET", "/documents/jam").items() >= JAM.items()
        assert titles(view.documents()) == expected
        assert titles(view.post("fetch", ids=["jam", "late", "plain"])["documents"]) == expected
        assert titles(view.post("search", text="monday", include_text=True)["hits"]) == expected
        assert titles(view.post("search", text="monday", explain=True)["hits"]) == {}
    tickets.add({"jam": "since Monday"})
    assert titles(tickets.documents()) == {"late": LATE["title"]}


def test_a_title_is_searched_and_explained(tickets, second_service):
    for view in (tickets, second_service.collection(tickets.name)):
        best = view.post("search", text="printers", explain=True)["hits"][0]
        assert (best["id"], [term["words"] for term in best["terms"]]) == ("jam", [["printer"]])
    tickets.add({"toner": "printer toner"})
    for query in ({"id": "toner"}, {"like": [{"id": "toner"}]}, {"like": [{"title": "Printer", "text": ""}]}):
        assert tickets.hit_ids(**query, filter={"team": {"$exists": True}})[0] == "jam"


def test_a_query_with_a_title_is_read_as_the_document_was(tickets):
    code = tickets.call("GET", "/documents/jam")["code"]
    titled, bare = tickets.post("hash", texts=[JAM, JAM["text"]])["codes"]
    assert titled == code != bare
    best = tickets.post("search", **JAM)["hits"][0]
    assert (best["id"], best["score"]) == ("jam", pytest.approx(1, abs=0.01))
    assert tickets.hit_ids("neighbors", **JAM, radius=0) == ["jam"]
    for query, team in [(JAM, "hardware"), (LATE, "billing")]:
        assert tickets.post("classify", **query, field="team")["labels"][0]["label"] == team
    own, other = tickets.post("score", query=JAM, candidates=[{"id": "jam"}, {"id": "plain"}], exact=True)["scores"]
    assert own["exact"] == pytest.approx(4, abs=0.01)
    assert other["exact"] < 3.9


@pytest.mark.parametrize("route", ["search", "neighbors", "duplicates"])
def test_a_title_without_a_text_is_no_query(tickets, route):
    for rest in ({}, {"id": "jam"}):
        assert tickets.refusal(route, title="Printer", **rest)[2] == "title: goes with text, which may be empty."


def test_copies_are_judged_on_title_and_text(tickets):
    sent = [{"id": "again", **JAM}, {"id": "new", "title": "No sound", "text": "since Monday"}]
    sent.append({"id": "newer", "title": "Dark screen", "text": "since Monday"})
    result = tickets.call("POST", "/documents?skip_duplicates=0.8", json={"documents": sent})
    assert [(each["id"], each["duplicate_of"]) for each in result["duplicates"]] == [("again", "jam")]
    tickets.add(sent)
    assert tickets.hit_ids("duplicates", **JAM) == ["jam", "again"]
    assert tickets.hit_ids("duplicates", id="jam") == ["again"]
    assert tickets.post("duplicates")["groups"] == [{"id": "jam", "duplicates": [{"id": "again", "similarity": 1}]}]
    for query in (JAM, {"id": "jam"}):
        assert set(tickets.hit_ids(**query, distinct=0.8)) == {"plain", "late", "new", "newer"}


def test_a_model_learns_from_titles(collection):
    collection.create(auto_fit=False).add([{"title": text} for text in texts.texts(120)])
    assert collection.fit()["model"]["terms"] > 100
    assert {each["text"] for each in collection.documents()} == {""}


def test_a_document_without_a_title_keeps_its_id_and_its_record(service, collection):
    result = collection.add([{"text": "a", "title": title} for title in (None, "", " \n", "b", "c")])
    assert result["ids"][:3] == ["04e821dd5c405a14e6e7b4934a993fc3"] * 3  # as release 0.1.0 derives it
    assert len({*result["ids"]}) == 3
    with Stored(service.store, collection.name) as stored:
        assert repr(stored.raw.everything()).count('"title"') == 2


def test_the_client_sends_and_returns_titles(service, tickets):
    with Client(service.url) as client:
        remote = client.collection(tickets.name)
        assert (remote.get("jam").title, remote.get("plain").title) == (JAM["title"], None)
        assert remote.search(**JAM, include_text=True).hits[0].title == JAM["title"]
        assert remote.neighbors(**JAM).hits[0].id == remote.duplicates_of(**JAM)[0].id == "jam"
        assert remote.classify(**JAM, field="team").labels[0].label == "hardware"
        assert remote.hash([JAM]).codes == [remote.get("jam").code]
