"""Give a table's cells their types, so that filters work on them.

A column has one type, or a filter on a postcode would match `"02134"` and miss `10001`. Nothing ambiguous is guessed:
the column stays text, and a note names the option that would settle it.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from nearbit.files.numbers import NumberStyle
from nearbit.files.rows import Notes, Place, ReadOptions, Row, folded

_NUMBER_LIKE = re.compile(r"[-+$€£¥]? ?\d[\d.,\s]*( ?[^\W\d]{1,3}| ?[%$€£¥])?")
_CODE = re.compile(r"(0|\+)\d[\d ]*")
_DATE_LIKE = re.compile(r"(\d{1,4}([/.])\d\d?\2\d{2,4}|\d\d?[ /-](\d\d?|[A-Za-z]{3,9})[ /-]\d{2,4})([ ,T].{4,20})?")
_CLEAR_DATE_FORMS = ("%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_DATE_FORMS_TO_ADVISE = [
    f"{mark.join([*order, year])}{time}"
    for order in (("%d", "%m"), ("%m", "%d"))
    for mark in "/.-"
    for year in ("%Y", "%y")
    for time in ("", " %H:%M", " %H:%M:%S")
]
_DATE_NAME = re.compile(r"date|time|created|updated|opened|closed|\b(at|on|due)\b")
_DAY_COUNT = re.compile(r"[34]\d{4}(\.\d+)?")  # from 1982 to 2036
_LONGEST_FIGURE = 40
_BOOLEANS = {"true": True, "false": False}
_MISSING = {"n/a", "na", "nan", "null", "none", "-", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}


class _Kind(NamedTuple):
    name: str
    read: Callable[[str], Any]  # raises ValueError


_TEXT = _Kind("text", str)


class Columns:
    """Each column's type comes from the first rows in which it has values."""

    def __init__(self, sample: list[Row], delimiter: str, options: ReadOptions, notes: Notes) -> None:
        self._sample, self._delimiter, self._options, self._notes = sample, delimiter, options, notes
        self._kinds: dict[str, _Kind] = {}
        forms = filter(None, [options.date_format, *_CLEAR_DATE_FORMS])
        self._dates = [_Kind("date", partial(_read_date, form)) for form in forms]

    def metadata(self, place: Place, fields: dict[str, Any]) -> dict[str, Any]:
        """Empty cells are left out, as are `n/a` and the like outside text columns."""
        metadata = {}
        for name, cell in fields.items():
            if not cell:
                continue
            kind = self._kinds.get(name) or self._kinds.setdefault(name, self._choose(name, place, cell))
            try:
                metadata[name] = kind.read(cell) if kind is not _TEXT and isinstance(cell, str) else cell
            except ValueError:
                if cell.lower() not in _MISSING:
                    metadata[name] = cell
                    remark = f"{name!r} is kept as text here, though above it is a {kind.name}."
                    self._notes.add(place, f"{remark} --keep-text makes the whole column text.")
        return metadata

    def _choose(self, name: str, place: Place, cell: Any) -> _Kind:
        if isinstance(cell, list) or folded(name) in map(folded, self._options.keep_text):
            return _TEXT
        cells = {row.place: row.fields.get(name, "") for row in self._sample} | {place: cell}
        cells = {
            at: cell for at, cell in cells.items() if cell and isinstance(cell, str) and cell.lower() not in _MISSING
        }
        figures = [cell for cell in cells.values() if len(cell) < _LONGEST_FIGURE]
        style = NumberStyle.infer(figures, self._options.decimal_comma, self._delimiter)
        for kind in [*self._dates, _Kind("number", style.read), _Kind("boolean", _boolean)] if cells else ():
            if all(_reads(kind.read, cell) for cell in cells.values()):
                if _DATE_NAME.search(folded(name)) and all(map(_DAY_COUNT.fullmatch, cells.values())):
                    self._notes.add(place, f"{name!r} looks like a spreadsheet's day counts. Format it as dates.")
                return kind
        self._explain(name, cells, style)
        return _TEXT

    def _explain(self, name: str, cells: dict[Place, str], style: NumberStyle) -> None:
        """Say why a column that looks like dates or numbers stays text."""

        def mostly(pattern: re.Pattern[str]) -> bool:
            return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells.values()) > len(cells)

        if mostly(_DATE_LIKE):
            read, advice = self._dates[0].read, _advise_on_dates([*cells.values()])
        elif mostly(_NUMBER_LIKE) and not any(map(_CODE.fullmatch, cells.values())):
            read, advice = style.read, "To filter by number, write each like 1234.5, or give --decimal-comma."
        else:
            return
        place, cell = next((place, cell) for place, cell in cells.items() if not _reads(read, cell))
        if style.is_ambiguous(cell):
            point, comma = NumberStyle(False, "").read(cell), NumberStyle(True, "").read(cell)
            advice = f"It is {point} with --decimal-point, and {comma} with --decimal-comma."
        self._notes.add(place, f"{name!r} is kept as text, because of {cell[:40]!r}. {advice}")


def _advise_on_dates(cells: list[str]) -> str:
    forms = [form for form in _DATE_FORMS_TO_ADVISE if all(_reads(partial(_read_date, form), cell) for cell in cells)]
    options = " or ".join(f"--date-format '{form}'" for form in forms or ["%d/%m/%Y"])
    return f"To filter by date, give its form, such as {options}."


def _read_date(form: str, cell: str) -> str:
    moment = datetime.strptime(cell, form)
    return moment.isoformat() if re.search("%[HIXcz]", form) else moment.date().isoformat()


def _boolean(cell: str) -> bool:
    if cell.lower() not in _BOOLEANS:
        raise ValueError(cell)
    return _BOOLEANS[cell.lower()]


def _reads(read: Callable[[str], Any], cell: str) -> bool:
    try:
        read(cell)
    except ValueError:
        return False
    return True
