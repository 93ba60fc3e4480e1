"""Connections to one Redis server.

These are redis-py's connections without its clients. Those cannot send WAIT on a write's own connection in a cluster,
make every caller wait out a hung server's timeout, and take twice the CPU time for each command.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from hiredis import pack_command
from redis.asyncio.connection import AbstractConnection, Connection, SSLConnection, UnixDomainSocketConnection
from redis.exceptions import ConnectionError, RedisError, ResponseError

from nearbit.errors import StoreUnavailable
from nearbit.store.redis.failures import describe_failure
from nearbit.store.redis.url import Endpoint, Login, RedisUrl

Command = tuple[str | bytes | int, ...]

logger = logging.getLogger(__name__)

_INFO = ("INFO", "default")
_READERS, _WRITERS = 4, 4
# A failure that took this long is not worth having again on every request.
_SLOW_SECONDS = 0.25
# Unless WAIT asks it to, a replica reports how far it is only once a second.
_REPORT_SECONDS, _POLL_SECONDS = 1, 0.02


def online_replicas(info: dict[str, str]) -> list[dict[str, str]]:
    """What a primary's INFO says of each replica that receives writes, such as its `offset` and `lag`."""
    replicas = (info.get(f"slave{number}", "") for number in range(int(info.get("connected_slaves", 0))))
    return [dict(pair.split("=", 1) for pair in each.split(",")) for each in replicas if "state=online" in each]


class Server:
    """Every command that is sent must be safe to send twice."""

    def __init__(self, endpoint: Endpoint, url: RedisUrl, login: Login) -> None:
        self.endpoint, self._url, self._login = endpoint, url, login
        self.info: dict[str, str] = {}  # its newest INFO, which every new connection also asks for
        self._idle: list[AbstractConnection] = []
        # Apart, so that writes that wait for a replica hold up no read.
        self._readers, self._writers = asyncio.Semaphore(_READERS), asyncio.Semaphore(_WRITERS)
        self._silence = ""  # why the server is taken for hung, if it is
        self._probe: asyncio.Task[None] | None = None
        self._has_refused_wait = False

    @property
    def incarnation(self) -> list[str | None]:
        """Changes when the server restarts or changes its role."""
        return [self.info.get("run_id"), self.info.get("role")]

    @property
    def is_loading(self) -> bool:
        return self.info.get("loading") == "1"

    async def inspect(self) -> dict[str, str]:
        """A fresh `info`. INFO works where CONFIG is forbidden, as it is on managed Redis."""
        try:
            await self.read(*_INFO)
        except ResponseError as error:
            raise StoreUnavailable(describe_failure(error, self.endpoint)) from None
        return self.info

    async def read(self, *command: str | bytes | int, asking: bool = False) -> Any:
        """Raises `ResponseError` for an error that the server replied with, and `StoreUnavailable` for no reply."""
        async with self._readers:
            self._fail_if_silent()
            commands = [("ASKING",), command] if asking else [command]
            return (await self._exchange(commands, self._url.options.timeout))[-1]

    async def write(self, command: Command, replicas: int) -> tuple[Any, int]:
        """The reply, and how many replicas have the write after waiting for that many."""
        timeout = self._url.options.timeout
        async with self._writers:
            self._fail_if_silent()
            if not replicas:
                return (await self._exchange([command], timeout))[0], 0
            wait = ("WAIT", replicas, 1 + int(500 * timeout))
            reply, confirmed = await self._exchange([command, wait], 1.5 * timeout, optional=wait)
        if isinstance(confirmed, ResponseError):
            if confirmed.status_code == "UNBLOCKED":  # it has become a replica
                raise confirmed
            confirmed = await self._wait_by_offsets(replicas)
        return reply, confirmed

    async def _wait_by_offsets(self, replicas: int) -> int:
        """As WAIT, for a server that has it disabled: watch the replicas' offsets reach the primary's present one."""
        incarnation, deadline = self.incarnation, time.monotonic() + _REPORT_SECONDS + self._url.options.timeout / 2
        written = int((await self.inspect())["master_repl_offset"])
        while self.incarnation == incarnation and self.info["role"] == "master":
            if not self._has_refused_wait:
                self._has_refused_wait = True
                logger.warning(
                    "Redis at %s refuses WAIT, so a write takes up to a second to be confirmed by its replicas. "
                    "Allow WAIT, or add wait_for_replicas=false to the URL if a failover may lose the latest writes.",
                    self.endpoint,
                )
            confirmed = sum(int(replica.get("offset", 0)) >= written for replica in online_replicas(self.info))
            if confirmed >= replicas or time.monotonic() > deadline:
                return confirmed
            await asyncio.sleep(_POLL_SECONDS)
            await self.inspect()
        return 0

    async def disconnect(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            await connection.disconnect(nowait=True)

    async def close(self) -> None:
        if self._probe:
            self._probe.cancel()
            await asyncio.wait([self._probe])
        await self.disconnect()

    def _fail_if_silent(self) -> None:
        """While the server is hung, one probe waits for it in place of every caller."""
        if self._silence:
            if not self._probe or self._probe.done():
                self._probe = asyncio.create_task(self._ping())
            raise StoreUnavailable(self._silence)

    async def _ping(self) -> None:
        await self.disconnect()
        with suppress(StoreUnavailable, ResponseError):
            await self._exchange([("PING",)], self._url.options.timeout)

    async def _exchange(self, commands: list[Command], seconds: float, optional: Command = ()) -> list[Any]:
        """An error in reply to the `optional` command is returned rather than raised."""
        connection = self._idle.pop() if self._idle else self._new_connection()
        was_connected, began = connection.is_connected, time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                try:
                    replies = await self._send(connection, commands)
                except ConnectionError:
                    if not was_connected:
                        raise
                    replies = await self._send(connection, commands)  # it may have died while idle
        except (RedisError, OSError) as error:
            message = describe_failure(error, self.endpoint)
            self._silence = message if time.monotonic() - began >= min(_SLOW_SECONDS, seconds / 2) else ""
            raise StoreUnavailable(message) from None
        self._silence = ""
        self._idle.append(connection)
        for command, reply in zip(commands, replies, strict=True):
            if isinstance(reply, ResponseError) and command is not optional:
                raise reply
        return replies

    async def _send(self, connection: AbstractConnection, commands: list[Command]) -> list[Any]:
        """Read every reply, errors too, so that none is left for the next caller. Any other failure disconnects."""
        sent = commands if connection.is_connected else [_INFO, *commands]
        request = [pack_command(command) for command in sent]  # type: ignore[arg-type]  # its stub lacks a "..."
        await connection.send_packed_command(request, check_health=False)
        replies = []
        for command in sent:
            try:
                reply = await connection.read_response()
            except ResponseError as error:
                reply = error
            if command == _INFO and isinstance(reply, bytes):
                lines = reply.decode(errors="replace").splitlines()
                self.info = dict(line.split(":", 1) for line in lines if ":" in line)
            replies.append(reply)
        return replies[-len(commands) :]

    def _new_connection(self) -> AbstractConnection:
        (host, port), options = self.endpoint, self._url.options
        # One timeout around a whole exchange is cheaper than redis-py's around each step.
        common: dict[str, Any] = {"socket_timeout": None, "socket_connect_timeout": None, "driver_info": None}
        common |= {"protocol": 2, **self._login._asdict()}
        if not port:
            return UnixDomainSocketConnection(path=host, **common)
        if not self._url.tls:
            return Connection(host=host, port=port, **common)
        tls = {name: getattr(options, name) for name in options.__struct_fields__ if name.startswith("ssl_")}
        return SSLConnection(host=host, port=port, **tls, **common)
