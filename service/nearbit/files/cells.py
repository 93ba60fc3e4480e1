"""Give a table's cells their types, so that filters work on them.

A column has one type, or a filter on a postcode would match `"02134"` and miss `10001`. Nothing ambiguous is guessed:
the column stays text, and a note names the option that would settle it.
"""

import math
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from nearbit.files.rows import Notes, Place, ReadOptions, Row, folded

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,99})(\.\d+)?([eE][+-]?\d{1,3})?", re.ASCII)
_COMMA_NUMBER = re.compile(r"-?(\d+|[1-9]\d{0,2}([. \u00a0\u202f]\d{3})+)(,\d+)?", re.ASCII)
_COMMA_TO_POINT = str.maketrans(",", ".", ". \u00a0\u202f")
_GROUPED_NUMBER = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+|,\d{3})", re.ASCII)  # 1,234 alone could be 1.234
_NUMBER_LIKE = re.compile(r"[-+$€£¥]? ?\d[\d.,\s]*( ?[^\W\d]{1,3}| ?[%$€£¥])?")
_CODE = re.compile(r"(0|\+)\d[\d ]*")
_DATE_LIKE = re.compile(r"(\d{1,4}([/.])\d\d?\2\d{2,4}|\d\d?[ /-](\d\d?|[A-Za-z]{3,9})[ /-]\d{2,4})([ ,T].{4,20})?")
_DATE_NAME = re.compile(r"date|time|created|updated|opened|closed|\b(at|on|due)\b")
_DAY_COUNT = re.compile(r"[34]\d{4}(\.\d+)?")  # from 1982 to 2036
_BOOLEANS = {"true": True, "false": False}
_MISSING = {"n/a", "na", "nan", "null", "none", "-", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}


class _Kind(NamedTuple):
    name: str
    read: Callable[[str], Any]  # raises ValueError


_TEXT = _Kind("text", str)


class Columns:
    """Each column's type comes from the first rows in which it has values."""

    def __init__(self, sample: list[Row], options: ReadOptions, notes: Notes) -> None:
        self._sample, self._options, self._notes = sample, options, notes
        self._kinds: dict[str, _Kind] = {}
        self._candidates = [_Kind("number", self._number), _Kind("boolean", _boolean)]
        if options.date_format:
            self._candidates.insert(0, _Kind("date", self._date))

    def metadata(self, place: Place, fields: dict[str, Any]) -> dict[str, Any]:
        """Empty cells are left out, as are `n/a` and the like outside text columns."""
        metadata = {}
        for name, cell in fields.items():
            if not cell:
                continue
            kind = self._kinds.get(name) or self._kinds.setdefault(name, self._choose(name, place, cell))
            try:
                metadata[name] = kind.read(cell) if kind is not _TEXT else cell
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
        cells = {place: cell for place, cell in cells.items() if cell and cell.lower() not in _MISSING}
        for kind in self._candidates if cells else ():
            if all(_reads(kind.read, cell) for cell in cells.values()):
                if _DATE_NAME.search(folded(name)) and all(map(_DAY_COUNT.fullmatch, cells.values())):
                    self._notes.add(place, f"{name!r} looks like a spreadsheet's day counts. Format it as dates.")
                return kind
        self._explain(name, cells)
        return _TEXT

    def _explain(self, name: str, cells: dict[Place, str]) -> None:
        """Say why a column that looks like dates or numbers stays text."""

        def mostly(pattern: re.Pattern[str]) -> bool:
            return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells.values()) > len(cells)

        if mostly(_DATE_LIKE):
            read, advice = self._date, "To filter by date, give its form, such as --date-format '%d/%m/%Y'."
        elif mostly(_NUMBER_LIKE) and not any(map(_CODE.fullmatch, cells.values())):
            read, advice = self._number, "To filter by number, write each like 1234.5, or give --decimal-comma."
        else:
            return
        place, cell = next((place, cell) for place, cell in cells.items() if not _reads(read, cell))
        self._notes.add(place, f"{name!r} is kept as text, because of {cell[:40]!r}. {advice}")

    def _number(self, cell: str) -> Any:
        if self._options.decimal_comma and _COMMA_NUMBER.fullmatch(cell):
            cell = cell.translate(_COMMA_TO_POINT)
        elif "," in cell and _GROUPED_NUMBER.fullmatch(cell):
            cell = cell.replace(",", "")
        if not (match := _NUMBER.fullmatch(cell)) or not math.isfinite(number := float(cell)):
            raise ValueError(cell)
        return number if match[2] or match[3] else int(cell)

    def _date(self, cell: str) -> Any:
        form = self._options.date_format or ""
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
