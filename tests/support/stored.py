"""Look at a collection in its store, behind the service's back."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import redis
from msgspec.structs import replace

from nearbit.engine.loading import read_model, read_pages
from nearbit.engine.records import Entry, decoded, encoded, new_token
from nearbit.store import store_at
from nearbit.store.contract import NUMBER_BYTES, Batch, Outcome
from nearbit.store.sqlite.files import FILE_NAME
from tests.support.servers import wait_until

_TABLES = "collections", "log", "documents", "models", "buckets"


class Stored:
    """Use it in a `with`. `location` is a data directory or the URL of one Redis server."""

    def __init__(self, location, name):
        self.name = name
        self._store, self._runner = store_at(str(location)), asyncio.Runner()
        self.raw = _RawRedis(location, name) if "://" in str(location) else _RawSqlite(location, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._runner.run(self._store.close())
        self._runner.close()

    @property
    def description(self):
        return self._runner.run(self._store.describe(self.name))

    @property
    def head(self):
        return self._runner.run(self._store.head(self.name))

    @property
    def state(self):
        return decoded(self.description.newest.entry, Entry).state

    def log(self):
        return self._runner.run(self._store.log(self.description.address, 0, 1_000_000))

    def states(self):
        return [decoded(logged.entry, Entry).state for logged in self.log()]

    def has_trimmed(self, position):
        return self._runner.run(self._store.log(self.description.address, 0, 1))[0].position > position

    def model(self, state=None):
        return self._runner.run(read_model(self._store, self.description.address, (state or self.state).model))

    def documents(self):
        """By number."""

        async def read(address):
            pages = read_pages(self._store, address, await self._store.numbers(address))
            return {number: document async for page in pages for number, document in page.documents.items()}

        return self._runner.run(read(self.description.address))

    def commit(self, entry=None, **writes):
        """Append to the log as another program might. By default the entry repeats the newest."""
        address, _, newest = self.description
        entry = encoded(entry) if entry else newest.entry
        batch = Batch(new_token(), entry, 1 << 17, self.state.model.slot, **writes)
        assert self._runner.run(self._store.commit(address, newest.position, batch, "test")) is Outcome.COMMITTED

    def check_buckets(self, in_mid_refit=False):
        """Each document is in the one bucket of its code, and no other model is left. By default after any refit."""

        def snapshot():
            state = self.state
            if state.staged and not in_mid_refit:
                return None
            found = state, self.model(state), self.documents(), self.raw.buckets(), self.raw.models()
            return found if replace(self.state, heartbeats=state.heartbeats) == state else None

        state, model, documents, buckets, models = wait_until(snapshot)
        staged = {state.staged.key} if state.staged else set()
        codes = model.codes([document.text for document in documents.values()]) if documents else []
        members = {
            code.tobytes() + number.to_bytes(NUMBER_BYTES) for number, code in zip(documents, codes, strict=True)
        }
        assert {each for each in buckets if each[0] not in staged} == {(state.model.key, member) for member in members}
        assert models - staged == {state.model.key}
        assert len({document.id for document in documents.values()}) == len(documents)


class _RawRedis:
    def __init__(self, url, name):
        self._client, self._pattern = redis.Redis.from_url(url, protocol=2), f"nearbit:{{{name}}}:*"

    def _keys(self, kind=""):
        return self._client.keys(self._pattern + kind)

    def buckets(self):
        keys, pipeline = self._keys(":buckets:*"), self._client.pipeline()
        for key in keys:
            pipeline.zrange(key, 0, -1)
        shards = zip(keys, pipeline.execute(), strict=True)
        return {(key.decode().split(":")[-2], member) for key, members in shards for member in members}

    def models(self):
        return {key.decode().split(":")[-1] for key in self._keys(":model:*")}

    def everything(self):
        """All that is stored of the collection, with its bytes spelt out."""
        commands = {b"hash": ["HGETALL"], b"zset": ["ZRANGE", 0, -1], b"stream": ["XRANGE", "-", "+"]}
        found = []
        for key in self._keys():
            command, *arguments = commands.get(self._client.type(key), ["DUMP"])
            found.append((key, self._client.execute_command(command, key, *arguments)))
        return found

    def backup(self):
        return {key: self._client.dump(key) for key in self._keys() if not key.endswith(b":turn")}

    def restore(self, backup):
        """Go back in one step, as a failover to a replica that was behind would."""
        transaction = self._client.pipeline()
        for key in self._keys():
            transaction.delete(key)
        for key, dumped in backup.items():
            transaction.restore(key, 0, dumped)
        transaction.execute()


class _RawSqlite:
    def __init__(self, directory, name):
        self._path, self._name, self._epochs = Path(directory) / FILE_NAME, name, set()

    def _rows(self, columns, table):
        """Epochs are remembered, so that rows left behind by a drop are still found."""
        with closing(sqlite3.connect(self._path)) as database:
            self._epochs.update(database.execute("SELECT epoch FROM collections WHERE name = ?", [self._name]))
            query = f"SELECT {columns} FROM {table} WHERE epoch = ?"
            return [row for epoch in self._epochs for row in database.execute(query, epoch)]

    def buckets(self):
        return set(self._rows("slot, member", "buckets"))

    def models(self):
        return {slot for (slot,) in self._rows("slot", "models")}

    def everything(self):
        return [row for rows in self.backup().values() for row in rows]

    def backup(self):
        return {table: self._rows("*", table) for table in _TABLES}

    def restore(self, backup):
        self._rows("1", "collections")  # to learn the present epoch
        with closing(sqlite3.connect(self._path)) as database, database:
            for table in _TABLES:
                database.executemany(f"DELETE FROM {table} WHERE epoch = ?", self._epochs)
                for row in backup.get(table, ()):
                    database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
