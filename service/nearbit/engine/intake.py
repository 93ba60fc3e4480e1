"""Check what users send as a document, and put it in its stored form."""

import math
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import msgspec
from pydantic import TypeAdapter, ValidationError

from nearbit.config import Config
from nearbit.engine.records import StoredDocument, encoded
from nearbit.errors import InvalidDocument
from nearbit.requests.base import describe_errors
from nearbit.requests.documents import NewDocument

_MAX_UTF8_BYTES = 4  # for one character
_validated = TypeAdapter(NewDocument).validator.validate_python


class Arrival(msgspec.Struct, gc=False):
    document: StoredDocument
    record: bytes
    ttl: float | None = None

    def start_ttl(self, now: float) -> None:
        """Turn a `ttl` into the `expires_at` that is stored. `now` is the store's time."""
        if self.ttl:
            self.document.expires_at = datetime.fromtimestamp(now + self.ttl, UTC)
            self.record = encoded(self.document)


def validate_document(sent: Any, config: Config) -> Arrival:
    """`sent` is any parsed JSON."""
    if not isinstance(sent, dict):
        raise InvalidDocument('A document is an object, such as {"id": "1", "text": "..."}.')
    try:
        new = _validated(sent)
    except ValidationError as error:
        raise InvalidDocument(describe_errors(error)) from None
    if new.text is None and not new.title:
        raise InvalidDocument("text: is required, unless the document has a title.")
    text = new.text or ""
    check_text(text, config)
    metadata = new.metadata or {}
    if metadata:
        check_metadata(metadata, config)
    try:
        id = new.id or _derived_id(text, metadata, new.title)
        document = StoredDocument(id, text, metadata, new.expires_at, new.title)
        return Arrival(document, encoded(document), new.ttl)
    except UnicodeEncodeError:
        raise _lone_surrogate("text") from None


def check_text(text: str, config: Config) -> None:
    if len(text) * _MAX_UTF8_BYTES > config.max_text_bytes:
        config.require("max_text_bytes", len(text.encode(errors="replace")), "The text's size in bytes")


def check_metadata(metadata: dict[str, Any], config: Config) -> None:
    level: list[Any] = [metadata]
    depth = 0
    while level:
        depth += 1
        config.require("max_depth", depth, "The depth of the metadata")
        values = [value for parent in level for value in (parent.values() if isinstance(parent, dict) else parent)]
        if not all(math.isfinite(value) for value in values if isinstance(value, float)):
            raise InvalidDocument("metadata: holds NaN or an infinite number, which JSON cannot. Send null instead.")
        level = [value for value in values if isinstance(value, dict | list)]
    try:
        config.require("max_metadata_bytes", len(encoded(metadata)), "The metadata's size in bytes")
    except UnicodeEncodeError:
        raise _lone_surrogate("metadata") from None


def merge_patch(metadata: Any, patch: Any) -> Any:
    """JSON Merge Patch (RFC 7386).

    >>> merge_patch({"a": {"b": 1, "c": 2}, "d": 3}, {"a": {"c": None}, "d": [4]})
    {'a': {'b': 1}, 'd': [4]}
    """
    if not isinstance(patch, dict):
        return patch
    result = dict(metadata) if isinstance(metadata, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merge_patch(result.get(key), value)
    return result


def _derived_id(text: str, metadata: dict[str, Any], title: str | None) -> str:
    # An absent title adds nothing to the hash. Derived ids must never change, or adding a file again would double it.
    parts = [text, metadata, title] if title else [text, metadata]
    return blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=16).hexdigest()


def _lone_surrogate(field: str) -> InvalidDocument:
    return InvalidDocument(f"{field}: holds a lone surrogate, which is not Unicode text.")
