"""Rows of JSON files: one object a line, an array of objects, or such an array inside an object."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any

import msgspec

from nearbit.files.rows import FileError, Format, Place, ReadOptions, Row, has_field

_SPACE = re.compile(r"\s*")
# JSON has none of these, but Python writes them. NaN is how pandas says that a value is missing.
_DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else name)
_decode_at = _DECODER.raw_decode


def object_rows(file: str, lines: Iterator[str], format: Format, options: ReadOptions) -> Iterator[Row]:
    """Either layout turns up under either extension, so the first two lines decide."""
    head: list[str] = []
    filled: list[str] = []
    while len(filled) < 2 and (line := next(lines, "")):
        head.append(line)
        filled += [line.strip()] if line.strip() else []
    spans_lines = filled[0] == "{" or filled[0].startswith("[")
    if not spans_lines and (format == Format.JSONL or (len(filled) == 2 and _is_json(filled[0]))):
        return _by_line(file, chain(head, lines))
    return _Whole(file, "".join(chain(head, lines)), options).rows()


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError, RecursionError:
        return False
    return True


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
        if line.isspace():
            continue
        try:
            row = _row(Place(file, number), start, end, _decoded(line))
        except (ValueError, RecursionError) as error:
            row = Row(Place(file, number), start, end, {}, _fault(error))
        yield row


class _Whole:
    """Walks the outer arrays and objects itself, to know where each row lies, and leaves the rest to `json`."""

    def __init__(self, file: str, text: str, options: ReadOptions) -> None:
        self._file, self._text, self._options = file, text, options
        self._count = 0

    def rows(self) -> Iterator[Row]:
        try:
            end = 0
            while (start := self._after_space(end)) < len(self._text):
                if self._text[start] == "[":
                    end = yield from self._array(start)
                    continue
                before, (value, end) = end, _decode_at(self._text, start)
                if (key := self._key_of_rows(value)) is None:
                    yield self._next_row(before, end, value)
                else:
                    yield from self._array(self._start_of(key, start))
        except (ValueError, RecursionError) as error:
            raise FileError(f"{Place(self._file, getattr(error, 'lineno', 0))}: {_fault(error)}") from None

    def _array(self, opening: int) -> Generator[Row, None, int]:
        """A row's span takes in the comma before it. Returns where the array ends."""
        end = opening + 1
        while not self._text.startswith("]", start := self._after_space(end)):
            if end > opening + 1:
                if not self._text.startswith(",", start):
                    raise json.JSONDecodeError("Expecting ',' or ']'", self._text, start)
                if self._text.startswith("]", start := self._after_space(start + 1)):
                    break
            before, (value, end) = end, _decode_at(self._text, start)
            yield self._next_row(before, end, value)
        return start + 1

    def _key_of_rows(self, value: Any) -> str | None:
        """In a reply such as {"tickets": [...], "count": 2}, which is no row itself."""
        if not isinstance(value, dict) or any(has_field(value, name) for name in self._options.text_fields):
            return None
        keys = [key for key, items in value.items() if items and isinstance(items, list) and isinstance(items[0], dict)]
        return keys[0] if len(keys) == 1 else None

    def _start_of(self, key: str, opening: int) -> int:
        """Where a key's value starts, in an object that is known to be valid."""
        mark = opening
        while True:
            name, end = _decode_at(self._text, self._after_space(mark + 1))
            start = self._after_space(self._after_space(end) + 1)
            if name == key and self._text[start] == "[":
                return start
            mark = self._after_space(_decode_at(self._text, start)[1])

    def _next_row(self, start: int, end: int, value: Any) -> Row:
        self._count += 1
        return _row(Place(self._file, self._count, "item"), start, end, value)

    def _after_space(self, position: int) -> int:
        space = _SPACE.match(self._text, position)
        return space.end() if space else position
