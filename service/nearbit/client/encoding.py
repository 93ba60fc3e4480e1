"""Callers' values as JSON."""

import json
import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import msgspec

_ENCODER = json.JSONEncoder(separators=(",", ":"))
_ABSENT = object()
_MISSING_TYPES = {"NAType", "MaskedConstant"}  # by name, so that neither pandas nor NumPy is imported


def encode_request(body: Any) -> bytes:
    """A missing value is sent as NaN, which the service refuses by name. Left out, it would widen a filter."""
    return _encode_quickly(body) or _ENCODER.encode(_convert(body, math.nan)).encode()


def encode_document(document: Any) -> bytes:
    """A missing value is left out with its key. In a list it is null, so that the others keep their positions."""
    # pandas holds a column of integers as floats once it has a gap.
    if type(document) is dict and not isinstance(document.get("id"), float) and (quick := _encode_quickly(document)):
        return quick
    converted = _convert(document, _ABSENT)
    if isinstance(converted, dict) and isinstance(id := converted.get("id"), float):
        converted["id"] = int(id) if id.is_integer() and abs(id) < 2**53 else id
    return _ENCODER.encode(None if converted is _ABSENT else converted).encode()


def convert_patch(metadata: Mapping[str, Any]) -> Any:
    """A missing value becomes null, which removes its key."""
    return _convert(metadata, None)


def _encode_quickly(value: Any) -> bytes | None:
    """msgspec is several times quicker, but writes a float's NaN as null, and a decimal's as a string."""
    try:
        quick = msgspec.json.encode(value)
    except TypeError, UnicodeEncodeError:
        return None
    return None if b"null" in quick or b'NaN"' in quick else quick


def _convert(value: Any, missing: Any) -> Any:
    """To the types that JSON has, with `missing` in place of NaN, NaT and NA."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return missing if math.isnan(value) else value
    if isinstance(value, dict | Mapping):
        return {key: new for key, old in value.items() if (new := _convert(old, missing)) is not _ABSENT}
    if isinstance(value, list | tuple | set | frozenset):
        return [None if (new := _convert(old, missing)) is _ABSENT else new for old in value]
    return missing if _is_missing(value) else _convert(_simplify(value), missing)


def _is_missing(value: Any) -> bool:
    if type(value).__name__ in _MISSING_TYPES:
        return True
    if isinstance(value, Decimal):
        return value.is_nan()
    return (isinstance(value, datetime) or getattr(value, "ndim", None) == 0) and bool(value != value)


def _simplify(value: Any) -> Any:
    """Dates, UUIDs, NumPy's values and the like."""
    # msgspec refuses subclasses, such as pandas's Timestamp and Timedelta.
    if isinstance(value, datetime) and type(value) is not datetime:
        return value.isoformat()
    if isinstance(value, timedelta):
        value = timedelta(value.days, value.seconds, value.microseconds)
    dtype = str(getattr(value, "dtype", ""))
    if dtype == "datetime64[ns]":  # `tolist` would give a count of nanoseconds
        value = value.astype("datetime64[us]")
    elif dtype == "float128":  # `tolist` would leave it as it is
        value = value.astype(float)
    return value.tolist() if hasattr(value, "tolist") else msgspec.to_builtins(value)
