"""Rows of CSV and TSV files, as spreadsheets and other programs save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import median_low
from typing import Any, NamedTuple

from nearbit.files.rows import FileError, Notes, Place, ReadOptions, Row, folded

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # for a table of one column, whose commas are text
_HEAD_LINES = 100
_EXCEL_HINT = re.compile(r"sep=(.)\s*", re.IGNORECASE)

csv.field_size_limit(2**31 - 1)  # 128 KB by default, and a text may be far longer


class _Header(NamedTuple):
    has_text: bool
    width: int
    position: int
    delimiter: str


def table_rows(file: str, lines: Iterator[str], options: ReadOptions, notes: Notes) -> Iterator[Row]:
    head = [*islice(lines, _HEAD_LINES)]
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    delimiters = options.delimiter or (hint[1] if hint else _DELIMITERS)
    header = max((_header(head, delimiter, options) for delimiter in delimiters), key=lambda found: found[:2])
    delimiter = _NO_DELIMITER if header.width == 1 and header.has_text else header.delimiter
    records = _records(file, chain(head, lines), delimiter, options)
    for place, _, _, cells in islice(records, header.position):
        if any(cells) and not (hint and place.number == 1):
            notes.add(place, "skipped, as it is above the header.")
    titles = next(records)[3]
    names = [title or f"column {position}" for position, title in enumerate(titles, 1)]
    repeats = {name for name, count in Counter(names).items() if count > 1}
    for place, start, end, cells in records:
        if not any(cells) or cells == titles:  # files that were joined repeat their header
            continue
        if any(cells[len(names) :]):
            problem = (
                f"has {len(cells)} cells under {len(names)} columns. A cell that holds {delimiter!r} needs quotes."
            )
            yield Row(place, start, end, {}, problem)
            continue
        if len(cells) < header.width:
            notes.add(place, "has fewer cells than the header. A cell that holds a line break needs quotes.")
        fields: dict[str, Any] = dict(zip(names, cells, strict=False))
        for name in repeats:  # as Jira writes labels
            fields[name] = [cell for title, cell in zip(names, cells, strict=False) if title == name and cell]
        yield Row(place, start, end, fields)


def _reader(lines: Iterable[str], delimiter: str, options: ReadOptions, strict: bool) -> Any:
    quoting = csv.QUOTE_MINIMAL if options.quotes else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict)  # type: ignore[arg-type]


def _records(
    file: str, lines: Iterable[str], delimiter: str, options: ReadOptions
) -> Iterator[tuple[Place, int, int, list[str]]]:
    start = end = 0

    def measured() -> Iterator[str]:
        nonlocal end
        for line in lines:
            end += len(line)
            yield line

    # Strict, or one stray quote would silently swallow the rows after it.
    reader, line = _reader(measured(), delimiter, options, strict=True), 1
    try:
        for cells in reader:
            yield Place(file, line), start, end, [*map(str.strip, cells)]
            start, line = end, reader.line_num + 1
    except csv.Error:
        raise FileError(
            f"{Place(file, line)}: a cell opens with a quote and does not end with one. Double each quote inside a "
            'quoted cell (""), or give --no-quotes if the file never quotes cells.'
        ) from None


def _header(head: list[str], delimiter: str, options: ReadOptions) -> _Header:
    """The first row that names the text's column and is as wide as the rows below it. Titles above it are narrower."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(_reader(head, delimiter, options, strict=False))
    widths = [max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0) for row in rows]
    wanted = {*map(folded, options.text_fields)}
    named = [position for position, row in enumerate(rows) if not wanted.isdisjoint(map(folded, row))]
    # With no such row, the likeliest header lets a message list the columns.
    candidates = named or [position for position, width in enumerate(widths) if width] or [0]

    def is_wide(position: int) -> bool:
        return widths[position] >= median_low([width for width in widths[position + 1 :] if width] or [0])

    position = next(filter(is_wide, candidates), candidates[0])
    return _Header(bool(named), widths[position], position, delimiter)
