"""Find a table's header and delimiter in its first lines."""

import csv
import re
from collections.abc import Iterable
from contextlib import suppress
from statistics import median_low
from typing import Any, NamedTuple

from nearbit.files.rows import ReadOptions, folded

EXCEL_HINT = re.compile(r"sep=(.)\s*", re.IGNORECASE)

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # for a table of one column, whose commas are text
_MOST_TITLES_OF_ONE_COLUMN = 3  # there, only their number tells titles from data
_FIGURE = re.compile(r"[-+]?\d[\d.,:/ -]*")
_WORD = re.compile(r"(?!nan$|null$|none$)[^\W\d]{2}.*", re.IGNORECASE)

csv.field_size_limit(2**31 - 1)  # 128 KB by default, and a text may be far longer


class Header(NamedTuple):
    """`position` counts the records above it, and `width` ends at its last title."""

    has_text: bool
    width: int
    position: int
    delimiter: str


def find_header(head: list[str], options: ReadOptions) -> Header:
    hint = EXCEL_HINT.fullmatch(head[0])
    delimiters = options.delimiter or (hint[1] if hint else _DELIMITERS)
    return max((_find_with(delimiter, head, options) for delimiter in delimiters), key=lambda found: found[:2])


def open_reader(lines: Iterable[str], delimiter: str, *, quotes: bool, strict: bool = True) -> Any:
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict)  # type: ignore[arg-type]


def _find_with(delimiter: str, head: list[str], options: ReadOptions) -> Header:
    """The first row that names the text's column and is as wide as the rows below it. Titles above it are narrower."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend([*map(str.strip, row)] for row in open_reader(head, delimiter, quotes=options.quotes, strict=False))
    widths = [*map(measure_width, rows)]
    wanted = {*map(folded, options.text_fields)}
    named = [
        at for at, row in enumerate(rows) if not (wanted.isdisjoint(map(folded, row)) or _is_data(rows, at, options))
    ]
    # With no such row, the likeliest header lets a message list the columns.
    candidates = named or [at for at, width in enumerate(widths) if width] or [0]

    def is_wide(at: int) -> bool:
        # A file that was joined on may be wider, so its rows do not count.
        end = next((other for other in named if other > at + 1 and widths[at] > 1), None)
        return widths[at] >= median_low([width for width in widths[at + 1 : end] if width] or [0])

    at = next(filter(is_wide, candidates), candidates[0])
    return Header(bool(named), widths[at], at, _NO_DELIMITER if named and len(rows[at]) == 1 else delimiter)


def measure_width(row: list[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _is_data(rows: list[list[str]], at: int, options: ReadOptions) -> bool:
    """A cell may hold the word `text` as a value. Its row is then below a header that is as wide."""
    row, above, below = rows[at], [*filter(any, rows[:at])], [*filter(any, rows[at + 1 :])]
    if not above:
        return False
    if len(row) > 1 and below and median_low(map(len, below)) == 1:
        return True  # split at a character that is not this table's delimiter
    width = max(measure_width(row), 2)
    if not any(len(other) >= width and all(other[1:width]) for other in above):  # pandas leaves the first title empty
        return len(row) == 1 and len(above) > _MOST_TITLES_OF_ONE_COLUMN
    is_set_apart = not any(rows[at - 1]) and any(map(any, rows[at + 1 : at + 2])) and len(above) <= len(below)
    names_id = folded(options.id_field or "id") in map(folded, row)
    heads_figures = any(
        _WORD.fullmatch(title) and all(map(_FIGURE.fullmatch, cells))
        for title, *cells in (zip(row, *below, strict=False) if below else ())
    )
    return not (is_set_apart or names_id or heads_figures)
