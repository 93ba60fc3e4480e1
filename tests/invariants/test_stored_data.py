"""Invariants 10 and 11: formats and damage, and what the store forgets."""

import time

import pytest

from nearbit.engine.records import FORMAT, Entry, Header, decoded, encoded
from tests.support import texts
from tests.support.servers import failure, wait_until
from tests.support.workers import running_workers


def check_unreadable(view, advice):
    for response in (view.request("GET"), view.request("POST", "/documents", json={"documents": [{"text": "a"}]})):
        status, code, message = failure(response)
        assert (status, code) == (503, "unreadable_collection")
        assert advice in message


def test_a_log_entry_of_a_newer_format_is_refused(here, there, stored):
    assert decoded(stored.description.header, Header).format == FORMAT
    stored.commit(Entry(FORMAT + 1, stored.state))
    for view in (here, there):
        check_unreadable(view, "Upgrade nearbit")


@pytest.mark.parametrize("site", ["redis"], indirect=True)
def test_a_header_of_a_newer_format_is_refused(site, name, here, there):
    site.redis.client.hset(f"nearbit:{{{name}}}:head", "header", encoded({"format": FORMAT + 1, "of": "another shape"}))
    check_unreadable(there, "Upgrade nearbit")


@pytest.mark.parametrize("damage", [{"documents": {0: b'{"id": '}}, {"model_parts": {0: b"PK\3\4 and no more"}}])
def test_a_damaged_collection_is_refused_and_can_be_dropped(here, there, stored, damage):
    here.add({"a": "printer"})
    stored.commit(**damage)
    check_unreadable(there, "damaged")
    there.call("DELETE")
    assert stored.raw.everything() == []
    here.add({"b": "printer"})
    assert there.hit_ids(text="printer") == ["b"]


@pytest.mark.parametrize("site", ["redis"], indirect=True)
def test_a_damaged_collection_neither_stops_the_others_nor_is_read_over_and_over(site, name, here, stored, tmp_path):
    def bytes_read():
        return site.redis.client.info("stats")["total_net_output_bytes"]

    here.add(texts.documents(3000))
    stored.commit(documents={2999: b"\xff"})
    healthy = site.workers[0].collection(f"{name}-healthy")
    healthy.add({"a": "printer"})
    at_start = bytes_read()
    with running_workers(1, tmp_path, site.location) as [late]:
        when_ready = bytes_read()
        for _ in range(10):
            check_unreadable(late.collection(name), "damaged")
        assert bytes_read() - when_ready < 3 * (when_ready - at_start)
        assert late.collection(healthy.name).hit_ids(text="printer") == ["a"]
        listed = {each["name"] for each in late.http.get("/collections").json()["collections"]}
        assert listed & {name, healthy.name} == {healthy.name}
    healthy.call("DELETE")


def test_the_log_holds_no_text_and_a_refit_forgets_deleted_words(here, stored):
    here.add(texts.documents(100))
    here.add([{"id": f"zorblax{n}", "text": "zorblax", "metadata": {"zorblax": "zorblax"}} for n in range(3)])
    here.call("PATCH", "/documents/zorblax0", json={"metadata": {"more": "zorblax"}})
    here.fit()
    here.post("delete", filter={"zorblax": "zorblax"})
    assert "zorblax" not in repr(stored.log())
    assert "zorblax" in repr(stored.raw.everything())  # in the model's vocabulary
    here.fit()
    assert "zorblax" not in repr(stored.raw.everything())


def test_an_expired_document_is_gone_at_once_and_its_delete_is_logged(site, here, there, stored):
    brief = [{"id": f"brief{n}", "text": "printer jams", "ttl": 1} for n in range(10)]
    here.add({f"kept{n}": f"printer {texts.word(n)}" for n in range(10)})
    [code] = there.post("hash", texts=["printer jams"])["codes"]
    here.add(brief)
    expiry = time.time() + 1
    assert set(there.hit_ids(text="printer jams")) == {each["id"] for each in brief}
    if site.redis:
        assert {site.redis.client.ttl(key) for key in stored.raw.backup()} == {-1}

    time.sleep(max(0, expiry - time.time()))
    for view in (here, there):
        assert set(view.hit_ids(text="printer jams")) == {f"kept{n}" for n in range(10)}
        assert view.info()["documents"] == 10
        assert view.call("GET", f"/buckets/{code}")["ids"] == []
        assert view.request("GET", "/documents/brief0").status_code == 404
    wait_until(lambda: len(stored.documents()) == 10)
    removed = [number for logged in stored.log() for number in decoded(logged.entry, Entry).removed]
    assert removed == [*range(10, 20)]
    stored.check_buckets()
