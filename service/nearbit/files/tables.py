"""Rows of CSV and TSV files, as spreadsheets and other programs save them."""

import csv
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from nearbit.files.headers import EXCEL_HINT, find_header, measure_width, open_reader
from nearbit.files.rows import BYTE_ORDER_MARK, FileError, Notes, Place, ReadOptions, Row, folded

_HEAD_LINES = 100
_STRAY_QUOTE = (
    "a cell opens with a quote and does not end with one. Double each quote inside a "
    'quoted cell (""), or give --no-quotes if the file never quotes cells.'
)


class Table:
    """One file's cells under their titles. Its header is found at once, and `rows` reads the rest, one time."""

    def __init__(self, file: str, lines: Iterator[str], options: ReadOptions, notes: Notes) -> None:
        head = [*islice(lines, _HEAD_LINES)]
        self._file, self._lines, self._quotes, self._notes = file, chain(head, lines), options.quotes, notes
        self._header = find_header(head, options)
        self.delimiter = self._header.delimiter
        self._has_hint = bool(EXCEL_HINT.fullmatch(head[0]))
        self._has_quoted_lines = False

    def rows(self) -> Iterator[Row]:
        records, above = self._read_records(), []
        for place, _, _, cells in islice(records, self._header.position):
            if any(cells):
                above.append(cells)
                if not (self._has_hint and place.number == 1):
                    self._notes.add(place, "skipped, as it is above the header.")
        titles = _Titles(next(records)[3])
        for place, start, end, cells in records:
            # Files that were joined repeat their titles and their header.
            if not any(cells) or cells in above:
                continue
            if repeated := titles.match(cells):
                titles = repeated
            elif any(cells[len(titles.names) :]):
                problem = f"has {len(cells)} cells under {len(titles.names)} columns."
                yield Row(place, start, end, {}, f"{problem} A cell that holds {self.delimiter!r} needs quotes.")
            else:
                if len(cells) < titles.width:
                    self._notes.add(
                        place, "has fewer cells than the header. A cell that holds a line break needs quotes."
                    )
                yield Row(place, start, end, titles.label(cells))

    def _read_records(self) -> Iterator[tuple[Place, int, int, list[str]]]:
        taken: list[str] = []  # the lines of the record being read
        returned: deque[str] = deque()  # those that a stray quote took from later records

        def feed() -> Iterator[str]:
            while line := returned.popleft() if returned else next(self._lines, ""):
                taken.append(line)
                yield line.removeprefix(BYTE_ORDER_MARK)

        # Strict, or one stray quote would silently swallow the rows after it.
        reader, number, start = open_reader(feed(), self.delimiter, quotes=self._quotes), 1, 0
        while True:
            place = Place(self._file, number)
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                cells = None
            is_doubtful = cells is None or len(taken) > 1 or (len(cells) < self._header.width and '"' in taken[0])
            if is_doubtful and self._has_plain_quote(place, taken, is_well_formed=cells is not None):
                returned.extendleft(reversed(taken[1:]))
                del taken[1:]
                cells = taken[0].removeprefix(BYTE_ORDER_MARK).split(self.delimiter)
                reader = open_reader(feed(), self.delimiter, quotes=self._quotes)
            if cells is None:
                raise FileError(f"{place}: {_STRAY_QUOTE}")
            end = start + sum(map(len, taken))
            yield place, start, end, [*map(str.strip, cells)]
            number, start = number + len(taken), end
            taken.clear()

    def _has_plain_quote(self, place: Place, lines: list[str], *, is_well_formed: bool) -> bool:
        """Spreadsheets quote the cells of a TSV file, while databases and scripts do not. Whole rows show which."""
        if not self._are_rows(lines) or (is_well_formed and (self._has_quoted_lines or '""' in "".join(lines))):
            self._has_quoted_lines |= len(lines) > 1
            return False
        if self.delimiter == "\t":
            self._notes.add(place, "has a quote that does not enclose one cell, so its quotes are read as plain text.")
            return True
        # Commas are common in prose, so here a quoted cell stands.
        if len(lines) > 1 and lines[0].partition(self.delimiter)[0].isdecimal():
            remark = "has a quoted cell whose lines look like rows. If they are, close the quote or give --no-quotes."
            self._notes.add(place, remark)
        return False

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the first line and most others would be rows, like each other, if quotes meant nothing."""
        rows = [line.split(self.delimiter) for line in lines if not line.isspace()]
        first = rows[0][0]
        alike = [
            len(row) >= self._header.width > 1
            and not any(map(str.strip, row[self._header.width :]))
            and (bool(row[0]), row[0].isdecimal()) == (bool(first), first.isdecimal())
            for row in rows
        ]
        return alike[0] and 2 * sum(alike) > len(alike)


class _Titles:
    """The header in force, which gives each cell of a row its field's name."""

    def __init__(self, cells: list[str]) -> None:
        self._cells = cells
        self.names = [title or f"column {position}" for position, title in enumerate(cells, 1)]
        self.width = measure_width(cells)
        self._repeats = {name for name, count in Counter(self.names).items() if count > 1}
        self._spellings = {folded(title): title for title in cells if title}
        self._usual_spellings = {
            spell(title) for title in cells if title for spell in (str, str.lower, str.upper, str.title)
        }

    def match(self, cells: list[str]) -> _Titles | None:
        """The header that `cells` are, if they are one. That of a joined file may move, add or lack columns."""
        if cells == self._cells:
            return self
        if self._usual_spellings.isdisjoint(cells):  # folding every row would cost more than reading it
            return None
        names = {folded(cell) for cell in cells if cell}
        if len(names) < 2 or not (names <= self._spellings.keys() or names >= self._spellings.keys()):
            return None
        return _Titles([self._spellings.get(folded(cell), cell) for cell in cells])

    def label(self, cells: list[str]) -> dict[str, Any]:
        fields: dict[str, Any] = dict(zip(self.names, cells, strict=False))
        for name in self._repeats:  # as Jira writes labels
            fields[name] = [cell for title, cell in zip(self.names, cells, strict=False) if title == name and cell]
        return fields
