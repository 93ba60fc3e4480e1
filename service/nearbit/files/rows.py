"""What all readers share."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

BYTE_ORDER_MARK = "\ufeff"  # files that were joined have one at each seam

_MOST_NAMED = 20


class FileError(Exception):
    """A file cannot be read. The message names the place, the cause and what to do."""


class Format(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    JSON = "json"
    LINES = "lines"
    TEXT = "text"


@dataclass(frozen=True)
class ReadOptions:
    text_fields: Sequence[str] = ("text",)
    title_field: str | None = None
    id_field: str | None = None  # "id", if there is one
    other_fields: Sequence[str] = ()  # that a file must have
    rows_field: str | None = None  # the JSON array that has texts, if there is just one
    format: Format | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    quotes: bool = True
    keep_text: Sequence[str] = ()
    decimal_comma: bool | None = None  # as each column shows
    date_format: str | None = None


class Place(NamedTuple):
    file: str
    number: int = 0  # for the whole file
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.number}" if self.number else self.file


class Row(NamedTuple):
    """Cutting the characters from `start` to `end` out of the file removes this row, and nothing else.

    They are equal for a row that lies in no one place, as in JSON that is laid out by column.
    """

    place: Place
    start: int
    end: int
    fields: dict[str, Any]
    problem: str | None = None
    in_export: bool = False


class Notes:
    """What a user should know about a file that was read anyway. Each remark is made once, with its first place."""

    def __init__(self) -> None:
        self._remarks: dict[str, tuple[Place, int]] = {}

    def add(self, place: Place, remark: str) -> None:
        first, count = self._remarks.get(remark, (place, 0))
        self._remarks[remark] = first, count + 1

    def sentences(self) -> list[str]:
        return [
            f"{place}{f' and {count - 1:,} more' if count > 1 else ''}: {remark}"
            for remark, (place, count) in self._remarks.items()
        ]


@lru_cache(4096)
def folded(name: str) -> str:
    """Names match whatever their case and spacing.

    >>> folded(" Ticket  Body"), folded("ticket_body")
    ('ticket body', 'ticket body')
    """
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def _key_of(fields: dict[str, Any], name: str) -> str | None:
    if name in fields:
        return name
    wanted = folded(name)
    return next((key for key in fields if folded(key) == wanted), None)


def value_of(fields: dict[str, Any], name: str, *, remove: bool = False, default: Any = None) -> Any:
    """The value of a field or at a dotted path."""
    if (key := _key_of(fields, name)) is not None:
        return fields.pop(key) if remove else fields[key]
    parent, dot, rest = name.partition(".")
    if dot and (key := _key_of(fields, parent)) is not None and isinstance(fields[key], dict):
        return value_of(fields[key], rest, remove=remove, default=default)
    return default


def has_field(fields: dict[str, Any], name: str) -> bool:
    """It may be empty or null."""
    return value_of(fields, name, default=...) is not ...


def listed(names: Iterable[str]) -> str:
    names = [repr(name[:40]) for name in names]
    return ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")
