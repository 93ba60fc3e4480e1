"""Orders of events that load alone would seldom produce. The test's own process is the worker that is caught out."""

import asyncio
import threading
from functools import partial

import pytest

from nearbit.engine.concurrency import Gate, SharedCall
from nearbit.engine.deleting import delete_matching
from nearbit.engine.editing import reap
from nearbit.engine.refit_policy import has_open_request
from nearbit.errors import FitFailed
from nearbit.requests.documents import DeleteRequest
from tests.support import texts
from tests.support.catalogs import in_event_loop, loaded
from tests.support.servers import wait_until
from tests.support.workers import frozen


def interpose(store, method, before=None, after=None, when=lambda *_: True):
    """Let something else happen around one call to the store."""
    real = getattr(store, method)

    async def call(*arguments):
        if not when(*arguments):
            return await real(*arguments)
        setattr(store, method, real)
        await asyncio.to_thread(before or tuple)
        result = await real(*arguments)
        await asyncio.to_thread(after or tuple)
        return result

    setattr(store, method, call)


async def ids_in(collection):
    await collection.refresh()
    return await collection.replica.serving.read(lambda index: [index.ids[row] for row in index.stored_rows()])


@in_event_loop
async def test_a_caller_never_shares_a_check_that_began_before_it_came():
    began, release, runs = asyncio.Event(), asyncio.Event(), []

    async def check():
        runs.append(len(runs))
        began.set()
        await release.wait()

    shared = partial(SharedCall(), check)
    first = shared()
    await began.wait()
    later = [shared(), shared()]
    release.set()
    await asyncio.gather(first, *later)
    assert runs == [0, 1]


@in_event_loop
async def test_a_cancelled_reader_keeps_writers_out_until_its_thread_is_done():
    gate, began, release, events = Gate(), threading.Event(), threading.Event(), []

    def read():
        began.set()
        release.wait()
        events.append("read")

    reader = asyncio.create_task(gate.read(read, slow=True))
    await asyncio.to_thread(began.wait)
    reader.cancel()
    writer = asyncio.create_task(gate.write(lambda: events.append("write"), slow=False))
    await asyncio.wait([writer], timeout=0.05)
    release.set()
    await writer
    assert events == ["read", "write"]
    assert reader.cancelled()


@in_event_loop
async def test_a_delete_by_filter_spares_a_document_that_was_patched_meanwhile(site, name, here):
    here.add([{"id": id, "text": "text", "metadata": {"open": False}} for id in ("reopened", "closed")])
    async with loaded(site.location, name) as collection:
        reopen = {"metadata": {"open": True}}
        interpose(collection.store, "commit", before=lambda: here.call("PATCH", "/documents/reopened", json=reopen))
        assert await delete_matching(collection, DeleteRequest(filter={"open": False})) == 1
        assert await ids_in(collection) == ["reopened"]


@in_event_loop
async def test_reaping_spares_a_document_that_took_over_an_expired_one_s_number(site, name, here):
    here.add([{"id": "brief", "text": "text", "ttl": 3600}])
    async with loaded(site.location, name) as collection:
        collection.replica.serving.index.expire(now=1e12)
        here.call("DELETE")
        here.add({"lasting": "text"})
        await reap(collection.writer, collection.replica.serving)
        assert await ids_in(collection) == ["lasting"]


@in_event_loop
async def test_a_follower_does_not_miss_a_document_whose_delete_a_failover_undid(site, name, here, stored):
    async with loaded(site.location, name) as collection:
        here.add({"a": "text"})
        backup = stored.raw.backup()
        delete, fail_over = lambda: here.call("DELETE", "/documents/a"), lambda: stored.raw.restore(backup)
        interpose(collection.store, "documents", before=delete, after=fail_over)
        assert await ids_in(collection) == ["a"]


@pytest.mark.parametrize("site", ["redis"], indirect=True)
@in_event_loop
async def test_a_refit_does_not_switch_to_buckets_that_a_failover_lost(site, name, stored):
    here = site.workers[0].collection(name).create(method="lsb", auto_fit=False)
    here.add(texts.documents(5100))
    backups = []
    # Frozen, the other worker cannot take up the request for a fit.
    with frozen(site.workers[0].process.pid):
        async with loaded(site.location, name) as collection:
            interpose(
                collection.store,
                "commit",
                before=lambda: backups.append(stored.raw.backup()),
                after=lambda: stored.raw.restore(*backups),
                when=lambda address, position, batch, writer: batch.members,
            )
            with pytest.raises(FitFailed):
                await collection.fit(wait=True)
    assert backups
    await asyncio.to_thread(stored.check_buckets)


@in_event_loop
async def test_a_worker_that_shuts_down_in_mid_refit_hands_the_request_on(site, name, here, stored):
    here.add(texts.documents(10))
    with frozen(site.workers[0].process.pid):
        async with loaded(site.location, name) as collection:
            await collection.fit(wait=False)
            await asyncio.to_thread(wait_until, lambda: collection.replica.serving.state.staged)
        state = await asyncio.to_thread(lambda: stored.state)
    assert (state.staged, state.model.version, has_open_request(state)) == (None, 0, True)
