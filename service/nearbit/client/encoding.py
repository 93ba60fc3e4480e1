"""Callers' values as JSON."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec


def encoded(value: Any) -> bytes:
    """msgspec is several times quicker, but writes NaN as null, and the service must get to refuse it by name."""
    try:
        if b"null" not in (quick := msgspec.json.encode(value)):
            return quick
    except TypeError, UnicodeEncodeError:
        pass
    return _ENCODER.encode(value).encode()


def _as_json_value(value: Any) -> Any:
    """Dates, UUIDs, sets, NumPy's values and the like."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime) and type(value) is not datetime:  # as pandas's Timestamp, which msgspec refuses
        return value.isoformat()
    if str(getattr(value, "dtype", "")) == "datetime64[ns]":  # `tolist` would give a count of nanoseconds
        value = value.astype("datetime64[us]")
    return value.tolist() if hasattr(value, "tolist") else msgspec.to_builtins(value)


_ENCODER = json.JSONEncoder(separators=(",", ":"), default=_as_json_value)
