"""Send each command to the primary that holds its key, through failovers and migrations."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from redis.crc import key_slot
from redis.exceptions import AskError, MovedError, ResponseError

from nearbit.errors import StoreUnavailable
from nearbit.store.redis.failures import refusal
from nearbit.store.redis.inspection import Persistence, check_fitness, info, persistence
from nearbit.store.redis.server import Command
from nearbit.store.redis.topology import Shard, Topology
from nearbit.store.redis.url import Endpoint, RedisUrl

logger = logging.getLogger(__name__)

_SURVEY_SECONDS = 0.5
_REDIRECTIONS = ("MOVED", "ASK", "TRYAGAIN", "READONLY", "UNBLOCKED")
_RETRY_PAUSES = (0, 0.02, 0.08, 0.2)


class _Unconfirmed(Exception):
    """The primary has a write, and too few of its replicas do."""


class Router:
    def __init__(self, url: RedisUrl) -> None:
        self._topology, self._min_replicas = Topology(url), url.options.min_replicas
        self._shards: list[Shard] = []
        self._surveying, self._surveyed_at = asyncio.Lock(), 0.0
        self._watcher: asyncio.Task[None] | None = None

    async def open(self) -> None:
        await self._survey()
        for shard in self._shards:
            check_fitness(await info(shard.primary), shard.primary.endpoint)
        self._watcher = asyncio.create_task(self._watch())

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])
        await self._topology.close()

    async def durability(self) -> str:
        """That of the weakest primary."""
        with suppress(StoreUnavailable):  # the primary may well be there while its sentinels are not
            await self._survey()
        found = [await persistence(primary) for primary in {shard.primary for shard in self._shards}]
        weakest = min(found, key=list(Persistence).index, default=Persistence.UNKNOWN)
        replicas = max(self._min_replicas, min((shard.replicas for shard in self._shards), default=0))
        copies = f"each write waits for {replicas} replica{'s' * (replicas > 1)}" if replicas else "it has no replica"
        return f"Redis {weakest.value}; {copies}."

    async def read(self, key: str, command: Command, source: str = "") -> Any:
        """`source` is that of the script, if the command is EVALSHA."""
        return await self._routed(key, command, source, self._read)

    async def write(self, key: str, command: Command, source: str = "") -> Any:
        """Returns once the replicas have the write. It may be sent twice, and must change something both times."""
        return await self._routed(key, command, source, self._write)

    async def _read(self, shard: Shard, command: Command) -> Any:
        try:
            return await shard.primary.read(*command)
        except AskError as error:
            if isinstance(error, MovedError):
                raise
            # The key has migrated ahead of its hash slot. Writes, which need several keys, wait for the rest.
            return await self._topology.server(_target(error, shard)).read(*command, asking=True)

    async def _write(self, shard: Shard, command: Command) -> Any:
        if shard.replicas < self._min_replicas:
            raise StoreUnavailable(
                f"Redis has {shard.replicas} working replicas, and min_replicas is {self._min_replicas}. "
                "Try again when they are back."
            )
        reply, confirmed = await shard.primary.write(command, shard.replicas)
        if confirmed < shard.replicas:
            raise _Unconfirmed
        return reply

    async def _routed(
        self, key: str, command: Command, source: str, send: Callable[[Shard, Command], Awaitable[Any]]
    ) -> Any:
        pauses = iter(_RETRY_PAUSES)
        while True:
            shard = self._shard_of(key) or await self._find_shard(key)
            try:
                reply = await send(shard, command)
                if not shard.is_outdated:
                    return reply
                if next(pauses, None) is None:
                    raise StoreUnavailable("Redis keeps restarting or changing its role. Try again shortly.")
                await self._survey()
            except _Unconfirmed:
                await self._survey()
                if self._shard_of(key) == shard or next(pauses, None) is None:
                    raise StoreUnavailable(
                        "A replica of Redis did not confirm this write, so a failover could lose it. Send it again."
                    ) from None
            except ResponseError as error:
                if error.status_code == "NOSCRIPT" and command[0] == "EVALSHA":
                    command = ("EVAL", source, *command[2:])
                    continue
                if error.status_code not in _REDIRECTIONS or (pause := next(pauses, None)) is None:
                    raise refusal(error, shard.primary.endpoint) from None
                await asyncio.sleep(pause)
                await self._survey(_target(error, shard) if isinstance(error, MovedError) else None)

    def _shard_of(self, key: str) -> Shard | None:
        hash_slot = key_slot(key.encode())
        for shard in self._shards:
            if hash_slot in shard.hash_slots:
                return shard
        return None

    async def _find_shard(self, key: str) -> Shard:
        await self._survey()
        if shard := self._shard_of(key):
            return shard
        raise StoreUnavailable("The Redis cluster has hash slots that no node serves. Try again shortly.")

    async def _survey(self, informant: Endpoint | None = None) -> None:
        """Callers share a survey that began after they asked. One that fails leaves the last one standing."""
        asked = time.monotonic()
        async with self._surveying:
            if self._surveyed_at <= asked:
                began, before = time.monotonic(), _summary(self._shards)
                self._shards, self._surveyed_at = await self._topology.survey(informant), began
                if before and before != _summary(self._shards):
                    logger.warning("Redis has changed from %s to %s", before, _summary(self._shards))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_SURVEY_SECONDS)
            with suppress(StoreUnavailable):  # requests meet the same fault, and report it
                await self._survey()


def _target(redirection: AskError, shard: Shard) -> Endpoint:
    return Endpoint(redirection.host or shard.primary.endpoint.host, redirection.port)


def _summary(shards: list[Shard]) -> str:
    return ", ".join(sorted({f"{shard.primary.endpoint} (replicas: {shard.replicas})" for shard in shards}))
