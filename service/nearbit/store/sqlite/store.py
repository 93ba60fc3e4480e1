"""The storage contract in SQLite tables. Any number of processes on one machine may share the file."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from sqlite3 import SQLITE_LIMIT_VARIABLE_NUMBER
from sqlite3 import Connection as Database
from typing import Any

from nearbit.errors import StoreFull, StoreUnavailable
from nearbit.store.contract import (
    PAGE_BYTES,
    TURN_MILLISECONDS,
    Address,
    Batch,
    Description,
    Logged,
    Outcome,
    Position,
    Slot,
    bucket_bounds,
    missing_log,
    number_of,
)
from nearbit.store.sqlite import drops
from nearbit.store.sqlite.connection import Connection
from nearbit.store.sqlite.files import FILE_NAME, DatabaseFiles
from nearbit.store.sqlite.reserve import Reserve
from nearbit.store.sqlite.schema import prepare

_ROWS_PER_STATEMENT, _FEW_DOCUMENTS = 500, 16
_PING = "SELECT 1 FROM collections LIMIT 1"


class SqliteStore:
    """A `Store` in a data directory. Its writes take turns on one connection, in a thread."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        # In WAL mode a read waits for no writer, so a short one runs on the event loop, at a tenth of a thread's cost.
        self._short_reads = Connection(directory / FILE_NAME, busy_seconds=1)
        self._long_reads = Connection(directory / FILE_NAME)
        self._writes = Connection(directory / FILE_NAME, creates=True)
        self._files = DatabaseFiles(directory)
        self._reserve = Reserve(directory, self._files)

    async def open(self) -> None:
        try:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreUnavailable(f"Cannot use {self._directory} as the data directory: {error.strerror}.") from error
        try:
            await self._writes.call_in_thread(prepare)
        except StoreFull:
            await self._writes.run_in_thread(self._reserve.lend_to_open, partial(self._writes.call, prepare))
        # All connect now, so that all have the same file, whatever its name leads to later.
        await self._long_reads.call_in_thread(_rows, _PING)
        await self.ping()
        self._files.remember()
        with suppress(StoreFull):  # reads work all the same
            await self._sweep()  # a drop may have been cut short
            await self._writes.run_in_thread(self._reserve.extend, 0)

    async def close(self) -> None:
        for connection in (self._short_reads, self._long_reads, self._writes):
            await connection.close()

    async def ping(self) -> None:
        self._short_reads.call(_rows, _PING)

    async def now(self) -> float:
        return time.time()  # all who share the file are on this machine

    async def durability(self) -> str:
        return "SQLite syncs each write to disk before it is acknowledged."

    def hazard(self) -> str:
        if not (path := self._files.find_unlinked()):
            return ""
        return (
            f"{path.name} was removed from the data directory or replaced, so writes to it would be lost. "
            "Export the collections before you stop nearbit, or restore a backup into a new directory."
        )

    async def names(self) -> list[str]:
        return [name for (name,) in self._short_reads.call(_rows, "SELECT name FROM collections ORDER BY name")]

    async def addresses(self) -> set[Address]:
        return {Address(*row) for row in self._short_reads.call(_rows, "SELECT name, epoch FROM collections")}

    async def describe(self, name: str) -> Description | None:
        query = """SELECT epoch, header, sequence, log.token, entry
                   FROM collections LEFT JOIN log USING (epoch, sequence) WHERE name = ?"""
        for epoch, header, sequence, token, entry in self._short_reads.call(_rows, query, name):
            if entry is None:
                raise missing_log(name)
            return Description(Address(name, epoch), header, Logged(Position(sequence, token), entry))
        return None

    async def head(self, name: str) -> Position | None:
        found = self._short_reads.call(_rows, "SELECT sequence, token FROM collections WHERE name = ?", name)
        return Position(*found[0]) if found else None

    async def commit(self, address: Address, expected: Position | None, batch: Batch, writer: str) -> Outcome:
        expected = expected or Position(0, "")
        return await self._write(lambda database: _commit(database, address, expected, batch, writer), _growth(batch))

    async def drop(self, name: str) -> bool:
        found = await self._write(partial(drops.unlist, name=name))
        await self._sweep()
        return found

    async def record_drop(self, address: Address) -> None:
        await self._write(partial(drops.record, epoch=address.epoch, swept=True))

    async def was_dropped(self, address: Address) -> bool:
        return bool(self._short_reads.call(_rows, "SELECT 1 FROM drops WHERE epoch = ? LIMIT 1", address.epoch))

    async def log(self, address: Address, first: int, limit: int) -> list[Logged]:
        # The join hides the log of a dropped collection that has not been swept yet, so that nobody follows it.
        query = """SELECT log.sequence, log.token, entry FROM collections JOIN log USING (epoch)
                   WHERE name = ? AND epoch = ? AND log.sequence >= ? ORDER BY log.sequence LIMIT ?"""
        found = self._short_reads.call(_rows, query, *address, first, limit)
        return [Logged(Position(sequence, token), entry) for sequence, token, entry in found]

    async def numbers(self, address: Address) -> list[int]:
        return await self._long_reads.call_in_thread(_numbers, address.epoch)

    async def documents(self, address: Address, numbers: Sequence[int]) -> list[bytes | None]:
        if len(numbers) <= _FEW_DOCUMENTS:
            return self._short_reads.call(_documents, address.epoch, numbers)
        return await self._long_reads.call_in_thread(_documents, address.epoch, numbers)

    async def model_part(self, address: Address, slot: Slot, part: int) -> bytes | None:
        query = "SELECT bytes FROM models WHERE epoch = ? AND slot = ? AND part = ?"
        found = await self._long_reads.call_in_thread(_rows, query, address.epoch, slot.key, part)
        return found[0][0] if found else None

    async def bucket(self, address: Address, slot: Slot, code: bytes) -> list[int]:
        query = "SELECT member FROM buckets WHERE epoch = ? AND slot = ? AND member BETWEEN ? AND ? ORDER BY member"
        found = await self._long_reads.call_in_thread(_rows, query, address.epoch, slot.key, *bucket_bounds(code))
        return [number_of(member) for (member,) in found]

    async def _sweep(self) -> None:
        while await self._write(drops.sweep):
            pass

    async def _write[Result](self, work: Callable[[Database], Result], growth: int = 0) -> Result:
        """`work` is a transaction that adds about `growth` bytes. On a full disk it is tried again in the reserve."""
        self._check_safety()
        try:
            if growth and not self._reserve.covers(growth):
                await self._writes.run_in_thread(self._reserve.extend, growth)
            result = await self._writes.call_in_thread(work)
        except StoreFull:
            result = await self._writes.call_in_thread(self._reserve.lend, work, growth)
        self._check_safety()
        return result

    def _check_safety(self) -> None:
        if hazard := self.hazard():
            raise StoreUnavailable(hazard)


def _growth(batch: Batch) -> int:
    return sum(map(len, chain(batch.documents.values(), batch.model_parts.values(), batch.members)))


def _rows(database: Database, query: str, *parameters: Any) -> list[Any]:
    return database.execute(query, parameters).fetchall()


def _numbers(database: Database, epoch: str) -> list[int]:
    [(found,)] = _rows(database, "SELECT json_group_array(number) FROM documents WHERE epoch = ?", epoch)
    return sorted(json.loads(found))


def _documents(database: Database, epoch: str, numbers: Sequence[int]) -> list[bytes | None]:
    query = "SELECT record FROM json_each(?) LEFT JOIN documents ON epoch = ? AND number = value"
    records: list[bytes | None] = []
    budget = PAGE_BYTES
    cursor = database.execute(query, (json.dumps(list(numbers)), epoch))
    for (record,) in cursor:
        records.append(record)
        budget -= len(record or b"")
        if budget <= 0:
            break
    cursor.close()
    return records


def _commit(database: Database, address: Address, expected: Position, batch: Batch, writer: str) -> Outcome:
    database.execute("BEGIN IMMEDIATE")
    # The clock is read once the lock is held, or a turn could be over before it is given.
    (name, epoch), sequence, now = address, expected.sequence + 1, time.time()
    found = _rows(database, "SELECT epoch, token, turn_writer, turn_given FROM collections WHERE name = ?", name)
    current_epoch, current, holder, turn_given = found[0] if found else ("", "", None, 0.0)
    if current != expected.token:
        if current_epoch != epoch:
            return Outcome.CONFLICT
        logged = "SELECT 1 FROM log WHERE epoch = ? AND sequence = ? AND token = ?"
        if sequence == 1 or _rows(database, logged, epoch, sequence, batch.token):
            return Outcome.COMMITTED
    if holder not in (None, writer) and abs(now - turn_given) * 1000 < TURN_MILLISECONDS:
        return Outcome.WAIT
    if current != expected.token:
        _rows(database, "UPDATE collections SET turn_writer = ?, turn_given = ? WHERE name = ?", writer, now, name)
        return Outcome.CONFLICT
    if not found:
        _rows(database, "INSERT INTO collections (name, epoch, header) VALUES (?, ?, ?)", name, epoch, batch.header)
    _apply(database, epoch, batch)
    _append(database, address, sequence, batch)
    return Outcome.COMMITTED


def _apply(database: Database, epoch: str, batch: Batch) -> None:
    slot = batch.slot.key
    for statement, scope, rows in (
        ("DELETE FROM documents WHERE epoch = ? AND number IN ({})", [epoch], [*zip(batch.removed_documents)]),
        ("REPLACE INTO documents SELECT ?, * FROM ({})", [epoch], [*batch.documents.items()]),
        ("REPLACE INTO models SELECT ?, ?, * FROM ({})", [epoch, slot], [*batch.model_parts.items()]),
        (
            "DELETE FROM buckets WHERE epoch = ? AND slot = ? AND member IN ({})",
            [epoch, slot],
            [*zip(batch.removed_members)],
        ),
        ("REPLACE INTO buckets SELECT ?, ?, * FROM ({})", [epoch, slot], [*zip(batch.members)]),
    ):
        _for_rows(database, statement, scope, rows)
    if batch.dropped_slot:
        for table in ("models", "buckets"):
            _rows(database, f"DELETE FROM {table} WHERE epoch = ? AND slot = ?", epoch, batch.dropped_slot.key)


def _for_rows(database: Database, statement: str, scope: list[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """Run a statement on many rows at a time. `executemany` would wait for the GIL after each one."""
    if not rows:
        return
    variables = database.getlimit(SQLITE_LIMIT_VARIABLE_NUMBER) - len(scope)  # older builds allow only 999
    step = min(_ROWS_PER_STATEMENT, variables // len(rows[0]))
    for first in range(0, len(rows), step):
        some = rows[first : first + step]
        values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        database.execute(statement.format(f"VALUES {values}"), [*scope, *chain.from_iterable(some)])


def _append(database: Database, address: Address, sequence: int, batch: Batch) -> None:
    _rows(database, "INSERT INTO log VALUES (?, ?, ?, ?)", address.epoch, sequence, batch.token, batch.entry)
    [(log_bytes,)] = _rows(
        database, "SELECT log_bytes + ? FROM collections WHERE name = ?", len(batch.entry), address.name
    )
    while log_bytes > batch.log_limit:
        query = "SELECT sequence, length(entry) FROM log WHERE epoch = ? ORDER BY sequence LIMIT 1"
        [(oldest, size)] = _rows(database, query, address.epoch)
        if oldest == sequence:
            break
        _rows(database, "DELETE FROM log WHERE epoch = ? AND sequence = ?", address.epoch, oldest)
        log_bytes -= size
    update = "UPDATE collections SET sequence = ?, token = ?, log_bytes = ?, turn_writer = NULL WHERE name = ?"
    _rows(database, update, sequence, batch.token, log_bytes, address.name)
