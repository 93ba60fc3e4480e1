"""The store on Redis. docs/storage.md lists its keys."""

import asyncio
from collections.abc import Awaitable, Sequence
from importlib.resources import files
from itertools import chain
from typing import Any
from zlib import crc32

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError, OutOfMemoryError, RedisError

from nearbit.errors import StoreFull, StoreUnavailable, UnreadableCollection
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
    number_of,
)

_REGISTRY = "nearbit:collections"
_CONNECTIONS, _TIMEOUT_SECONDS = 8, 5


class RedisStore:
    def __init__(self, url: str) -> None:
        # One retry replaces a connection that died while idle. It is safe, as a repeated commit applies once.
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=_CONNECTIONS,
            timeout=_TIMEOUT_SECONDS,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1, (ConnectionError,)),
        )
        self._redis: Any = Redis.from_pool(pool)
        # Over maxmemory, Redis refuses a script whole unless its flags say that it frees memory or only reads.
        self._commit = self._script("", "slots", "commit")
        self._commit_when_full = self._script("allow-oom", "slots", "commit")
        self._drop = self._script("allow-oom", "slots", "drop")
        self._describe = self._script("no-writes", "describe")
        self._numbers = self._script("no-writes", "numbers")
        self._documents = self._script("no-writes", "documents")

    def _script(self, flags: str, *names: str) -> Any:
        sources = (files(__package__).joinpath("lua", f"{name}.lua").read_text("utf-8") for name in names)
        return self._redis.register_script("\n".join([f"#!lua flags={flags}", *sources]))

    async def open(self) -> None:
        await self.ping()

    async def close(self) -> None:
        await self._redis.aclose()

    async def ping(self) -> None:
        await _reply(self._redis.ping())

    async def durability(self) -> str:
        if (await _reply(self._redis.info("persistence")))["aof_enabled"]:
            return "Redis logs each write, and syncs the log as its appendfsync setting says."
        return "Redis has appendonly off, so a crash loses every write since its last snapshot."

    async def names(self) -> list[str]:
        # The registry cannot share a script with a collection's keys on a cluster, so it may list one too many.
        listed = [Address(*member.decode().split(" ")) for member in await _reply(self._redis.smembers(_REGISTRY))]
        pipeline = self._redis.pipeline(transaction=False)
        for address in listed:
            pipeline.hget(_prefix(address.name) + "head", "epoch")
        epochs = await _reply(pipeline.execute())
        return sorted(name for (name, epoch), found in zip(listed, epochs, strict=True) if found == epoch.encode())

    async def describe(self, name: str) -> Description | None:
        found = await _reply(self._describe([_prefix(name) + "head"], [_prefix(name)]))
        if not found:
            return None
        epoch, header, newest = found
        if not newest:
            raise UnreadableCollection(f"The log of '{name}' is missing. Restore the collection or drop it.")
        entry_id, (_, token, _, entry) = newest[0]
        return Description(Address(name, epoch.decode()), header, _logged(entry_id, token, entry))

    async def head(self, name: str) -> Position | None:
        sequence, token = await _reply(self._redis.hmget(_prefix(name) + "head", "sequence", "token"))
        return Position(int(sequence), token.decode()) if token else None

    async def commit(self, address: Address, expected: Position | None, batch: Batch, writer: str) -> Outcome:
        sequence, token = expected or (0, "")
        dropped = batch.dropped_slot.key if batch.dropped_slot else ""
        arguments: list[Any] = [_base(address), address.epoch, sequence + 1, token, batch.token, writer]
        arguments += [TURN_MILLISECONDS, batch.header, batch.entry, batch.log_limit, *batch.slot, dropped]
        for values in (
            batch.removed_documents,
            [*chain.from_iterable(batch.documents.items())],
            [*chain.from_iterable(batch.model_parts.items())],
            _with_shards(batch.removed_members, batch.slot),
            _with_shards(batch.members, batch.slot),
        ):
            arguments += [len(values), *values]
        if expected is None:
            await _reply(self._redis.sadd(_REGISTRY, " ".join(address)))
        script = self._commit if batch.grows else self._commit_when_full
        outcome = Outcome(await _reply(script(_head_and_turn(address.name), arguments)))
        if expected is None and outcome is not Outcome.COMMITTED:
            await _reply(self._redis.srem(_REGISTRY, " ".join(address)))
        return outcome

    async def drop(self, name: str) -> bool:
        epoch = await _reply(self._drop(_head_and_turn(name), [_prefix(name)]))
        if epoch:
            await _reply(self._redis.srem(_REGISTRY, f"{name} {epoch.decode()}"))
        return bool(epoch)

    async def log(self, address: Address, first: int, limit: int) -> list[Logged]:
        entries = await _reply(self._redis.xrange(_base(address) + "log", str(first), "+", limit))
        return [_logged(entry_id, fields[b"token"], fields[b"entry"]) for entry_id, fields in entries]

    async def numbers(self, address: Address) -> list[int]:
        numbers: set[int] = set()
        cursor = b"0"
        while True:
            cursor, found = await _reply(self._numbers([_base(address) + "documents"], [cursor]))
            numbers.update(map(int, found.split()))
            if cursor == b"0":
                return await asyncio.to_thread(sorted, numbers)

    async def documents(self, address: Address, numbers: Sequence[int]) -> list[bytes | None]:
        wanted = " ".join(map(str, numbers))
        records = await _reply(self._documents([_base(address) + "documents"], [PAGE_BYTES, wanted]))
        return [record or None for record in records]

    async def model_part(self, address: Address, slot: Slot, part: int) -> bytes | None:
        found: bytes | None = await _reply(self._redis.hget(f"{_base(address)}model:{slot.key}", str(part)))
        return found

    async def bucket(self, address: Address, slot: Slot, code: bytes) -> list[int]:
        key = f"{_base(address)}buckets:{slot.key}:{_shard(code, slot)}"
        members = await _reply(self._redis.zrangebylex(key, *(b"[" + bound for bound in bucket_bounds(code))))
        return [number_of(member) for member in members]


async def _reply(request: Awaitable[Any]) -> Any:
    try:
        return await request
    except OutOfMemoryError as error:
        raise StoreFull("Redis has reached maxmemory. Delete documents, or give it more.") from error
    except (RedisError, OSError) as error:
        raise StoreUnavailable(f"Redis did not answer ({type(error).__name__}). Try again shortly.") from error


def _prefix(name: str) -> str:
    return f"nearbit:{{{name}}}:"


def _base(address: Address) -> str:
    return f"{_prefix(address.name)}{address.epoch}:"


def _head_and_turn(name: str) -> list[str]:
    return [_prefix(name) + "head", _prefix(name) + "turn"]


def _logged(entry_id: bytes, token: bytes, entry: bytes) -> Logged:
    return Logged(Position(int(entry_id.partition(b"-")[0]), token.decode()), entry)


def _shard(code: bytes, slot: Slot) -> int:
    """Small sorted sets are packed by Redis, and take a third of the memory of one large one."""
    return crc32(code) % slot.shards


def _with_shards(members: Sequence[bytes], slot: Slot) -> list[int | bytes]:
    return [value for member in members for value in (_shard(member[:-NUMBER_BYTES], slot), member)]
