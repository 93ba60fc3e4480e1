"""Invariants 1 to 3: a write is whole and lasting, is seen everywhere at once, applies once, and gets its turn."""

import asyncio
from collections import Counter

import pytest

from nearbit.engine.refit import state_change
from tests.support import texts
from tests.support.catalogs import in_event_loop, loaded
from tests.support.servers import Service, failure
from tests.support.workers import agreed_answer, children, in_parallel, repeating, running_workers


def test_acknowledged_writes_outlive_kill_9_with_the_same_codes_and_hits(site, here, there, stored):
    here.add(texts.documents(700))
    here.fit()
    there.add(texts.documents(100, seed=1, first=650))
    here.post("delete", filter={"topic": 2})
    there.call("PATCH", "/documents/d0", json={"metadata": {"patched": True}})
    query = texts.texts(1, seed=2)[0]
    answer, documents = agreed_answer([here, there], query), here.documents()
    here.add({"last": "?"})

    for server in filter(None, [*site.workers, site.redis]):
        server.kill()
    if site.redis:
        site.redis.start()
    in_parallel(Service.start, site.workers)

    assert agreed_answer([here, there], query) == answer
    *before, last = there.documents()
    assert (before, last["id"]) == (documents, "last")
    stored.check_buckets()


def test_a_write_is_seen_at_once_by_a_worker_that_is_busy_with_other_queries(here, there):
    with repeating(lambda: there.hit_ids(text="anything"), threads=3):
        for n in range(25):
            here.add({"only": texts.word(n)})
            assert there.hit_ids(text=texts.word(n)) == ["only"]
            here.call("PATCH", "/documents/only", json={"metadata": {"n": n}})
            assert there.post("search", text=texts.word(n))["hits"][0]["metadata"] == {"n": n}
            here.call("DELETE", "/documents/only")
            assert there.hit_ids(text=texts.word(n)) == []


def test_concurrent_writes_to_one_id_leave_one_document_in_one_bucket(here, there, stored):
    results = in_parallel(lambda n: [here, there][n % 2].add({"one": texts.word(n)}), range(20))
    assert Counter((result["added"], result["updated"]) for result in results) == {(1, 0): 1, (0, 1): 19}
    [document] = here.documents()
    assert there.documents() == [document]
    assert there.call("GET", f"/buckets/{document['code']}")["ids"] == ["one"]
    stored.check_buckets()


def test_concurrent_patches_lose_no_key(here, there):
    here.add({"one": "text"})
    in_parallel(lambda n: [here, there][n % 2].call("PATCH", "/documents/one", json={"metadata": {n: n}}), range(20))
    for view in (here, there):
        assert view.post("search", text="text")["hits"][0]["metadata"] == {str(n): n for n in range(20)}


@pytest.mark.parametrize("site", ["redis"], indirect=True)
def test_a_commit_whose_reply_was_lost_is_applied_once(site, here, stored):
    site.proxy.replies_to_lose = 1
    assert here.add({"a": "text"})["added"] == 1
    assert site.proxy.replies_to_lose == 0
    assert (stored.state.writes, len(stored.log())) == (1, 2)


@in_event_loop
async def test_a_slow_writer_is_not_starved_by_a_quick_one(site, name, here):
    async def slow_plan(mirror):
        """Lets the quick writer in first, whenever that is allowed."""
        for _ in range(10):
            if await collection.store.head(name) != mirror.position:
                break
            await asyncio.sleep(0.01)
        attempts.append(mirror.position)
        return state_change(mirror, mirror.state)

    attempts = []
    async with loaded(site.location, name) as collection:
        with repeating(lambda: here.add({"quick": "text"}), threads=3):
            for _ in range(5):
                assert await collection.writer.transact(slow_plan)
    assert 5 < len(attempts) <= 20


@pytest.mark.parametrize("site", ["redis"], indirect=True)
def test_one_command_runs_two_workers_that_create_collections_only_on_request(site, name, tmp_path):
    with running_workers(1, tmp_path, site.location, workers=2, auto_create=False) as [service]:
        assert len(children(service)) >= 2
        service.http.headers["Connection"] = "close"  # so that either worker may take the next request
        view = service.collection(name)
        status, code, message = failure(view.request("POST", "/documents", json={"documents": [{"text": "a"}]}))
        assert (status, code, "NEARBIT_AUTO_CREATE" in message) == (404, "collection_not_found", True)
        assert view.request("GET").status_code == 404

        view.create(auto_fit=False)
        in_parallel(lambda n: view.add({f"d{n}": texts.word(n)}), range(20))
        assert in_parallel(lambda n: view.hit_ids(text=texts.word(n), k=1), range(20)) == [[f"d{n}"] for n in range(20)]
