"""Read request bodies, refusing one that is too large as soon as that is known."""

import codecs
import json
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from fastapi import Request
from pydantic import BaseModel, ValidationError

from nearbit.api.compression import ReadChunk, decode_content
from nearbit.api.json_limits import check_objects, check_values, key_check
from nearbit.config import Config
from nearbit.errors import BodyTooLarge, InvalidJson, InvalidRequest, LimitExceeded, NearbitError, UnsupportedMediaType
from nearbit.requests.base import describe_errors

JSON, NDJSON, MERGE_PATCH = "application/json", "application/x-ndjson", "application/merge-patch+json"


def media_type(request: Request) -> str:
    declared: bytes = request.scope["named_headers"].get(b"content-type", b"")
    return declared.partition(b";")[0].strip().lower().decode("latin-1")


def _open_body(request: Request, config: Config) -> ReadChunk:
    async def read() -> tuple[bytes, bool]:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise InvalidRequest("The connection closed before the body ended.")
        return message["body"], message["more_body"]

    encoding = request.scope["named_headers"].get(b"content-encoding")
    return decode_content(read, encoding, config) if encoding else read


async def read_json(request: Request, config: Config) -> bytes:
    """The bytes of a JSON body, or none if there is no body."""
    if int(request.scope["named_headers"].get(b"content-length", 0)) > config.max_body_bytes:
        raise too_large("The body", config)
    read, chunks, size, more = _open_body(request, config), [], 0, True
    while more:
        chunk, more = await read()
        size += len(chunk)
        if size > config.max_body_bytes:
            raise too_large("The body", config)
        request.scope["claim"].hold(size)  # only what has come, since a declared length costs its sender nothing
        chunks.append(chunk)
    if size and (kind := media_type(request)) != JSON and (kind, request.method) != (MERGE_PATCH, "PATCH"):
        raise UnsupportedMediaType(
            f"Add the header 'Content-Type: {JSON}'. For documents, one to a line, it is '{NDJSON}'."
        )
    return b"".join(chunks).removeprefix(codecs.BOM_UTF8)


async def read_lines(request: Request, config: Config) -> AsyncIterator[list[bytes | None]]:
    """The body's lines, as they arrive. One that is too long comes as None, and is never held whole."""
    unfinished: list[bytes] = []
    read, longest, size, more = _open_body(request, config), config.max_body_bytes, 0, True
    while more:
        chunk, more = await read()
        *ended, rest = chunk.split(b"\n")
        if ended:
            first = b"".join([*unfinished, ended[0]]) if size + len(ended[0]) <= longest else None
            yield [first, *(line if len(line) <= longest else None for line in ended[1:])]
            unfinished, size = [], 0
        size += len(rest)
        if size <= longest:
            request.scope["claim"].hold(size)
            unfinished.append(rest)
    yield [b"".join(unfinished) if size <= longest else None]


def validated[Body: BaseModel](body: bytes, model: type[Body], config: Config) -> Body:
    check_values(body, config)
    check_objects(body, config)
    if key_check(body, config):  # pydantic's parser takes no hook
        parsed(body, config)
    try:
        return model.model_validate_json(body or b"{}")
    except ValidationError as error:
        if error.error_count() > 1 or error.errors(include_input=False)[0]["type"] != "json_invalid":
            raise InvalidRequest(describe_errors(error)) from None
    # The lenient parser reads on past a lone surrogate, and says more exactly what else is wrong.
    try:
        model.model_validate(parsed(body, config))
    except ValidationError as error:
        raise InvalidRequest(describe_errors(error)) from None
    raise InvalidRequest(f"The body holds a lone surrogate, or is nested deeper than {config.describe('max_depth')}.")


def parsed(text: bytes, config: Config) -> Any:
    """NaN and lone surrogates get through, so that only the document that holds one is refused."""
    check_values(text, config)
    if not (check_keys := key_check(text, config)):
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError, UnicodeError, RecursionError:
            pass  # the standard parser takes ten times as long, but is lenient and says where it stopped
    try:
        return json.loads(text.decode().removeprefix("\ufeff"), object_hook=check_keys)
    except RecursionError:
        raise LimitExceeded(f"The JSON is nested past the limit of {config.describe('max_depth')}.") from None
    except UnicodeDecodeError as error:
        raise InvalidJson(f"Not UTF-8, at byte {error.start}. JSON must be encoded as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InvalidJson(f"Not valid JSON, at character {error.pos}: {error.msg}.") from None
    except ValueError:
        raise InvalidJson("An integer has thousands of digits. Send it as a string.") from None


def too_large(subject: str, config: Config) -> NearbitError:
    return BodyTooLarge(f"{subject} is over the limit of {config.describe('max_body_bytes')} bytes.")
