"""The storage contract in Redis keys."""

import asyncio
from collections.abc import Sequence
from itertools import chain
from typing import Any

from nearbit.errors import StoreFull, UnreadableCollection
from nearbit.store.contract import (
    NUMBER_BYTES,
    PAGE_BYTES,
    REMEMBERED_DROPS,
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
from nearbit.store.redis.inspection import fields
from nearbit.store.redis.keys import DROPS, REGISTRY, Keys, head_key, shard_of
from nearbit.store.redis.router import Router
from nearbit.store.redis.url import parse_url

LAYOUT = 1


class RedisStore:
    """A `Store` on one Redis server, on the primary that sentinels name, or on a cluster."""

    def __init__(self, url: str) -> None:
        self._router = Router(parse_url(url))

    async def open(self) -> None:
        await self._router.open()
        await self.ping()

    async def close(self) -> None:
        await self._router.close()

    async def ping(self) -> None:
        await self._read("EXISTS", REGISTRY)  # unlike PING, this fails while a cluster is down

    async def now(self) -> float:
        # Each node of a cluster has a clock of its own, so all processes ask the one that holds the registry.
        seconds, microseconds = await self._router.read(REGISTRY, ("TIME",))
        return int(seconds) + int(microseconds) / 1e6

    async def durability(self) -> str:
        return await self._router.durability()

    def hazard(self) -> str:
        return self._router.hazard()

    async def names(self) -> list[str]:
        # The registry cannot share a script with a collection's keys on a cluster, so it may list one too many.
        listed = {address.name for address in await self.addresses()}
        return [name for name in sorted(listed) if await self._read("EXISTS", head_key(name))]

    async def addresses(self) -> set[Address]:
        return {Address(*member.decode().split(" ")) for member in await self._read("SMEMBERS", REGISTRY)}

    async def describe(self, name: str) -> Description | None:
        while True:
            layout, epoch, header = await self._read("HMGET", head_key(name), "layout", "epoch", "header")
            _check_layout(name, layout)
            if not epoch:
                return None
            if not header:
                raise overwritten()
            address = Address(name, epoch.decode())
            newest = await scripts.describe(self._router, Keys(address).fixed, epoch)
            if newest:
                return Description(address, header, _logged(*newest[0]))
            if newest is not None:
                raise missing_log(name)

    async def head(self, name: str) -> Position | None:
        layout, sequence, token = await self._read("HMGET", head_key(name), "layout", "sequence", "token")
        _check_layout(name, layout)
        if not (sequence or token):
            return None
        if not (sequence and token and sequence.isdigit() and token.isascii()):
            raise overwritten()
        return Position(int(sequence), token.decode())

    async def commit(self, address: Address, expected: Position | None, batch: Batch, writer: str) -> Outcome:
        if expected:
            return await self._commit(address, expected, batch, writer)
        await scripts.register(self._router, [REGISTRY], " ".join(address))
        try:
            outcome = await self._commit(address, Position(0, ""), batch, writer)
        except StoreFull:
            await self._unregister(address)
            raise
        if outcome is not Outcome.COMMITTED:
            await self._unregister(address)
        return outcome

    async def _commit(self, address: Address, expected: Position, batch: Batch, writer: str) -> Outcome:
        keys, slot, dropped = Keys(address), batch.slot, batch.dropped_slot
        declared = [*keys.fixed, keys.model(slot)]
        places: dict[int, int] = {}  # of each shard's key among the declared ones, counted from 1 as in Lua

        def place_members(members: Sequence[bytes]) -> list[int | bytes]:
            placed: list[int | bytes] = []
            for member in members:
                if (shard := shard_of(member[:-NUMBER_BYTES], slot)) not in places:
                    declared.append(keys.buckets(slot, shard))
                    places[shard] = len(declared)
                placed += places[shard], member
            return placed

        lists: list[Sequence[Any]] = [
            batch.removed_documents,
            [*chain.from_iterable(batch.documents.items())],
            [*chain.from_iterable(batch.model_parts.items())],
            place_members(batch.removed_members),
            place_members(batch.members),
        ]
        identity = address.epoch, expected.sequence + 1, batch.token
        arguments: list[Any] = [*identity, expected.token, writer, TURN_MILLISECONDS, LAYOUT, batch.header, batch.entry]
        arguments += [batch.log_limit, *slot, dropped.key if dropped else "", len(declared) + 1]
        for values in lists:
            arguments += [len(values), *values]
        if dropped:
            declared += keys.all_of(dropped)
        script = scripts.commit if batch.grows else scripts.commit_removal
        try:
            return Outcome(await script(self._router, declared, *arguments))
        except StoreFull:
            # This very batch may have filled Redis, and its reply been lost.
            if await scripts.confirm(self._router, keys.fixed, *identity):
                return Outcome.COMMITTED
            raise

    async def drop(self, name: str) -> bool:
        head = head_key(name)
        kind = await self._read("TYPE", head)
        if kind == b"none":
            return False
        layout, epoch = await self._read("HMGET", head, "layout", "epoch") if kind == b"hash" else (None, None)
        _check_layout(name, layout)
        # If the head is damaged, the registry still knows where the other keys are.
        for address in [Address(name, epoch.decode())] if epoch else await self.addresses():
            if address.name == name:
                await self.record_drop(address)  # first, so that nobody finds it gone and takes it for lost
                await self._remove_keys(address)
                await self._unregister(address)
        return True

    async def _remove_keys(self, address: Address) -> None:
        keys, removed = Keys(address), False
        while not removed:
            try:
                shards = fields(await self._read("HGETALL", keys.slots))
            except UnreadableCollection:
                shards = {}
            slots = [Slot(key, int(count) if count.isdecimal() else 0) for key, count in shards.items()]
            declared = [*keys.fixed, *chain.from_iterable(map(keys.all_of, slots))]
            removed = await scripts.drop(self._router, declared, address.epoch, *shards)

    async def record_drop(self, address: Address) -> None:
        await scripts.record_drop(self._router, [DROPS], address.epoch, REMEMBERED_DROPS)

    async def was_dropped(self, address: Address) -> bool:
        return await self._read("LPOS", DROPS, address.epoch) is not None

    async def log(self, address: Address, first: int, limit: int) -> list[Logged]:
        entries = await self._read("XRANGE", Keys(address).log, first, "+", "COUNT", limit)
        return [_logged(*entry) for entry in entries]

    async def numbers(self, address: Address) -> list[int]:
        numbers: set[int] = set()
        cursor = b"0"
        while True:
            cursor, found = await scripts.numbers(self._router, [Keys(address).documents], cursor)
            numbers.update(map(int, found.split()))
            if cursor == b"0":
                return await asyncio.to_thread(sorted, numbers)

    async def documents(self, address: Address, numbers: Sequence[int]) -> list[bytes | None]:
        key, wanted = Keys(address).documents, " ".join(map(str, numbers))
        records: list[bytes | None] = await scripts.documents(self._router, [key], PAGE_BYTES, wanted)
        return records

    async def model_part(self, address: Address, slot: Slot, part: int) -> bytes | None:
        found: bytes | None = await self._read("HGET", Keys(address).model(slot), part)
        return found

    async def bucket(self, address: Address, slot: Slot, code: bytes) -> list[int]:
        key = Keys(address).buckets(slot, shard_of(code, slot))
        members = await self._read("ZRANGEBYLEX", key, *(b"[" + bound for bound in bucket_bounds(code)))
        return [number_of(member) for member in members]

    async def _read(self, command: str, key: str, *arguments: str | bytes | int) -> Any:
        return await self._router.read(key, (command, key, *arguments))

    async def _unregister(self, address: Address) -> None:
        await self._router.write(REGISTRY, ("SREM", REGISTRY, " ".join(address)))


def _check_layout(name: str, layout: bytes | None) -> None:
    if layout and layout.isdigit() and int(layout) > LAYOUT:
        raise UnreadableCollection(
            f"'{name}' has Redis layout {int(layout)}, and this nearbit reads up to layout {LAYOUT}. Upgrade nearbit."
        )


def _logged(entry_id: bytes, fields: list[bytes]) -> Logged:
    _, token, _, entry = fields
    return Logged(Position(int(entry_id.partition(b"-")[0]), token.decode()), entry)
