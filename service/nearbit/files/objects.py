"""Rows of JSON files: one object a line, an array of objects, such an array inside objects, or a data frame."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from nearbit.files.layouts import LOOK_AHEAD, KeyPath, are_pages, find_rows, has_text, holds_array, unpack_frame
from nearbit.files.rows import BYTE_ORDER_MARK, FileError, Format, Place, ReadOptions, Row

_SPACE = re.compile(r"[\s\ufeff]*")
# JSON has none of these, but Python writes them. NaN is how pandas says that a value is missing.
_DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else name)
_decode_at = _DECODER.raw_decode


def object_rows(file: str, lines: Iterator[str], format: Format, options: ReadOptions) -> Iterator[Row]:
    """Either layout turns up under either extension, so the first lines decide."""
    head: list[str] = []
    filled: list[str] = []
    for line in lines:
        head.append(line)
        filled += [text] if (text := line.removeprefix(BYTE_ORDER_MARK).strip()) else []
        if len(filled) == LOOK_AHEAD or (len(filled) > 1 and has_text(_parse_or_none(filled[-1]), options)):
            break
    spans_lines = not filled or filled[0] == "{" or filled[0].startswith("[")
    is_by_line = not spans_lines and (
        format == Format.JSONL or (len(filled) > 1 and _parse_or_none(filled[0]) is not None)
    )
    if is_by_line and not are_pages([*map(_parse_or_none, filled)], options):
        return _by_line(file, chain(head, lines))
    return _Whole(file, "".join(chain(head, lines)), options).rows()


def _parse_or_none(line: str) -> Any:
    try:
        return _decoded(line)
    except ValueError, RecursionError:
        return None


def _row(place: Place, start: int, end: int, value: Any) -> Row:
    if isinstance(value, str):
        value = {"text": value}
    if isinstance(value, dict):
        return Row(place, start, end, value)
    return Row(place, start, end, {}, 'is not an object such as {"text": "..."}.')


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"is not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}."
    return "is nested too deeply." if isinstance(error, RecursionError) else "holds a number with thousands of digits."


def _decoded(line: str) -> Any:
    """msgspec is quicker, while `json` takes NaN and names the column of a fault."""
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError, UnicodeEncodeError:
        return _DECODER.decode(line.rstrip())


def _by_line(file: str, lines: Iterator[str]) -> Iterator[Row]:
    end = 0
    for number, line in enumerate(lines, 1):
        start, end = end, end + len(line)
        line = line.removeprefix(BYTE_ORDER_MARK)
        if not line or line.isspace():
            continue
        try:
            row = _row(Place(file, number), start, end, _decoded(line))
        except (ValueError, RecursionError) as error:
            row = Row(Place(file, number), start, end, {}, _fault(error))
        yield row


class _Element(NamedTuple):
    """A value and where it lies. From `before` on, its span takes in the comma and the space ahead of it."""

    before: int
    start: int
    end: int
    value: Any


class _Whole:
    """Walks the outer arrays and objects itself, to know where each row lies, and leaves the rest to `json`."""

    def __init__(self, file: str, text: str, options: ReadOptions) -> None:
        self._file, self._text, self._options = file, text, options
        self._count = 0
        self._array_end = 0  # the furthest so far
        self._path: KeyPath | None = None  # to the rows of the last page

    def rows(self) -> Iterator[Row]:
        try:
            end = 0
            while (start := self._after_space(end)) < len(self._text):
                if self._text[start] == "[":
                    yield from self._read_outer_array(start)
                    end = self._array_end
                    continue
                before, (value, end) = end, _decode_at(self._text, start)
                is_alone = not before and self._after_space(end) == len(self._text)
                if is_alone and (frame := unpack_frame(value, self._options)):
                    yield from (self._next_row(0, 0, fields) for fields in frame)
                else:
                    yield from self._read_page(_Element(before, start, end, value))
        except (ValueError, RecursionError) as error:
            raise FileError(f"{Place(self._file, getattr(error, 'lineno', 0))}: {_fault(error)}") from None

    def _read_outer_array(self, opening: int) -> Iterator[Row]:
        elements = self._read_elements(opening)
        first = [*islice(elements, LOOK_AHEAD)]
        is_paged = are_pages([element.value for element in first], self._options)
        for element in chain(first, elements):
            if is_paged:
                yield from self._read_page(element)
            else:
                yield self._next_row(element.before, element.end, element.value)

    def _read_page(self, page: _Element) -> Iterator[Row]:
        """The rows in a reply such as {"tickets": [...], "count": 2}, or else the value itself as a row."""
        if not (self._path and holds_array(page.value, self._path) and not has_text(page.value, self._options)):
            if not (path := find_rows(self._file, page.value, self._options)):
                if (name := self._options.rows_field) and not self._path:
                    raise FileError(f"{self._file} has no array named {name!r}. A dotted path reaches a nested one.")
                yield self._next_row(page.before, page.end, page.value)
                return
            self._path = path
        opening = page.start
        for key in self._path:
            opening = self._start_of(key, opening)
        for element in self._read_elements(opening):
            yield self._next_row(element.before, element.end, element.value)

    def _read_elements(self, opening: int) -> Iterator[_Element]:
        end = opening + 1
        while not self._text.startswith("]", start := self._after_space(end)):
            if end > opening + 1:
                if not self._text.startswith(",", start):
                    raise json.JSONDecodeError("Expecting ',' or ']'", self._text, start)
                if self._text.startswith("]", start := self._after_space(start + 1)):
                    break
            before, (value, end) = end, _decode_at(self._text, start)
            yield _Element(before, start, end, value)
        self._array_end = max(self._array_end, start + 1)

    def _start_of(self, key: str, opening: int) -> int:
        """Where a key's value starts, in an object that is known to be valid."""
        mark = opening
        while True:
            name, end = _decode_at(self._text, self._after_space(mark + 1))
            start = self._after_space(self._after_space(end) + 1)
            if name == key and self._text[start] in "[{":
                return start
            mark = self._after_space(_decode_at(self._text, start)[1])

    def _next_row(self, start: int, end: int, value: Any) -> Row:
        self._count += 1
        return _row(Place(self._file, self._count, "item"), start, end, value)

    def _after_space(self, position: int) -> int:
        space = _SPACE.match(self._text, position)
        return space.end() if space else position
