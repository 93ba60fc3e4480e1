"""Data that an earlier release stored must open unchanged, and data from a later one must be refused."""

import asyncio
import io
import json
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest

from nearbit.engine.loading import read_model
from nearbit.engine.records import FORMAT, Entry, decoded
from nearbit.engine.replica import load_mirror
from nearbit.errors import NearbitError
from nearbit.store import store_at
from nearbit.store.redis.store import LAYOUT
from nearbit.store.sqlite.schema import SCHEMA
from tests.store.history import batch
from tests.store.procedures import restore_redis, restore_sqlite, run_sql
from tests.support.servers import Service
from tests.support.topologies import PROGRAMS, Node

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def fixture():
    """Written under an older version of Unicode than any supported Python has. See also test_released_stores.py."""
    return FIXTURES / "format_1/python_3.11"


@pytest.fixture
def documents(fixture):
    return [json.loads(line) for line in (fixture / "documents.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture
def data_directory(fixture, tmp_path):
    restore_sqlite(fixture / "backup.sqlite3", tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def server(fixture, tmp_path):
    restore_redis(fixture / "backup.rdb", tmp_path / "redis")
    with Node(tmp_path / "redis") as restored:
        yield restored


@pytest.fixture(params=["sqlite", *PROGRAMS])
def location(request, fixture, data_directory, tmp_path):
    if request.param == "sqlite":
        yield data_directory
    else:
        restore_redis(fixture / "backup.rdb", tmp_path / "redis")
        with Node(tmp_path / "redis", program=request.param) as restored:
            yield restored.url


def with_store(location, work):
    async def run():
        store = store_at(str(location))
        try:
            await store.open()
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())


def test_the_stored_model_gives_the_stored_codes(location, documents):
    """Asked below the service, which refits at once under another version of Unicode or of the stemmer."""

    async def check(store):
        address, _, newest = await store.describe("kept")
        stored = decoded(newest.entry, Entry).state.model
        codes = (await read_model(store, address, stored)).codes([document["text"] for document in documents])
        assert [code.tobytes().hex() for code in codes] == [document["code"] for document in documents]
        for number, code in zip(await store.numbers(address), codes, strict=True):
            assert number in await store.bucket(address, stored.slot, code.tobytes())

    with_store(location, check)


@pytest.mark.parametrize("location", ["sqlite", PROGRAMS[0]], indirect=True)
def test_the_service_serves_and_extends_it(location, documents, tmp_path):
    def contents(listed):
        return [[each[field] for field in ("id", "text", "metadata", "expires_at")] for each in listed]

    with Service(tmp_path, location) as service:
        kept = service.collection("kept")
        assert contents(kept.documents()) == contents(documents)
        assert kept.info()["settings"]["seed"] == 7
        assert kept.hit_ids(text="printer jams", k=1, filter={"at.floor": 2.5}) == ["a/b 票"]
        kept.add({"new": "zorblax"})
        assert set(kept.hit_ids(text="zorblax", k=3)) == {"new", "copy", "expiring"}


def test_redis_can_be_read_with_the_manual_alone(server, documents):
    redis = server.client
    [(name, epoch)] = (member.decode().split() for member in redis.smembers("nearbit:collections"))
    assert json.loads(redis.hget(f"nearbit:{{{name}}}:head", "header"))["settings"]["bits"] == 128
    base = f"nearbit:{{{name}}}:{epoch}:"
    [(_, newest)] = redis.xrevrange(base + "log", count=1)
    model = json.loads(newest[b"entry"])["state"]["model"]

    code = bytes.fromhex(next(document["code"] for document in documents if document["id"] == "copy"))
    shard = f"{base}buckets:{model['key']}:{crc32(code) % model['shards']}"
    members = redis.zrangebylex(shard, b"[" + code, b"[" + code + b"\xff" * 6)
    records = redis.hmget(base + "documents", [int.from_bytes(member[-6:], "big") for member in members])
    assert [json.loads(record)["id"] for record in records] == ["expiring", "copy"]

    archive = np.load(io.BytesIO(b"".join(redis.hmget(f"{base}model:{model['key']}", range(model["parts"])))))
    manual = (FIXTURES.parents[1] / "docs/storage.md").read_text("utf-8")
    assert [name for name in archive if f"| `{name}` | {archive[name].dtype}" not in manual] == []


def test_a_newer_log_entry_is_refused(location):
    async def load_newer(store):
        address, _, newest = await store.describe("kept")
        await store.commit(address, newest.position, batch(b'{"format": %d}' % (FORMAT + 1)), "newer")
        await load_mirror(store, "kept")

    with pytest.raises(NearbitError, match=f"has format {FORMAT + 1}.*Upgrade nearbit"):
        with_store(location, load_newer)


def test_a_newer_header_is_refused(data_directory):
    run_sql(data_directory, f"""UPDATE collections SET header = CAST('{{"format": {FORMAT + 1}}}' AS BLOB)""")
    with pytest.raises(NearbitError, match=f"has format {FORMAT + 1}.*Upgrade nearbit"):
        with_store(data_directory, lambda store: load_mirror(store, "kept"))


def test_a_newer_sqlite_schema_is_refused_untouched(data_directory):
    run_sql(data_directory, f"PRAGMA user_version = {SCHEMA + 1}")
    before = (data_directory / "nearbit.sqlite3").read_bytes()
    with pytest.raises(NearbitError, match=f"has schema {SCHEMA + 1}.*Upgrade nearbit"):
        with_store(data_directory, lambda store: store.names())
    assert (data_directory / "nearbit.sqlite3").read_bytes() == before


@pytest.mark.parametrize("call", ["head", "describe", "drop"])
def test_a_newer_redis_layout_is_refused_untouched(server, call):
    server.client.hincrby("nearbit:{kept}:head", "layout", LAYOUT)
    before = server.client.dbsize()
    with pytest.raises(NearbitError, match=f"has Redis layout {LAYOUT + 1}.*Upgrade nearbit"):
        with_store(server.url, lambda store: getattr(store, call)("kept"))
    assert server.client.dbsize() == before
