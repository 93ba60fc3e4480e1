"""How a filter sees metadata: as typed values at dotted paths."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from hashlib import blake2b
from typing import Any

type Metadata = Mapping[str, Any]
type Scalar = str | int | float | bool

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Narrower than `fromisoformat`, which also takes "20200101" and accepts more with each Python version.
_INSTANT = re.compile(
    r"""\d{4}-\d\d-\d\d
    ( [Tt\ ] ([01]\d|2[0-3]) (:\d\d (:\d\d ([.,]\d+)? )? )?
      ( [Zz] | [+-]\d\d (:?[0-5]\d)? )?
    )?""",
    re.ASCII | re.VERBOSE,
)
_LONGEST_KEY = 128
_DIGEST_LENGTH = 32


class Kind(StrEnum):
    """Only values of one kind compare with each other. Messages use these names."""

    TEXT = "text"
    INSTANT = "ISO 8601 dates"
    NUMBER = "numbers"
    BOOLEAN = "booleans"
    OBJECT = "objects"
    NULL = "null"
    EMPTY_LIST = "empty lists"


_KINDS = {
    int: Kind.NUMBER,
    float: Kind.NUMBER,
    bool: Kind.BOOLEAN,
    dict: Kind.OBJECT,
    list: Kind.EMPTY_LIST,
    type(None): Kind.NULL,
}


def typed(value: Any) -> tuple[Kind, Any]:
    """Return the kind of a value that `walk` finds, and the string or number by which it compares."""
    if isinstance(value, str):
        instant = _microseconds(value) if _INSTANT.fullmatch(value) else None
        return (Kind.TEXT, value) if instant is None else (Kind.INSTANT, instant)
    return _KINDS[type(value)], value if isinstance(value, int | float) else 0


def _microseconds(text: str) -> int | None:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:  # Shaped like a date, but not in the calendar.
        return None
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def path_key(path: str) -> str:
    """Return a short key for a path, so that the children of a very long name do not each repeat it.

    A long path is folded from the left, so `path_key(path_key(a) + b) == path_key(a + b)`.
    """
    if len(path) <= _LONGEST_KEY:
        return path
    key, step = path[:_LONGEST_KEY], _LONGEST_KEY - _DIGEST_LENGTH
    for start in range(_LONGEST_KEY, len(path), step):
        digest = blake2b(key.encode(errors="surrogatepass"), digest_size=_DIGEST_LENGTH // 2)
        key = digest.hexdigest() + path[start : start + step]
    return key


def walk(metadata: Metadata) -> list[tuple[str, Any]]:
    """Return (path key, value) for each scalar, null, object and empty list. Other lists stand for their elements."""
    found: list[tuple[str, Any]] = []
    for name, value in metadata.items():
        _visit(path_key(name), value, found)
    return found


def _visit(key: str, value: Any, found: list[tuple[str, Any]]) -> None:
    if isinstance(value, list) and value:
        for element in value:
            _visit(key, element, found)
        return
    found.append((key, value))
    if isinstance(value, dict):
        for name, child in value.items():
            _visit(path_key(f"{key}.{name}"), child, found)


def values_at(metadata: Metadata, path: str) -> list[Scalar]:
    """Return the strings, numbers and booleans at a dotted path, in order, with lists flattened."""
    wanted = path_key(path)
    return [value for key, value in walk(metadata) if key == wanted and isinstance(value, str | int | float)]


def elements_at(value: Any, path: str) -> list[Any]:
    """Return the members of every list at a dotted path. A value there that is not a list has none."""
    if isinstance(value, list):
        return [element for member in value for element in elements_at(member, path)]
    found = []
    if isinstance(value, dict):
        for name, child in value.items():
            if name == path and isinstance(child, list):
                found += child
            elif path.startswith(name) and path.startswith(".", len(name)):
                found += elements_at(child, path[len(name) + 1 :])
    return found
