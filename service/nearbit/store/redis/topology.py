"""Which primary holds which keys, and how many of its replicas a write must reach: all that could be promoted."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple

from redis.crc import REDIS_CLUSTER_HASH_SLOTS
from redis.exceptions import ResponseError

from nearbit.errors import StoreUnavailable
from nearbit.store.redis.failures import describe_failure
from nearbit.store.redis.inspection import check_role, fields, replica_lags
from nearbit.store.redis.server import Server
from nearbit.store.redis.url import Endpoint, Login, RedisUrl

# A replica reports every second. Where no sentinel or cluster judges its health, this much silence does.
_MAX_LAG_SECONDS = 3


class Shard(NamedTuple):
    primary: Server
    replicas: int
    incarnation: list[str | None] | None  # None in a cluster, whose nodes know for themselves when they are replaced
    hash_slots: range = range(REDIS_CLUSTER_HASH_SLOTS)

    @property
    def is_outdated(self) -> bool:
        """A primary that has restarted or changed role may have been replaced, and still answer from its old data."""
        return self.incarnation is not None and self.incarnation != self.primary.incarnation


class _Report(NamedTuple):
    """What one sentinel believes. The greatest is the newest."""

    epoch: int
    failing_over: bool
    replicas: int
    primary: Endpoint


class Topology:
    def __init__(self, url: RedisUrl) -> None:
        self._url = url
        self._servers: dict[Endpoint, Server] = {}
        self._cluster_nodes = url.endpoints

    def server(self, endpoint: Endpoint, login: Login | None = None) -> Server:
        if endpoint not in self._servers:
            self._servers[endpoint] = Server(endpoint, self._url, login or self._url.login)
        return self._servers[endpoint]

    async def close(self) -> None:
        for server in list(self._servers.values()):
            await server.close()

    async def survey(self, informant: Endpoint | None = None) -> list[Shard]:
        """In a cluster, `informant` is asked first."""
        if self._url.topology == "cluster":
            return await self._survey_cluster(informant)
        return [await (self._survey_sentinels() if self._url.topology == "sentinel" else self._survey_single())]

    async def _survey_single(self) -> Shard:
        server = self.server(self._url.endpoints[0])
        found = await server.inspect()
        if found.get("role") != "master":
            await server.disconnect()  # after a managed service's failover, the same name leads to the new primary
        check_role(found, server.endpoint)
        return Shard(server, sum(lag <= _MAX_LAG_SECONDS for lag in replica_lags(found)), server.incarnation)

    async def _survey_sentinels(self) -> Shard:
        report = await self._ask_sentinels()
        server = self.server(report.primary)
        found = await server.inspect()
        attached, incarnation = len(replica_lags(found)), server.incarnation
        # A replica may have left in order to be promoted. Whatever the old primary then took alone would be lost.
        moved_on = attached < report.replicas and await self._ask_sentinels() != report
        if report.failing_over or moved_on or found["role"] != "master":
            raise StoreUnavailable("Redis is failing over. Try again shortly.")
        return Shard(server, min(attached, report.replicas), incarnation)

    async def _ask_sentinels(self) -> _Report:
        answers = await asyncio.gather(*map(self._ask_sentinel, self._url.endpoints), return_exceptions=True)
        if reports := [answer for answer in answers if isinstance(answer, _Report)]:
            return max(reports)
        raise next(answer for answer in answers if isinstance(answer, BaseException))

    async def _ask_sentinel(self, endpoint: Endpoint) -> _Report:
        options, service = self._url.options, self._url.service
        sentinel = self.server(endpoint, Login(options.sentinel_username, options.sentinel_password))
        try:
            primary = fields(await sentinel.read("SENTINEL", "MASTER", service))
            replicas = [fields(replica) for replica in await sentinel.read("SENTINEL", "REPLICAS", service)]
            address = await sentinel.read("SENTINEL", "GET-MASTER-ADDR-BY-NAME", service)
        except ResponseError as error:
            raise StoreUnavailable(describe_failure(error, endpoint)) from None
        if not address:
            raise StoreUnavailable(f"The sentinel at {endpoint} has just stopped watching '{service}'.")
        host, port = address
        promotable = sum("s_down" not in replica["flags"] for replica in replicas)
        # The address changes on promotion. The rest changes only once the other replicas have followed.
        promoted = (host.decode(), port.decode()) != (primary["ip"], primary["port"])
        failing_over = "failover_in_progress" in primary["flags"] and not promoted
        return _Report(int(primary["config-epoch"]), failing_over, promotable, Endpoint(host.decode(), int(port)))

    async def _survey_cluster(self, informant: Endpoint | None) -> list[Shard]:
        asked, ranges = await self._ask_cluster([*filter(None, [informant]), *self._cluster_nodes])
        # A node that does not know its own address leaves it empty. Replicas that have failed are not listed.
        groups = {
            range(first, last + 1): [Endpoint(host.decode() if host else asked.host, port) for host, port, *_ in nodes]
            for first, last, *nodes in ranges
        }
        listed = [node for nodes in groups.values() for node in nodes]
        self._cluster_nodes = list(dict.fromkeys([asked, *listed, *self._url.endpoints]))
        replicas = {primary: len(others) for primary, *others in groups.values()}

        async def discount_detached(primary: Endpoint) -> None:
            with suppress(StoreUnavailable):  # one primary's absence must not hide the others
                attached = replica_lags(await self.server(primary).inspect())
                replicas[primary] = min(replicas[primary], len(attached))

        async with asyncio.TaskGroup() as inquiries:
            for primary in replicas:  # even without replicas, since its INFO also shows a hazard
                inquiries.create_task(discount_detached(primary))
        return [Shard(self.server(primary), replicas[primary], None, slots) for slots, (primary, *_) in groups.items()]

    async def _ask_cluster(self, nodes: list[Endpoint]) -> tuple[Endpoint, list[Any]]:
        """The map of the first node that is in touch with the rest, or else of any."""
        cut_off, faults = [], []
        for node in nodes:
            try:
                ranges = await self.server(node).read("CLUSTER", "SLOTS")
                if b"cluster_state:ok" in await self.server(node).read("CLUSTER", "INFO"):
                    return node, ranges
                cut_off.append((node, ranges))
            except ResponseError as error:
                faults.append(describe_failure(error, node))
            except StoreUnavailable as error:
                faults.append(str(error))
        if not cut_off:
            raise StoreUnavailable(faults[0])
        return cut_off[0]
