"""Backup, restore and erasure, as docs/storage.md describes them."""

import asyncio
from functools import partial

import pytest

from tests.store import procedures
from tests.store.history import CODE, History, member
from tests.support import texts
from tests.support.servers import Service
from tests.support.topologies import Node

SECRET = "zorblaxian"


async def backed_up_while_writing(store, back_up):
    """A history whose every batch adds one document and files it, and how many it had before the backup."""
    history = await History.begun(store, "c", model_parts={0: b"model"})
    backing_up, number = None, 0
    while not (backing_up and backing_up.done()):
        await history.append(documents={number: b"record"}, members=[member(CODE, number)])
        number += 1
        if number == 5:
            backing_up = asyncio.ensure_future(asyncio.to_thread(back_up))
    await backing_up
    return history, 5


async def check_restored(history, store, at_least):
    history.store = store
    history.position, log, documents, bucket, model = await history.contents()
    assert [*documents] == bucket == list(range(history.position.sequence - 1))
    assert len(documents) >= at_least
    assert (await store.names(), log[-1].position, model) == (["c"], history.position, b"model")
    await history.append()


@pytest.mark.anyio
async def test_a_backup_of_sqlite_under_writes_restores_one_moment(tmp_path, opened):
    live, backup, restored = tmp_path / "live", tmp_path / "backup.sqlite3", tmp_path / "restored"
    history, early = await backed_up_while_writing(await opened(live), partial(procedures.back_up_sqlite, live, backup))
    procedures.restore_sqlite(backup, restored)
    await check_restored(history, await opened(restored), early)


@pytest.mark.anyio
async def test_a_backup_of_redis_under_writes_restores_one_moment(tmp_path, opened, node, program):
    backup, restored = tmp_path / "backup.rdb", tmp_path / "restored"
    back_up = partial(procedures.back_up_redis, node, backup)
    history, early = await backed_up_while_writing(await opened(node.url), back_up)
    procedures.restore_redis(backup, restored)
    with Node(restored, program=program) as server:
        await check_restored(history, await opened(server.url), early)
        server.kill()
        server.start()
        assert await history.head() == history.position


def check_erasure(directory, location, files, erase):
    def on_disk():
        return any(SECRET.encode() in path.read_bytes() for path in files.rglob("*") if path.is_file())

    with Service(directory, location) as service:
        collection = service.collection("c").create(auto_fit=False)
        collection.add(texts.documents(100))
        secrets = [{"id": f"{SECRET}{n}", "text": f"{SECRET} {n} " * 500, "metadata": {SECRET: SECRET}} for n in (1, 2)]
        collection.add(secrets)
        collection.fit()
        collection.post("delete", ids=[secret["id"] for secret in secrets])
        erase()
        assert on_disk(), "the model holds the word until a refit"
        collection.fit()
        erase()
        assert not on_disk()
        assert len(collection.documents()) == 100


def test_a_deleted_document_can_be_erased_from_sqlite(tmp_path):
    data = tmp_path / "data"
    check_erasure(tmp_path, data, data, partial(procedures.erase_from_sqlite, data))


def test_a_deleted_document_can_be_erased_from_redis(tmp_path):
    # Compression would hide the word from this test, though not from a reader of the file.
    with Node(tmp_path / "redis", "--rdbcompression", "no") as server:
        check_erasure(tmp_path, server.url, server.directory, partial(procedures.erase_from_redis, server))
