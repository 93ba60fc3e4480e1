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
from nearbit.store.redis.inspection import Persistence, allows_wait, check_version, find_hazard, persistence
from nearbit.store.redis.server import Command, Server
from nearbit.store.redis.topology import Shard, Topology
from nearbit.store.redis.url import Endpoint, RedisUrl

logger = logging.getLogger(__name__)

_SURVEY_SECONDS = 0.5
_REDIRECTIONS = ("MOVED", "ASK", "TRYAGAIN", "READONLY", "UNBLOCKED")
_RETRY_PAUSES = (0, 0.02, 0.08, 0.2)


class _Unconfirmed(Exception):
    """The primary has a write, and too few of its replicas do."""


class Router:
    """Keeps a current map of the primaries, and lets a write through only to one that can be trusted with it."""

    def __init__(self, url: RedisUrl) -> None:
        self._topology, self._options = Topology(url), url.options
        self._shards: list[Shard] = []
        self._surveying, self._surveyed_at = asyncio.Lock(), 0.0
        self._watcher: asyncio.Task[None] | None = None

    async def open(self) -> None:
        await self._survey()
        for primary in self._primaries():
            check_version(await primary.inspect(), primary.endpoint)
        for shard in self._shards:
            self._check_safety(shard)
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
        found = [await persistence(primary) for primary in self._primaries()]
        weakest = min(found, key=list(Persistence).index, default=Persistence.UNKNOWN)
        return f"Redis {weakest.value}; {await self._describe_replication()}."

    async def _describe_replication(self) -> str:
        replicas = max(self._options.min_replicas, min((shard.replicas for shard in self._shards), default=0))
        if not replicas:
            return "it has no replica"
        if not self._options.wait_for_replicas:
            return "no write waits for a replica, so a failover can lose the latest"
        is_prompt = all([await allows_wait(primary) for primary in self._primaries()])
        delay = "" if is_prompt else ", for up to a second as WAIT is disabled"
        return f"each write waits for {replicas} replica{'s' * (replicas > 1)}{delay}"

    def hazard(self) -> str:
        hazards = (find_hazard(shard.primary, shard.replicas, self._options) for shard in self._shards)
        return next(filter(None, hazards), "")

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
        if shard.primary.is_loading:  # it may have finished, and only then does it show its settings
            await shard.primary.inspect()
        self._check_safety(shard)
        if shard.replicas < self._options.min_replicas:
            raise StoreUnavailable(
                f"Redis has {shard.replicas} working replicas, and min_replicas is {self._options.min_replicas}. "
                "Try again when they are back."
            )
        awaited = shard.replicas if self._options.wait_for_replicas else 0
        reply, confirmed = await shard.primary.write(command, awaited)
        self._check_safety(shard)  # the write may have found it restarted with other settings
        if confirmed < awaited:
            raise _Unconfirmed
        return reply

    def _check_safety(self, shard: Shard) -> None:
        if hazard := find_hazard(shard.primary, shard.replicas, self._options):
            raise StoreUnavailable(hazard)

    def _primaries(self) -> list[Server]:
        return [*dict.fromkeys(shard.primary for shard in self._shards)]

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
            try:
                await self._survey()
            except StoreUnavailable:  # requests meet the same fault, and report it
                with suppress(StoreUnavailable):  # writes go on without the sentinels, so hazards must still be seen
                    for primary in self._primaries():
                        await primary.inspect()


def _target(redirection: AskError, shard: Shard) -> Endpoint:
    return Endpoint(redirection.host or shard.primary.endpoint.host, redirection.port)


def _summary(shards: list[Shard]) -> str:
    return ", ".join(sorted({f"{shard.primary.endpoint} (replicas: {shard.replicas})" for shard in shards}))
