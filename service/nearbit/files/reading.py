"""The rows of a source, whatever its format."""

import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from nearbit.files.exports import is_marker, mark_exported
from nearbit.files.objects import object_rows
from nearbit.files.rows import (
    BYTE_ORDER_MARK,
    FileError,
    Format,
    Notes,
    Place,
    ReadOptions,
    Row,
    has_field,
    listed,
    value_of,
)
from nearbit.files.sources import Source
from nearbit.files.tables import Table

_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 1000, 8 << 20


class Sheet(NamedTuple):
    """`sample` is the first of `rows`, read ahead. Their spans do not count a byte-order mark."""

    format: Format
    sample: list[Row]
    rows: Iterator[Row]
    delimiter: str | None  # of a table


def read_sheet(source: Source, lines: Iterator[str], options: ReadOptions, notes: Notes) -> Sheet:
    head = [next(lines, "").removeprefix(BYTE_ORDER_MARK)]
    while head[-1].isspace():
        head.append(next(lines, ""))
    format = source.format or (Format.JSON if head[-1].lstrip().startswith(("{", "[")) else Format.CSV)
    lines = chain(head, lines)
    rows: Iterator[Row]
    delimiter = None
    if format == Format.TEXT:
        rows = _whole_text(source, "".join(lines), options)
    elif not head[-1]:
        rows = iter(())
    elif "\0" in head[-1][:4]:
        raise FileError(f"{source.name} starts with NUL characters. If it is UTF-16, give --encoding utf-16-le.")
    elif format == Format.LINES:
        rows = _line_rows(source.name, lines, options)
    elif format in (Format.JSON, Format.JSONL):
        rows = mark_exported(object_rows(source.name, lines, format, options))
    else:
        table = Table(source.name, lines, options, notes)
        rows, delimiter = table.rows(), table.delimiter
    sample = []
    for row in rows:
        sample.append(row)
        if len(sample) == _SAMPLE_ROWS or row.end > _SAMPLE_CHARACTERS:
            break
    if not sample:
        notes.add(Place(source.name), "holds no rows.")
    return Sheet(format, sample, chain(sample, rows), delimiter)


def require_fields(sample: list[Row], options: ReadOptions) -> None:
    """Stop at a wrong name, before it fails every row."""
    readable = [row for row in sample if not (row.problem or is_marker(row))]
    for name in filter(None, [*options.text_fields, options.title_field, options.id_field, *options.other_fields]):
        if not readable or any(has_field(row.fields, name) for row in readable):
            continue
        sizes: Counter[str] = Counter()
        for row in readable:
            sizes.update(dict(_text_sizes(row.fields)))
        message = f"{readable[0].place.file} has no field named {name!r}. It has {listed(sizes)}."
        if name in options.text_fields and sizes:
            message += f" Name each one that holds text, as in --text-field {shlex.quote(sizes.most_common(1)[0][0])}."
        raise FileError(message)


def take_title_and_text(row: Row, options: ReadOptions) -> tuple[str | None, str]:
    """Remove their fields from the row. The text's become paragraphs. Raises ValueError with the row's problem."""
    if row.problem:
        raise ValueError(row.problem)
    # Elsewhere a field named `title` is metadata, unless the user says otherwise.
    field = options.title_field or ("title" if row.in_export else None)
    title = " ".join(_strings_in(value_of(row.fields, field), field)) if field else ""
    parts = []
    for name in options.text_fields:
        parts += _strings_in(value_of(row.fields, name, remove=True), name)
    if field:
        value_of(row.fields, field, remove=True)  # only now, as it may be part of the text too
    if not (parts or title.strip()):
        raise ValueError(f"has no {listed(options.text_fields)}.")
    return title if title.strip() else None, "\n\n".join(filter(None, parts))


def _strings_in(value: Any, name: str) -> list[str]:
    if isinstance(value, str):
        return [value]
    parts = value if isinstance(value, list) else [value]
    if any(isinstance(part, dict | list) for part in parts):
        raise ValueError(f"{name!r} holds an object, not text. A dotted path names a field inside it.")
    return [str(part) for part in parts if part is not None]


def _text_sizes(fields: dict[str, Any]) -> Iterator[tuple[str, int]]:
    for name, value in fields.items():
        inner = value.items() if isinstance(value, dict) and value else [(None, value)]
        for key, text in inner:
            yield name if key is None else f"{name}.{key}", len(text) if isinstance(text, str) else 0


def _whole_text(source: Source, text: str, options: ReadOptions) -> Iterator[Row]:
    fields = {options.text_fields[0]: "\n".join(line.rstrip() for line in text.splitlines()).strip("\n")}
    if source.size is not None:
        fields["id"] = source.name
    if source.folder and source.path.parent != source.folder:
        fields["folder"] = source.path.parent.relative_to(source.folder).as_posix()
    yield Row(Place(source.name), 0, len(text), fields)


def _line_rows(file: str, lines: Iterator[str], options: ReadOptions) -> Iterator[Row]:
    end = 0
    for number, line in enumerate(lines, 1):
        start, end = end, end + len(line)
        if text := line.removeprefix(BYTE_ORDER_MARK).strip():
            yield Row(Place(file, number), start, end, {options.text_fields[0]: text})
