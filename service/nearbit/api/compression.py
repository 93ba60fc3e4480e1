"""Unpack a request's gzip body piece by piece, since a kilobyte of it can stand for a megabyte."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable

from nearbit.config import Config
from nearbit.errors import BodyTooLarge, InvalidJson, UnsupportedMediaType

# Gives the next piece of a body, and whether more will follow.
type ReadChunk = Callable[[], Awaitable[tuple[bytes, bool]]]

_GZIP_FORMAT = 16 + zlib.MAX_WBITS
_PACKED_BYTES, _UNPACKED_BYTES = 16 << 10, 64 << 10  # for each turn of the event loop
_HIGHEST_RATIO = 100  # texts shrink to a third or so, and repetitive records to a twentieth


class UnsupportedEncoding(UnsupportedMediaType):
    """The body has a `Content-Encoding` that the service cannot undo."""


def decode_content(read: ReadChunk, encoding: bytes, config: Config) -> ReadChunk:
    """Wrap `read` to undo the value of a `Content-Encoding` header."""
    match [name for name in encoding.lower().replace(b",", b" ").split() if name != b"identity"]:
        case []:
            return read
        case [b"gzip" | b"x-gzip"]:
            return _GzipReader(read, config).read
        case _:
            raise UnsupportedEncoding("Send the body as it is, with no Content-Encoding, or compress it with gzip.")


class _GzipReader:
    """One body's decompressor. It holds one packed chunk at a time, and lets other requests run between pieces."""

    def __init__(self, read_packed: ReadChunk, config: Config) -> None:
        self._read_packed, self._config = read_packed, config
        self._member = zlib.decompressobj(_GZIP_FORMAT)
        self._pending, self._more = memoryview(b""), True
        self._packed_bytes = self._unpacked_bytes = 0

    async def read(self) -> tuple[bytes, bool]:
        if self._pending:
            await asyncio.sleep(0)
        elif self._more:
            chunk, self._more = await self._read_packed()
            self._pending = memoryview(chunk)
        piece = self._unpack_piece()
        self._check_ratio()
        if piece or self._pending or self._more:
            return piece, True
        if self._packed_bytes and not self._member.eof:
            raise InvalidJson("The gzip body was cut short. Sending all of it again is safe.")
        return b"", False

    def _unpack_piece(self) -> bytes:
        if self._member.eof:
            if not self._pending:
                return b""
            self._member = zlib.decompressobj(_GZIP_FORMAT)  # gzip files that were joined are one gzip file
        packed = self._pending[:_PACKED_BYTES]
        try:
            piece = self._member.decompress(packed, _UNPACKED_BYTES)
        except zlib.error:
            raise InvalidJson("The body is not gzip, as its Content-Encoding says, or it is damaged.") from None
        used = len(packed) - len(self._member.unused_data if self._member.eof else self._member.unconsumed_tail)
        self._pending = self._pending[used:]
        self._packed_bytes += used
        self._unpacked_bytes += len(piece)
        return piece

    def _check_ratio(self) -> None:
        """A stream of lines has no limit in bytes, so this keeps its work in proportion to what was sent."""
        smaller, larger = sorted((self._packed_bytes, self._unpacked_bytes))
        if larger > max(self._config.max_body_bytes, _HIGHEST_RATIO * smaller):
            raise BodyTooLarge(
                f"The body is over the limit of {self._config.describe('max_body_bytes')} bytes, and gzip changes its "
                f"size more than {_HIGHEST_RATIO} times. Send it in parts."
            )
