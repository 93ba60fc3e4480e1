"""What every store must do."""

import asyncio
import sqlite3
import time
from contextlib import closing

import pytest

from nearbit.store import store_at
from nearbit.store.contract import PAGE_BYTES, Description, Logged, Outcome, Position
from tests.store.history import CODE, NEXT_SLOT, OTHER_CODE, SLOT, History, batch, member
from tests.support.topologies import PROGRAMS

pytestmark = pytest.mark.anyio

BACK_ENDS = [("sqlite",), *((kind, program) for program in PROGRAMS for kind in ("single", "sentinel", "cluster"))]
EVERYTHING = {
    "documents": {1: b"one", 2: b"two"},
    "model_parts": {0: b"model"},
    "members": [member(CODE, 1), member(CODE, 2)],
}


@pytest.fixture(params=BACK_ENDS, ids="-".join)
def servers(request, running):
    return None if request.param == ("sqlite",) else running(*request.param)


@pytest.fixture
def location(servers, tmp_path):
    return servers.url if servers else str(tmp_path)


@pytest.fixture
def traces(servers, tmp_path):
    """Every key, field or row that mentions a word, apart from the list of dropped epochs."""

    def lines():
        if not servers:
            with closing(sqlite3.connect(tmp_path / "nearbit.sqlite3")) as database:
                yield from (line for line in database.iterdump() if '"drops"' not in line)
        for node in getattr(servers, "nodes", [servers]) if servers else ():
            for key in node.client.scan_iter():
                yield repr(key)
                if key == b"nearbit:collections":
                    yield from map(repr, node.client.smembers(key))
                elif key.endswith(b":slots"):
                    yield from map(repr, node.client.hkeys(key))

    return lambda word: [line for line in lines() if word in line]


@pytest.fixture
async def store(opened, location):
    store = await opened(location)
    yield store
    for name in await store.names():
        await store.drop(name)


@pytest.fixture
async def history(store, name):
    return await History.begun(store, name, **EVERYTHING)


@pytest.fixture
def turn_length(monkeypatch):
    def set_to(milliseconds):
        for kind in ("redis", "sqlite"):
            monkeypatch.setattr(f"nearbit.store.{kind}.store.TURN_MILLISECONDS", milliseconds)

    return set_to


def rival_of(history):
    rival = History(history.store, history.address.name)
    rival.address, rival.position = history.address, history.position
    return rival


async def test_an_empty_store_has_nothing(store, name):
    nobody = History(store, name)
    assert await nobody.contents() == (None, [], {}, [], None)
    assert (await store.names(), await store.describe(name), await store.drop(name)) == ([], None, False)
    assert await nobody.documents([7]) == [None]


async def test_the_clock_is_in_unix_seconds(store):
    before, now, after = time.time(), await store.now(), time.time()
    assert before - 0.001 <= now <= after + 0.001


async def test_a_batch_is_read_back_whole_by_a_store_that_was_never_opened(history, location, name):
    history.store = store_at(location)
    newest = Logged(history.position, b"entry")
    assert await history.contents() == (history.position, [newest], {1: b"one", 2: b"two"}, [1, 2], b"model")
    assert await history.store.describe(name) == Description(history.address, b"header", newest)
    await history.store.close()


async def test_names_are_sorted_and_collections_are_apart(store):
    names = ["b", "a.b", "A", "_", "a", "007", "collections"]
    histories = [await History.begun(store, name, documents={0: name.encode()}) for name in names]
    assert await store.names() == sorted(names)
    assert [await history.documents([0]) for history in histories] == [[name.encode()] for name in names]


async def test_any_bytes_and_the_greatest_number_survive(history):
    record, number = bytes(range(256)), 2**48 - 1
    await history.append(entry=record, documents={number: record}, members=[member(CODE, number)])
    assert await history.documents([number]) == [record]
    assert await history.numbers() == await history.bucket() == [1, 2, number]
    assert (await history.log(2))[0].entry == record


async def test_removals_come_before_additions(history):
    changes = {"documents": {2: b"new"}, "members": [member(CODE, 2), member(OTHER_CODE, 1)]}
    await history.append(removed_documents=[1, 2, 9], removed_members=[member(CODE, n) for n in (1, 2, 9)], **changes)
    assert await history.documents([2, 1, 2]) == [b"new", None, b"new"]
    assert (await history.bucket(), await history.bucket(OTHER_CODE)) == ([2], [1])


@pytest.mark.parametrize("fault", ["old head", "other token", "created again", "other epoch"])
async def test_a_conflict_changes_nothing(history, fault):
    rival = rival_of(history)
    await history.append()
    if fault == "other token":
        rival.position = Position(history.position.sequence, "lost in a failover")
    elif fault != "old head":
        rival.address = rival.address._replace(epoch="other")
        rival.position = None if fault == "created again" else rival.position
    before = await history.contents()
    changes = {"documents": {3: b"x"}, "removed_documents": [1], "members": [member(CODE, 3)], "dropped_slot": SLOT}
    assert await rival.attempt(batch(header=b"other", **changes)) is Outcome.CONFLICT
    assert await history.contents() == before
    assert await history.store.names() == [history.address.name]


async def test_a_repeated_commit_applies_once(history):
    repeater, adding = rival_of(history), batch(documents={3: b"three"})
    assert await history.attempt(adding) is Outcome.COMMITTED
    await history.append(removed_documents=[3])
    before = await history.contents()
    assert await repeater.attempt(adding) is Outcome.COMMITTED
    assert await history.contents() == before


async def test_a_repeated_creation_is_known_even_once_the_log_is_trimmed(store, name):
    history, creating = History(store, name), batch(header=b"header")
    await history.attempt(creating)
    await history.append(log_limit=1)
    assert await store.commit(history.address, None, creating, "writer") is Outcome.COMMITTED
    assert (await history.head(), await store.names()) == (history.position, [name])


async def test_of_racing_creators_one_wins_and_the_rest_leave_nothing(store, opened, location, name, traces):
    creators = [History(each, name) for each in (store, await opened(location)) for _ in range(4)]
    outcomes = await asyncio.gather(*(creator.attempt(batch(header=b"h", **EVERYTHING)) for creator in creators))
    assert outcomes.count(Outcome.COMMITTED) == 1
    assert [bool(traces(creator.address.epoch)) for creator in creators] == [o is Outcome.COMMITTED for o in outcomes]


async def test_the_loser_of_a_race_has_the_next_turn(history, turn_length):
    turn_length(60_000)
    loser, third = rival_of(history), rival_of(history)
    await history.append()
    assert await loser.attempt(batch(), "loser") is Outcome.CONFLICT
    assert await history.attempt(batch()) is await third.attempt(batch(), "third") is Outcome.WAIT
    loser.position = await loser.head()
    assert await loser.attempt(batch(), "loser") is Outcome.COMMITTED
    history.position = loser.position
    await history.append()


async def test_a_turn_that_is_not_taken_lapses(history, turn_length):
    turn_length(5)
    loser = rival_of(history)
    await history.append()
    assert await loser.attempt(batch(), "loser") is Outcome.CONFLICT
    await asyncio.sleep(0.02)
    await history.append()


async def test_racing_writers_lose_no_update_and_readers_see_no_half_batch(history, opened, location):
    async def count_up(writer, times):
        mine = rival_of(history)
        mine.store = await opened(location)
        while times:
            mine.position = await mine.head()
            one, two = await mine.documents([1, 2])
            assert one == two
            counted = b"%d" % (int(one) + 1)
            times -= await mine.attempt(batch(documents={1: counted, 2: counted}), writer) is Outcome.COMMITTED

    await history.append(documents={1: b"0", 2: b"0"})
    await asyncio.gather(*(count_up(writer, 8) for writer in "abc"))
    assert await history.documents([1, 2]) == [b"24", b"24"]
    assert [logged.position.sequence for logged in await history.log()] == list(range(1, 27))


async def test_the_log_is_trimmed_by_bytes_but_keeps_its_newest_entry(history):
    for _ in range(12):
        await history.append(entry=b"x" * 100, log_limit=500)
    assert [logged.position.sequence for logged in await history.log()] == [9, 10, 11, 12, 13]
    assert [logged.position.sequence for logged in await history.log(10, 2)] == [10, 11]
    assert await history.log(14) == []
    await history.append(entry=b"y" * 501, log_limit=500)
    assert await history.log() == [Logged(history.position, b"y" * 501)]
    for _ in range(2):
        await history.append(entry=b"z" * 250, log_limit=500)
    assert len(await history.log()) == 2


async def test_a_page_of_documents_ends_once_it_reaches_its_bytes(history):
    half = b"h" * (PAGE_BYTES // 2)
    await history.append(documents={3: half, 4: half, 5: b"w" * (PAGE_BYTES + 1)})
    assert [len(record or b"") for record in await history.documents([9, 4, 3, 1])] == [0, len(half), len(half)]
    assert [len(record) for record in await history.documents([5, *range(1, 40)])] == [PAGE_BYTES + 1]


async def test_a_large_batch_of_copies_goes_in_and_out(history):
    numbers = range(3, 21_000)  # past what Lua can unpack, and what one step of `numbers` lists
    members = [member(CODE, number) for number in numbers]
    await history.append(documents={number: b"%d" % number for number in numbers}, members=members)
    assert await history.numbers() == await history.bucket() == [1, 2, *numbers]
    assert await history.documents(numbers[::-2]) == [b"%d" % number for number in numbers[::-2]]
    assert await history.bucket(OTHER_CODE) == []
    await history.append(removed_documents=numbers, removed_members=members)
    assert await history.numbers() == await history.bucket() == [1, 2]


async def test_slots_are_apart_and_a_dropped_one_leaves_nothing(history, traces):
    await history.append(members=[member(bytes([number]) * 16, number) for number in range(100)])
    await history.append(slot=NEXT_SLOT, model_parts={0: b"a", 1: b"b"}, members=[member(CODE, 2)])
    assert (await history.bucket(), await history.model_part(1)) == ([1, 2], None)
    assert traces(SLOT.key)
    await history.append(slot=NEXT_SLOT, dropped_slot=SLOT)
    assert traces(SLOT.key) == []
    assert (await history.bucket(slot=NEXT_SLOT), await history.model_part(1, NEXT_SLOT)) == ([2], b"b")


async def test_a_dropped_collection_leaves_nothing_and_takes_no_late_write(history, store, name, traces, turn_length):
    turn_length(60_000)
    kept, late = await History.begun(store, "kept", **EVERYTHING), rival_of(history)
    await history.append(slot=NEXT_SLOT, **EVERYTHING)
    await late.attempt(batch(), "holds the turn")
    before = await kept.contents()
    assert traces(history.address.epoch)
    assert await store.drop(name)
    assert await history.attempt(batch(**EVERYTHING)) is Outcome.CONFLICT
    assert traces(history.address.epoch) == traces(f"{{{name}}}") == []
    assert (await store.names(), await kept.contents()) == (["kept"], before)

    again = await History.begun(store, name)
    assert await history.attempt(batch(**EVERYTHING)) is Outcome.CONFLICT
    await again.append()  # the late writer got no turn in it
    assert await again.numbers() == []


async def test_the_newest_drops_are_remembered(history, store, name, monkeypatch):
    for module in ("redis.store", "sqlite.drops"):
        monkeypatch.setattr(f"nearbit.store.{module}.REMEMBERED_DROPS", 2)
    assert (await store.addresses(), await store.was_dropped(history.address)) == ({history.address}, False)
    await store.drop(name)
    assert (await store.addresses(), await store.was_dropped(history.address)) == (set(), True)
    later = [History(store, name).address for _ in range(2)]
    for address in later:
        await store.record_drop(address)
    assert [await store.was_dropped(address) for address in (history.address, *later)] == [False, True, True]


async def test_a_cancelled_call_leaves_no_reply_for_the_next(history):
    for steps in range(8):
        reading = asyncio.ensure_future(history.documents([1]))
        for _ in range(steps):
            await asyncio.sleep(0)
        reading.cancel()
        await asyncio.wait([reading])
        assert await history.documents([2]) == [b"two"]
