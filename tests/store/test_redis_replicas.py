"""Replicas, failovers and migrations."""

import asyncio
from contextlib import ExitStack
from itertools import count

import pytest

from nearbit.errors import StoreUnavailable
from nearbit.store.contract import Outcome
from tests.store.history import CODE, History, batch, eventually, member
from tests.support.servers import wait_until
from tests.support.topologies import Cluster, Node, SentinelGroup, with_options

pytestmark = pytest.mark.anyio


@pytest.fixture
def replica(node, tmp_path, program):
    server = Node(tmp_path / "replica", program=program)
    yield server.start_as_replica_of(node)
    server.stop()


async def test_no_write_is_acknowledged_before_the_replica_has_it(node, replica, opened):
    url = with_options(node.url, timeout=0.4)
    history, doomed = [await History.begun(await opened(url), name) for name in ("c", "doomed")]
    assert (await history.store.durability()).endswith("each write waits for 1 replica.")
    adding, other = batch(documents={1: b"one"}), await opened(url)
    with replica.hung():
        for call in (
            lambda: history.attempt(adding),
            lambda: other.commit(history.address, history.position, adding, "writer"),  # on another connection
            lambda: doomed.store.drop("doomed"),
        ):
            with pytest.raises(StoreUnavailable, match="did not confirm"):
                await call()
        assert await history.numbers() == [1]
    assert await eventually(lambda: history.attempt(adding)) is Outcome.COMMITTED
    assert replica.client.hget("nearbit:{c}:head", "token") == adding.token.encode()


@pytest.mark.parametrize(
    "options", [["--rename-command", "WAIT", ""], ["--user", "default", "on", "nopass", "~*", "+@all", "-wait"]]
)
async def test_without_wait_a_write_is_still_confirmed_by_the_replica(tmp_path, opened, program, options):
    with Node(tmp_path / "primary", *options, program=program) as primary, ExitStack() as stack:
        replica = Node(tmp_path / "replica", program=program)
        stack.callback(replica.stop)
        replica.start_as_replica_of(primary)
        hasty = await History.begun(await opened(with_options(primary.url, wait_for_replicas="false")), "c")
        history = History(await opened(with_options(primary.url, timeout=0.4)), "c")
        assert "WAIT is disabled" in await history.store.durability()
        assert "a failover can lose" in await hasty.store.durability()
        with replica.hung():
            await hasty.append()
            history.address, history.position, adding = hasty.address, hasty.position, batch()
            with pytest.raises(StoreUnavailable, match="did not confirm"):
                await history.attempt(adding)
        assert await eventually(lambda: history.attempt(adding)) is Outcome.COMMITTED
        assert replica.client.hget("nearbit:{c}:head", "token") == adding.token.encode()


async def test_without_appendonly_writes_go_on_only_while_there_is_a_replica(node, replica, opened):
    node.client.config_set("appendonly", "no")
    history = await History.begun(await opened(with_options(node.url, timeout=0.4)), "c")
    replica.kill()
    with pytest.raises(StoreUnavailable, match="appendonly off and no working replica"):
        await history.append()
    assert history.store.hazard()


async def test_writes_go_on_without_a_lost_replica_unless_the_url_demands_one(node, replica, opened):
    lenient = await History.begun(await opened(with_options(node.url, timeout=0.4)), "lenient")
    strict = await History.begun(await opened(with_options(node.url, timeout=0.4, min_replicas=1)), "strict")
    replica.kill()
    await lenient.append()
    assert (await lenient.store.durability()).endswith("it has no replica.")
    await strict.store.durability()
    with pytest.raises(StoreUnavailable, match="min_replicas is 1"):
        await strict.append()
    assert await strict.head() == strict.position


async def test_a_silent_replica_is_given_up(node, replica, opened, monkeypatch):
    monkeypatch.setattr("nearbit.store.redis.topology._MAX_LAG_SECONDS", 1)
    history = await History.begun(await opened(with_options(node.url, timeout=0.4)), "c")
    with replica.hung():
        await history.add(1)


async def written_through(history, fault):
    """Add documents before, during and after a fault. Every one that was acknowledged must be there."""
    first = len(await history.numbers())
    happening = asyncio.ensure_future(asyncio.to_thread(fault))
    for number in count(first):
        over = happening.done()
        await history.add(number)
        if over:
            break
        await asyncio.sleep(0.005)
    await happening
    assert await history.numbers() == list(range(number + 1))


@pytest.mark.parametrize("crash", [True, False], ids=["crash", "command"])
async def test_a_sentinel_failover_loses_no_acknowledged_write(tmp_path, opened, program, security, crash):
    with SentinelGroup(tmp_path, program=program, security=security) as group:
        history = await History.begun(await opened(with_options(group.url, timeout=1)), "c")
        reader, old = await opened(group.url), group.primary
        await written_through(history, lambda: group.fail_over(crash))
        assert group.primary is not old
        assert await eventually(lambda: reader.head("c")) == history.position


@pytest.mark.parametrize("returns_as", ["replica", "primary"])
async def test_a_replaced_primary_that_returns_is_not_believed(tmp_path, opened, monkeypatch, returns_as):
    monkeypatch.setattr("nearbit.store.redis.router._SURVEY_SECONDS", 3600)
    with SentinelGroup(tmp_path) as group:
        history, old = await History.begun(await opened(group.url), "c"), group.primary
        unaware = history.store
        old.kill()
        wait_until(lambda: group.primary is not old)
        history.store = await eventually(lambda: opened(group.url))
        await history.append()
        if returns_as == "replica":
            old.command += ["--replicaof", "127.0.0.1", str(group.primary.port), "--masterauth", "keeps it behind"]
        old.start()
        assert await unaware.head("c") == history.position


async def test_one_sentinel_is_enough_to_start_and_none_is_needed_to_go_on(tmp_path, opened):
    with SentinelGroup(tmp_path, sentinels=2) as group:
        group.sentinels[0].kill()
        history = await History.begun(await opened(group.url), "c")
        group.sentinels[1].kill()
        await history.append()
        await history.store.ping()
        assert (await history.store.durability()).endswith("each write waits for 1 replica.")


async def test_a_migrating_collection_is_read_whole_and_never_half_written(running, opened, program):
    cluster = running("cluster", program)
    store = await opened(cluster.url)
    history = await History.begun(store, "moving", documents={1: b"one"}, members=[member(CODE, 1)])
    before, source = await history.contents(), cluster.owner_of("moving")
    adding = batch(documents={2: b"two"}, members=[member(CODE, 2)])
    for _ in cluster.migration_of("moving"):
        with pytest.raises(StoreUnavailable, match="moving this collection"):
            await history.attempt(adding)
        assert await history.contents() == before
    assert cluster.owner_of("moving") is not source
    assert await history.attempt(adding) is Outcome.COMMITTED
    assert await history.numbers() == await history.bucket() == [1, 2]
    assert await store.drop("moving")


async def test_a_cluster_failover_loses_no_acknowledged_write(tmp_path, opened, program):
    with Cluster(tmp_path, primaries=3, program=program) as cluster:
        seed = cluster.nodes[0]  # the one node that the URL names
        name = next(name for name in map(str, count()) if cluster.owner_of(name) is seed)
        replica = cluster.add_replica_of(seed)
        history = await History.begun(await opened(with_options(cluster.url, timeout=1)), name)
        with replica.hung(), pytest.raises(StoreUnavailable, match="did not confirm"):
            await history.store.commit(history.address, history.position, probe := batch(), "writer")
        await eventually(lambda: history.attempt(probe))
        await written_through(history, seed.kill)
        assert replica.client.role()[0] == b"master"
