"""One server that is full, gone, hung or damaged."""

import asyncio

import pytest

from nearbit.errors import StoreFull, StoreUnavailable, UnreadableCollection
from nearbit.store.contract import Outcome
from tests.store.history import CODE, NEXT_SLOT, SLOT, History, batch, eventually, member
from tests.support.topologies import with_options

pytestmark = pytest.mark.anyio


async def test_over_maxmemory_only_growth_is_refused(node, opened):
    store = await opened(node.url)
    history = await History.begun(store, "c", model_parts={0: b"model"})
    created, adding = history.position, batch(documents={1: b"one", 2: b"two"}, members=[member(CODE, 1)])
    await history.attempt(adding)
    before = await history.contents()
    node.client.config_set("maxmemory", 1)
    node.client.script_flush()

    with pytest.raises(StoreFull):
        await history.append(documents={3: b"three"}, removed_documents=[1])
    with pytest.raises(StoreFull):
        await History.begun(store, "other")
    assert await store.commit(history.address, created, adding, "writer") is Outcome.COMMITTED
    history.store = store = await opened(node.url)
    assert await history.contents() == before
    assert (await store.names(), (await store.describe("c")).header) == (["c"], b"header")
    await history.append(removed_documents=[1], removed_members=[member(CODE, 1)])
    assert (await history.numbers(), await history.bucket()) == ([2], [])
    assert await store.drop("c")
    assert node.client.keys() == [b"nearbit:drops"]


async def test_a_killed_server_fails_calls_and_its_return_fails_none(node, opened):
    history, idle = await History.begun(await opened(node.url), "c", documents={1: b"one"}), await opened(node.url)
    await asyncio.gather(*(idle.ping() for _ in range(8)))
    before = await history.contents()
    node.kill()
    for call in (history.head, history.append, history.store.ping, history.store.durability):
        with pytest.raises(StoreUnavailable, match="cannot be reached"):
            await call()
    node.start()
    assert await history.contents() == before
    assert await asyncio.gather(*(idle.head("c") for _ in range(8))) == [history.position] * 8
    await history.append()


async def test_a_hung_server_costs_one_timeout_and_is_taken_back(node, opened):
    history = await History.begun(await opened(with_options(node.url, timeout=0.5)), "c")
    connections_before = node.client.info("stats")["total_connections_received"]
    with node.hung():
        failures = await asyncio.gather(*(history.head() for _ in range(100)), return_exceptions=True)
        assert all("did not answer in time" in str(failure) for failure in failures)
        for call in (history.head, history.append):
            with pytest.raises(StoreUnavailable):
                call().send(None)  # it fails without waiting even once
    assert await eventually(history.head) == history.position
    await history.append()
    assert node.client.info("stats")["total_connections_received"] - connections_before < 20


async def test_a_thousand_collections_share_a_few_connections(node, opened):
    node.client.config_set("appendonly", "no")
    store, names = await opened(with_options(node.url, require_appendonly="false")), sorted(map(str, range(1000)))
    histories = await asyncio.gather(*(History.begun(store, name) for name in names))
    assert await asyncio.gather(*map(store.head, names)) == [history.position for history in histories]
    assert await store.names() == names
    assert node.client.info("clients")["connected_clients"] <= 8 + 1  # and this test's own


async def test_a_damaged_collection_is_told_from_an_outage_and_can_be_dropped(node, opened):
    store = await opened(node.url)
    history = await History.begun(store, "c", members=[member(CODE, 1)], slot=SLOT)
    [log] = node.client.keys("*:log")
    node.client.delete(log)
    with pytest.raises(UnreadableCollection, match="log of 'c' is missing"):
        await store.describe("c")
    node.client.set(log, "overwritten")
    for call in (lambda: store.describe("c"), lambda: history.append(documents={1: b"one"})):
        with pytest.raises(UnreadableCollection, match="overwritten"):
            await call()
    assert await history.numbers() == []
    assert await store.drop("c")
    assert node.client.keys() == [b"nearbit:drops"]


@pytest.mark.parametrize("damage", ["SET {} text", "HSET {} sequence text", "HDEL {} token epoch"])
async def test_a_collection_with_a_damaged_head_can_be_dropped(node, opened, damage):
    store = await opened(node.url)
    history = await History.begun(store, "c", members=[member(CODE, 1)], documents={1: b"one"})
    node.client.execute_command(*damage.format("nearbit:{c}:head").split())
    with pytest.raises(UnreadableCollection, match="overwritten"):
        await history.head()
    assert await store.names() == ["c"]
    assert await store.drop("c")
    assert node.client.keys() == [b"nearbit:drops"]


async def test_scripts_declare_every_key_that_they_touch(node, opened):
    store = await opened(node.url)
    with node.client.monitor() as monitor:
        history = await History.begun(store, "c", documents={1: b"a"}, model_parts={0: b"m"}, members=[member(b"c", 1)])
        created, switch = history.position, batch(slot=NEXT_SLOT, members=[member(b"d", 1)], dropped_slot=SLOT)
        await history.attempt(switch)
        await store.commit(history.address, created, batch(), "takes the turn")
        await store.describe("c")
        await history.contents()
        node.client.config_set("maxmemory", 1)
        await store.commit(history.address, created, switch, "writer")
        await store.drop("c")
        node.client.echo("done")

        declared, kinds = set(), set()
        while (seen := monitor.next_command())["command"] != "ECHO done":
            command, *words = seen["command"].split(" ")
            if command in ("EVAL", "EVALSHA"):
                declared = {word for word in words if word.startswith("nearbit:")}
            elif seen["client_type"] == "lua":
                touched = {word for word in words if word.startswith("nearbit:")}
                assert touched <= declared
                kinds |= {word for key in touched for word in key.split(":")}
    assert kinds >= {"head", "log", "turn", "documents", "slots", "model", "buckets", "collections", "drops"}
