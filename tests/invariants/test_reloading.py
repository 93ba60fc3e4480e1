"""Invariant 4: a worker whose place in the log is gone starts again from the store."""

from nearbit.engine.records import FORMAT, Entry
from tests.support import texts
from tests.support.servers import failure
from tests.support.workers import agreed_answer, frozen


def test_after_the_log_was_trimmed(site, here, there, stored):
    here.add({"deleted": "printer", "kept": "printer jams"})
    assert there.info()["documents"] == 2
    with frozen(site.workers[1].process.pid):
        here.call("DELETE", "/documents/deleted")
        deletion = stored.head
        for _ in range(3):
            stored.commit(Entry(FORMAT, stored.state, patched=[1] * 100_000))
        here.add({"added": "printer"})
        assert stored.has_trimmed(deletion)
    assert there.hit_ids(text="printer") == ["added", "kept"]


def test_after_a_failover_to_a_history_as_long_as_the_lost_one(site, here, there, stored):
    here.add({"kept": "printer jams"})
    backup = stored.raw.backup()
    here.add({"lost": "printer"})
    assert there.hit_ids(text="printer") == ["lost", "kept"]
    sequence = stored.head.sequence
    with frozen(site.workers[1].process.pid):
        stored.raw.restore(backup)
        assert here.hit_ids(text="printer") == ["kept"]
        here.add({"instead": "printer"})
    assert stored.head.sequence == sequence
    assert there.hit_ids(text="printer") == ["instead", "kept"]
    stored.check_buckets()


def test_after_the_store_was_flushed(here, there, stored):
    here.add({"flushed": "printer"})
    there.info()
    assert stored.raw.everything()
    stored.raw.restore({})
    assert failure(there.request("GET"))[:2] == (404, "collection_not_found")
    here.add({"new": "printer"})
    assert there.hit_ids(text="printer") == ["new"]


def test_after_a_drop_and_a_new_collection_of_that_name(site, here, there, stored):
    here.add(texts.documents(10))
    there.info()
    with frozen(site.workers[1].process.pid):
        here.call("DELETE")
        here.create(bits=64).add({"new": "printer"})
    assert there.add({"newer": "printer jams"})["added"] == 1
    search, _, codes = agreed_answer([here, there], "printer")
    assert ([hit["id"] for hit in search["hits"]], len(codes["codes"][0])) == (["new", "newer"], 16)
    stored.check_buckets()
