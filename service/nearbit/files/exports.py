"""The export format: a line of settings, a line for each document, and a line that shows the file to be whole."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import msgspec

from nearbit.files.rows import FileError, Row
from nearbit.results import CollectionInfo, Document, Settings

_VERSION = 1
_OPENING, _CLOSING = "nearbit_export", "nearbit_export_end"


class Opening(NamedTuple):
    settings: Settings
    fitted: bool


def export_records(info: CollectionInfo, documents: Iterable[Document]) -> Iterator[dict[str, Any]]:
    fitted = info.model.documents > 0
    yield {_OPENING: _VERSION, "collection": info.name, "settings": asdict(info.settings), "fitted": fitted}
    for document in documents:
        expiry = {"expires_at": document.expires_at} if document.expires_at else {}
        title = {"title": document.title} if document.title else {}
        yield {"id": document.id, **title, "text": document.text, "metadata": document.metadata, **expiry}
    yield {_CLOSING: True}


def is_marker(row: Row) -> bool:
    return _OPENING in row.fields or _CLOSING in row.fields


def mark_exported(rows: Iterable[Row]) -> Iterator[Row]:
    """Set `in_export` on the rows between an export's first line and its last."""
    inside = False
    for row in rows:
        if is_marker(row):
            inside = _OPENING in row.fields
        yield row._replace(in_export=True) if inside else row


def opening_in(row: Row) -> Opening | None:
    if _OPENING not in row.fields:
        return None
    if row.fields[_OPENING] != _VERSION:
        raise FileError(f"{row.place}: this export has a format that only a later release of nearbit knows.")
    try:
        return Opening(msgspec.convert(row.fields.get("settings"), Settings), bool(row.fields.get("fitted")))
    except msgspec.ValidationError as error:
        raise FileError(f"{row.place}: the export's settings are damaged: {error}.") from None
