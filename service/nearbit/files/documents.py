"""Turn rows into the documents that the service takes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from nearbit.files.cells import Columns
from nearbit.files.exports import Opening, is_marker, opening_in
from nearbit.files.reading import read_sheet, require_fields, take_title_and_text
from nearbit.files.rows import Format, Notes, Place, ReadOptions, Row, value_of
from nearbit.files.sources import Source

_EXPIRY = {"ttl", "expires_at"}
_NO_ID = (
    "has no id (see --id-field), so it gets one from its content. Added again with any change, it is a new document."
)
_NO_EXPIRY = "'ttl' and 'expires_at' set an expiry only in JSON with no other fields than 'metadata'."


class Entry(NamedTuple):
    """A row's document, or why it has none."""

    place: Place
    document: dict[str, Any]
    problem: str | None = None


def read_entries(source: Source, options: ReadOptions, notes: Notes) -> Iterator[Entry | Opening]:
    """An export's documents follow its `Opening`."""
    sheet = read_sheet(source, source.lines(), options, notes)
    if sheet.format != Format.TEXT:
        require_fields(sheet.sample, options)
    columns = Columns(sheet.sample, sheet.delimiter, options, notes) if sheet.delimiter else None
    if columns:
        _note_float_ids(sheet.sample, options, notes)
    unfinished: list[Place] = []
    for row in sheet.rows:
        if opening := opening_in(row):
            unfinished.append(row.place)
            yield opening
        elif is_marker(row):
            del unfinished[-1:]
        else:
            yield _entry(row, columns, options, notes)
    for place in unfinished:
        yield Entry(place, {}, "this export has no closing line, so it was cut short and documents may be missing.")


def _note_float_ids(sample: list[Row], options: ReadOptions, notes: Notes) -> None:
    """pandas writes 7 as 7.0 in a column with a gap, but 7.0 could be a version too."""
    ids = [id for row in sample if (id := value_of(row.fields, options.id_field or "id"))]
    if ids and all(re.fullmatch(r"\d+\.0", str(id)) for id in ids):
        remark = f"ids are kept as written, so {ids[0]!r} is not {ids[0][:-2]!r}. Save them as whole numbers for that."
        notes.add(sample[0].place, remark)


def _entry(row: Row, columns: Columns | None, options: ReadOptions, notes: Notes) -> Entry:
    fields, id_field = row.fields, options.id_field or "id"
    id = value_of(fields, id_field)
    try:
        title, text = take_title_and_text(row, options)
    except ValueError as error:
        return Entry(row.place, {}, str(error))
    value_of(fields, id_field, remove=True)  # only now, as it may be part of the text too
    if not title and (not text or text.isspace()):
        notes.add(row.place, "has an empty text, which is stored but never found.")
    document: dict[str, Any] = {"title": title, "text": text} if title else {"text": text}
    if id not in (None, ""):
        # pandas writes a column of integers as 7.0 once it has a gap.
        document["id"] = int(id) if isinstance(id, float) and id.is_integer() and abs(id) < 2**53 else id
    elif options.id_field or any(value != "" for value in fields.values()):
        notes.add(row.place, _NO_ID)
    if not _EXPIRY.isdisjoint(fields):
        # Only a row in the service's own shape sets one: a coupon's `expires_at` must not delete its document.
        if not columns and fields.keys() <= _EXPIRY | {"metadata"}:
            document |= {name: fields.pop(name) for name in _EXPIRY & fields.keys()}
        else:
            notes.add(row.place, _NO_EXPIRY)
    if metadata := columns.metadata(row.place, fields) if columns else _flattened(fields):
        document["metadata"] = metadata
    return Entry(row.place, document)


def _flattened(fields: dict[str, Any]) -> dict[str, Any]:
    """An object under `metadata` joins the other fields, unless it would replace one."""
    if "metadata" not in fields or not isinstance(fields["metadata"], dict | None):
        return fields
    outer = dict(fields)
    inner = outer.pop("metadata") or {}
    return outer | inner if outer.keys().isdisjoint(inner) else fields
