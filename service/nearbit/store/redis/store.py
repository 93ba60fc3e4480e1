"""The storage contract in Redis keys. All of a collection's keys share a hash tag, and so a node."""

import asyncio
from collections.abc import Sequence
from itertools import chain
from typing import Any
from zlib import crc32

from nearbit.errors import StoreFull, UnreadableCollection
from nearbit.store.contract import (
    NUMBER_BYTES,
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
from nearbit.store.redis import scripts
from nearbit.store.redis.failures import overwritten
from nearbit.store.redis.router import Router
from nearbit.store.redis.url import parse_url

LAYOUT = 1
_REGISTRY = "nearbit:collections"


class RedisStore:
    def __init__(self, url: str) -> None:
        self._router = Router(parse_url(url))

    async def open(self) -> None:
        await self._router.open()
        await self.ping()

    async def close(self) -> None:
        await self._router.close()

    async def ping(self) -> None:
        await self._read("EXISTS", _REGISTRY)  # unlike PING, this fails while a cluster is down

    async def now(self) -> float:
        # Each node of a cluster has a clock of its own, so all processes ask the one that holds the registry.
        seconds, microseconds = await self._router.read(_REGISTRY, ("TIME",))
        return int(seconds) + int(microseconds) / 1e6

    async def durability(self) -> str:
        return await self._router.durability()

    def hazard(self) -> str:
        return self._router.hazard()

    async def names(self) -> list[str]:
        # The registry cannot share a script with a collection's keys on a cluster, so it may list one too many.
        listed = {address.name for address in await self._registered()}
        return [name for name in sorted(listed) if await self._read("EXISTS", _head(name))]

    async def describe(self, name: str) -> Description | None:
        layout, epoch, header, newest = await scripts.describe(self._router, _keys(name), _prefix(name), LAYOUT)
        _check_layout(name, layout)
        if not epoch:
            return None
        if not header:
            raise overwritten()
        if not newest:
            raise missing_log(name)
        return Description(Address(name, epoch.decode()), header, _logged(*newest[0]))

    async def head(self, name: str) -> Position | None:
        layout, sequence, token = await self._read("HMGET", _head(name), "layout", "sequence", "token")
        _check_layout(name, layout)
        if not (sequence or token):
            return None
        if not (sequence and token and sequence.isdigit() and token.isascii()):
            raise overwritten()
        return Position(int(sequence), token.decode())

    async def commit(self, address: Address, expected: Position | None, batch: Batch, writer: str) -> Outcome:
        if expected:
            return await self._commit(address, expected, batch, writer)
        await scripts.register(self._router, [_REGISTRY], " ".join(address))
        try:
            outcome = await self._commit(address, Position(0, ""), batch, writer)
        except StoreFull:
            await self._unregister(address)
            raise
        if outcome is not Outcome.COMMITTED:
            await self._unregister(address)
        return outcome

    async def _commit(self, address: Address, expected: Position, batch: Batch, writer: str) -> Outcome:
        identity = _base(address), address.epoch, expected.sequence + 1, batch.token
        arguments: list[Any] = [*identity, expected.token, writer, TURN_MILLISECONDS, LAYOUT, batch.header, batch.entry]
        arguments += [batch.log_limit, *batch.slot, batch.dropped_slot.key if batch.dropped_slot else ""]
        for values in (
            batch.removed_documents,
            [*chain.from_iterable(batch.documents.items())],
            [*chain.from_iterable(batch.model_parts.items())],
            _with_shards(batch.removed_members, batch.slot),
            _with_shards(batch.members, batch.slot),
        ):
            arguments += [len(values), *values]
        script = scripts.commit if batch.grows else scripts.commit_removal
        try:
            return Outcome(await script(self._router, _keys(address.name), *arguments))
        except StoreFull:
            # This very batch may have filled Redis, and its reply been lost.
            if await scripts.confirm(self._router, _keys(address.name), *identity):
                return Outcome.COMMITTED
            raise

    async def drop(self, name: str) -> bool:
        kind = await self._read("TYPE", _head(name))
        if kind == b"none":
            return False
        layout, epoch = await self._read("HMGET", _head(name), "layout", "epoch") if kind == b"hash" else (None, None)
        _check_layout(name, layout)
        # If the head is damaged, the registry still knows where the other keys are.
        addresses = [Address(name, epoch.decode())] if epoch else await self._registered()
        for address in addresses:
            if address.name == name:
                await scripts.drop(self._router, _keys(name), _base(address), address.epoch)
                await self._unregister(address)
        return True

    async def log(self, address: Address, first: int, limit: int) -> list[Logged]:
        entries = await self._read("XRANGE", _base(address) + "log", first, "+", "COUNT", limit)
        return [_logged(*entry) for entry in entries]

    async def numbers(self, address: Address) -> list[int]:
        numbers: set[int] = set()
        cursor = b"0"
        while True:
            cursor, found = await scripts.numbers(self._router, [_base(address) + "documents"], cursor)
            numbers.update(map(int, found.split()))
            if cursor == b"0":
                return await asyncio.to_thread(sorted, numbers)

    async def documents(self, address: Address, numbers: Sequence[int]) -> list[bytes | None]:
        key, wanted = _base(address) + "documents", " ".join(map(str, numbers))
        records: list[bytes | None] = await scripts.documents(self._router, [key], PAGE_BYTES, wanted)
        return records

    async def model_part(self, address: Address, slot: Slot, part: int) -> bytes | None:
        found: bytes | None = await self._read("HGET", f"{_base(address)}model:{slot.key}", part)
        return found

    async def bucket(self, address: Address, slot: Slot, code: bytes) -> list[int]:
        key = f"{_base(address)}buckets:{slot.key}:{_shard(code, slot)}"
        members = await self._read("ZRANGEBYLEX", key, *(b"[" + bound for bound in bucket_bounds(code)))
        return [number_of(member) for member in members]

    async def _read(self, command: str, key: str, *arguments: str | bytes | int) -> Any:
        return await self._router.read(key, (command, key, *arguments))

    async def _registered(self) -> list[Address]:
        return [Address(*member.decode().split(" ")) for member in await self._read("SMEMBERS", _REGISTRY)]

    async def _unregister(self, address: Address) -> None:
        await self._router.write(_REGISTRY, ("SREM", _REGISTRY, " ".join(address)))


def _check_layout(name: str, layout: bytes | None) -> None:
    if layout and layout.isdigit() and int(layout) > LAYOUT:
        raise UnreadableCollection(
            f"'{name}' has Redis layout {int(layout)}, and this nearbit reads up to layout {LAYOUT}. Upgrade nearbit."
        )


def _prefix(name: str) -> str:
    return f"nearbit:{{{name}}}:"


def _head(name: str) -> str:
    return _prefix(name) + "head"


def _keys(name: str) -> list[str]:
    """Those that a script declares. shared.lua says why."""
    return [_head(name), _prefix(name) + "absent"]


def _base(address: Address) -> str:
    return f"{_prefix(address.name)}{address.epoch}:"


def _logged(entry_id: bytes, fields: list[bytes]) -> Logged:
    _, token, _, entry = fields
    return Logged(Position(int(entry_id.partition(b"-")[0]), token.decode()), entry)


def _shard(code: bytes, slot: Slot) -> int:
    """Small sorted sets are packed by Redis, and take a third of the memory of one large one."""
    return crc32(code) % slot.shards


def _with_shards(members: Sequence[bytes], slot: Slot) -> list[int | bytes]:
    return [value for member in members for value in (_shard(member[:-NUMBER_BYTES], slot), member)]
