"""Texts and their labels, for measuring quality."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nearbit.files.exports import is_marker
from nearbit.files.reading import read_sheet, require_fields, take_title_and_text
from nearbit.files.rows import FileError, Format, Notes, ReadOptions, Row, value_of
from nearbit.files.sources import Source
from sketchcore.text.titles import with_title


def labels_by_text(sources: list[Source], field: str | None, options: ReadOptions, notes: Notes) -> dict[str, str]:
    labels: dict[str, str] = {}
    for source in sources:
        for row, label in _labelled_rows(source, field, options, notes):
            try:
                text = with_title(*take_title_and_text(row, options))
            except ValueError as error:
                notes.add(row.place, f"left out, as it {error}")
                continue
            if label in (None, "", []) or not text.strip():
                notes.add(row.place, "left out, as it has no label or no text.")
            elif isinstance(label, list | dict):
                notes.add(row.place, "left out, as it has several labels.")
            elif text in labels:
                notes.add(row.place, "left out, as it repeats an earlier text, which it would find too easily.")
            else:
                labels[text] = str(label)
    return labels


def _labelled_rows(source: Source, field: str | None, options: ReadOptions, notes: Notes) -> Iterator[tuple[Row, Any]]:
    sheet = read_sheet(source, source.lines(), options, notes)
    field = field or ("folder" if sheet.format == Format.TEXT else "label")
    if sheet.format != Format.TEXT:
        require_fields(sheet.sample, options)
        try:
            require_fields(sheet.sample, replace(options, other_fields=[field]))
        except FileError as error:
            error.add_note("Name the labels' field with --label-field.")
            raise
    for row in sheet.rows:
        if not is_marker(row):
            label = value_of(row.fields, field)
            yield row, label[0] if isinstance(label, list) and len(label) == 1 else label
