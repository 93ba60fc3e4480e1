import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from nearbit.errors import StoreUnavailable
from nearbit.store import store_at
from nearbit.store.sqlite.files import FILE_NAME
from tests.store.history import CODE, History, batch, member

pytestmark = pytest.mark.anyio


def test_workers_can_open_a_new_file_at_once(tmp_path):
    together = Barrier(6)

    async def start(directory):
        store = store_at(str(directory))
        together.wait()
        await store.open()
        await store.ping()
        await store.close()

    with ThreadPoolExecutor(together.parties) as workers:
        for attempt in range(10):
            directories = [tmp_path / str(attempt)] * together.parties
            list(workers.map(lambda directory: asyncio.run(start(directory)), directories))


async def test_opening_waits_for_a_worker_that_is_creating_the_file(tmp_path, opened):
    with closing(sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        asyncio.get_running_loop().call_later(0.2, other.commit)
        assert await (await opened(tmp_path)).names() == []


async def test_a_commit_that_fails_midway_leaves_nothing(tmp_path, opened):
    history = await History.begun(await opened(tmp_path), "c")
    before = await history.contents()
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as other:
        other.execute("CREATE TRIGGER fault BEFORE INSERT ON log BEGIN SELECT RAISE(FAIL, 'broken'); END")
    with pytest.raises(StoreUnavailable):
        await history.attempt(batch(documents={1: b"one"}, members=[member(CODE, 1)]))
    assert await history.contents() == before


async def test_a_build_that_allows_999_variables_takes_a_large_batch(tmp_path, opened, monkeypatch):
    def connect_with_limit(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        return database

    monkeypatch.setattr(sqlite3, "connect", connect_with_limit)
    numbers = list(range(2500))
    records, members = dict.fromkeys(numbers, b"record"), [member(CODE, number) for number in numbers]
    history = await History.begun(await opened(tmp_path), "c", documents=records, model_parts=records, members=members)
    assert await history.numbers() == await history.bucket() == numbers
    assert await history.documents(numbers) == [*records.values()]
    await history.append(removed_documents=numbers, removed_members=members)
    assert await history.numbers() == await history.bucket() == []


@pytest.mark.parametrize("suffix", ["", "-wal", "-shm"])
async def test_writes_stop_while_any_of_its_files_is_replaced(tmp_path, opened, suffix):
    history = await History.begun(await opened(tmp_path), "c", documents={1: b"one"})
    before, path = await history.contents(), tmp_path / (FILE_NAME + suffix)
    aside = path.rename(tmp_path / "aside")
    path.touch()
    for write in (history.append, lambda: history.store.drop("c")):
        with pytest.raises(StoreUnavailable, match=f"{path.name} was removed"):
            await write()
    assert await history.contents() == before
    aside.replace(path)
    await history.append()


async def test_a_drop_that_was_cut_short_hides_its_log_and_ends_at_the_next_start(tmp_path, opened):
    store = await opened(tmp_path)
    history = await History.begun(store, "c", documents=dict.fromkeys(range(5000), b"record"))
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as other:
        other.execute("CREATE TRIGGER fault BEFORE DELETE ON log BEGIN SELECT RAISE(FAIL, 'broken'); END")
        with pytest.raises(StoreUnavailable):
            await store.drop("c")
        other.execute("DROP TRIGGER fault")
    assert (await store.names(), await history.log(), len(await history.numbers())) == ([], [], 1000)
    await opened(tmp_path)
    assert await history.numbers() == []


async def test_reads_go_on_while_another_process_writes(tmp_path, opened):
    history = await History.begun(await opened(tmp_path), "c", documents={1: b"one"})
    before = await history.contents()
    with closing(sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)) as other:
        other.executescript("BEGIN EXCLUSIVE; DELETE FROM documents")
        assert await history.contents() == before


async def test_a_place_that_cannot_hold_the_store_is_refused(tmp_path, opened):
    (tmp_path / FILE_NAME).write_text("a shopping list " * 100)
    with pytest.raises(StoreUnavailable, match="not a database"):
        await opened(tmp_path)
    with pytest.raises(StoreUnavailable, match="as the data directory"):
        await opened(tmp_path / FILE_NAME)
    assert (tmp_path / FILE_NAME).read_text() == "a shopping list " * 100
