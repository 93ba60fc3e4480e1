"""What only a connection can do. uvicorn's own waits for ever on a client, takes any header, and never lets go."""

import asyncio
from http import HTTPStatus
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nearbit.api.access import is_read
from nearbit.api.balance import Balance
from nearbit.api.failures import error_reply
from nearbit.config import Config
from nearbit.errors import HeadersTooLarge, InvalidRequest, NearbitError, RequestTimeout

_LOOKS_PER_TIMEOUT = 4
_LEAST_PROGRESS_BYTES = 1024  # so that a byte now and then does not hold a place for ever


class InvalidHttp(InvalidRequest):
    status = 400


class _HeadWithBody:
    """The transport for one response. uvicorn would spend a system call and a packet on the head alone."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head, self._has_begun = transport, b"", False

    def write(self, data: bytes) -> None:
        if self._has_begun or data.startswith(b"HTTP/1.1 100 "):
            self._transport.writelines((self._head, data))
            self._head = b""
        else:
            self._head, self._has_begun = data, True

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)


class GuardedConnection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._settings: Config = self.app_state["config"]
        self._balance: Balance | None = self.app_state["balance"]
        self._header_bytes = self._body_bytes = self._idle_looks = 0
        self._progress: object = None
        self._look()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._header_bytes += len(data)  # unless the parser finds their end, or a piece of body
        self._unset_keepalive_if_required()
        try:
            while data:
                data = self._parse(data)
        except HttpParserError:
            advice = "Send exactly one Host header, percent-encode the URL, and do not use TLS."
            self._refuse(InvalidHttp(f"This is not a valid HTTP/1.1 request. {advice}"))
        if self._header_bytes > self._settings.max_header_bytes:
            limit = self._settings.describe("max_header_bytes")
            self._refuse(HeadersTooLarge(f"The URL and headers are over the limit of {limit} bytes."))

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        if self.parser.should_upgrade():
            return
        is_sharing = bool(self.cycle and self.tasks)
        super().on_headers_complete()
        method = self.scope["method"]
        if method != "HEAD":
            self.cycle.transport = cast(asyncio.Transport, _HeadWithBody(self.transport))
        # Writes are left where they are, since they share commits only within a worker.
        if self._balance and is_sharing and is_read(method, self.scope["path"]) and self._balance.should_close(self):
            self.cycle.keep_alive = False

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)

    def _parse(self, data: bytes | memoryview) -> bytes:
        """Return what is left to parse.

        Java's client and `curl --http2` offer to upgrade, and the parser then skips the body. So a new one is given the
        same request without the offer.
        """
        try:
            self.parser.feed_data(data)
        except HttpParserUpgrade as upgrade:
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                raise HttpParserError from None
            lines = [b"%s %s HTTP/%s" % (method, self.url, version)]
            lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = HttpRequestParser(self)
            return b"\r\n".join([*lines, b"", data[upgrade.args[0] :]])
        return b""

    def _look(self) -> None:
        """One slow timer for each connection costs less than a deadline for each read and write."""
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        is_answering = cycle is not None and not cycle.response_complete
        is_our_turn = is_answering and not unsent and (self.flow.read_paused or not cycle.more_body)
        progress = (
            cycle,
            is_answering,
            is_our_turn,
            unsent,
            is_answering and self._body_bytes // _LEAST_PROGRESS_BYTES,
        )
        self._idle_looks = self._idle_looks + 1 if progress == self._progress and not is_our_turn else 0
        self._progress = progress
        self._next_look = self.loop.call_later(self._settings.client_timeout_seconds / _LOOKS_PER_TIMEOUT, self._look)
        if self._idle_looks < _LOOKS_PER_TIMEOUT:
            return
        if unsent:
            self.transport.abort()  # `close` would wait for the client to read
        elif is_answering or self._header_bytes:
            limit = self._settings.describe("client_timeout_seconds")
            self._refuse(RequestTimeout(f"The request stalled for {limit} seconds. Send it again."))
        else:
            self.transport.close()

    def _refuse(self, error: NearbitError) -> None:
        if self.transport.is_closing():
            return
        if cycle := self.cycle:
            cycle.disconnected = True  # so that the handler's own answer is not sent after this one
        response = error_reply(error, {"Connection": "close"})
        lines = [f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}".encode()]
        lines += [b"%s: %s" % header for header in response.raw_headers]
        self.transport.write(b"\r\n".join([*lines, b"", response.body]))
        self.transport.close()
