"""Invariant 4: a worker whose place in the log is gone starts again from the store, and reports any loss."""

from nearbit.engine.records import FORMAT, Entry
from tests.support import texts
from tests.support.scraping import Scrape
from tests.support.servers import failure, wait_until
from tests.support.workers import agreed_answer, frozen


def losses(worker, kind):
    return Scrape(worker).total("nearbit_store_losses_total", kind=kind)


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
    assert f"'{here.name}'" not in site.workers[1].log.read_text(), "a trim is no loss"


def test_after_a_failover_to_a_history_as_long_as_the_lost_one(site, here, there, stored):
    here.add({"kept": "printer jams"})
    backup = stored.raw.backup()
    here.add({"lost": "printer"})
    assert there.hit_ids(text="printer") == ["lost", "kept"]
    sequence, before = stored.head.sequence, [losses(worker, "rolled_back") for worker in site.workers]
    with frozen(site.workers[1].process.pid):
        stored.raw.restore(backup)
        assert here.hit_ids(text="printer") == ["kept"]
        here.add({"instead": "printer"})
    assert stored.head.sequence == sequence
    assert there.hit_ids(text="printer") == ["instead", "kept"]
    for worker, count in zip(site.workers, before, strict=True):
        assert losses(worker, "rolled_back") == count + 1
        assert f"ERROR The store has gone back to an earlier state of '{here.name}'" in worker.log.read_text()
    stored.check_buckets()


def test_after_the_store_was_flushed(here, there, stored):
    here.add({"flushed": "printer"})
    there.info()
    assert stored.raw.everything()
    stored.raw.restore({})
    assert failure(there.request("GET"))[:2] == (404, "collection_not_found")
    here.create().add({"new": "printer"})
    assert there.hit_ids(text="printer") == ["new"]


def test_a_write_does_not_make_a_lost_collection_anew(site, here, there, stored):
    before = [losses(worker, "vanished") for worker in site.workers]
    there.info()
    stored.raw.restore({})
    wait_until(lambda: [losses(worker, "vanished") for worker in site.workers] == [count + 1 for count in before])
    for worker, view in zip(site.workers, (here, there), strict=True):
        assert f"ERROR The store has lost '{here.name}'" in worker.log.read_text()
        assert view.refusal("documents", documents=[{"text": "printer"}])[:2] == (503, "unreadable_collection")
    assert stored.head is None
    here.call("DELETE")
    assert there.add({"new": "printer"})["added"] == 1


def test_a_lost_collection_that_is_restored_takes_writes_again(here, stored):
    backup = stored.raw.backup()
    stored.raw.restore({})
    assert here.refusal("documents", documents=[{"text": "printer"}])[0] == 503
    stored.raw.restore(backup)
    here.add({"new": "printer"})
    assert here.info()["settings"]["auto_fit"] is False


def test_documents_that_the_store_loses_are_reported_and_no_longer_counted(site, here, stored):
    here.add({"evicted": "printer", "kept": "printer jams"})
    before = losses(site.workers[0], "lost_documents")
    stored.commit(Entry(FORMAT, stored.state), removed_documents=[0])  # the entry says nothing of it
    hits = here.post("search", text="printer", include_text=True)["hits"]
    assert [hit["text"] for hit in hits] == ["printer jams"]
    assert here.info()["documents"] == 1
    assert losses(site.workers[0], "lost_documents") == before + 1
    assert f"ERROR The store has lost documents of '{here.name}'" in site.workers[0].log.read_text()


def test_a_write_makes_a_dropped_collection_anew(site, here, there):
    for dropping, writing in ((here, there), (there, here), (here, here)):
        writing.info()
        dropping.call("DELETE")
        assert writing.add({"new": "printer"})["added"] == 1
    assert not any(f"'{here.name}'" in worker.log.read_text() for worker in site.workers)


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
