"""A collection's metadata as columns, and the evaluation of filters on them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import Any

import numpy as np

from nearbit.engine.metadata.column import Column, DictionaryColumn
from nearbit.engine.metadata.elements import Elements
from nearbit.engine.metadata.encodings import DICTIONARY, Encoding, encoding_of
from nearbit.engine.metadata.language import Among, And, Beyond, ElemMatch, Exists, Filter, Not, Or, leaves, quoted
from nearbit.engine.metadata.values import Kind, Metadata, Scalar, path_key, typed, walk
from nearbit.errors import InvalidFilter
from sketchcore.arrays import Bools, Ints

# For each column, named by path key, kind and encoding: its rows and their values.
type _Entries = dict[tuple[str, Kind, Encoding], tuple[list[int], list[Any]]]

_STRINGS = {Kind.TEXT, Kind.INSTANT}
# These say nothing about the type that a field is meant to have.
_UNTYPED = {Kind.NULL, Kind.EMPTY_LIST}
_MOST_LISTS = 32  # paths whose elements are kept indexed; the least recently used goes first


class Columns:
    """The metadata of rows numbered from 0, in memory proportional to the number of values.

    Any number of threads may call `mask` at once, provided that none writes meanwhile.
    `metadata_of` gives a live row's metadata. Only `$elemMatch` calls it, to index a path's elements on first use.
    """

    __slots__ = ("_columns", "_length", "_lists", "_lists_lock", "_metadata_of")

    def __init__(self, metadata_of: Callable[[int], Metadata]) -> None:
        # By type and then by path, as there are few types and may be very many paths. No column is empty.
        self._columns: dict[tuple[Kind, Encoding], dict[str, Column]] = {}
        self._length = 0
        self._metadata_of = metadata_of
        self._lists: dict[str, tuple[Elements, Columns]] = {}  # by path: its elements, and columns with a row for each
        self._lists_lock = Lock()

    def __len__(self) -> int:
        """The number of rows ever appended."""
        return self._length

    def append(self, metadatas: Sequence[Metadata]) -> None:
        """Add one row for each of `metadatas`."""
        entries = _entries(enumerate(metadatas, self._length))
        self._length += len(metadatas)
        self._add(entries)

    def remove(self, rows: Iterable[int], metadatas: Iterable[Metadata]) -> None:
        """Forget live rows, given the metadata that they hold. Their numbers are not used again."""
        rows = [*map(self._checked, rows)]
        self._erase(_entries(zip(rows, metadatas, strict=True)))
        for elements, _ in self._lists.values():
            elements.changed.update(rows)

    def replace(self, row: int, old: Metadata, new: Metadata) -> None:
        """Change a live row's metadata from `old` to `new`."""
        row = self._checked(row)
        before, after = _entries([(row, old)]), _entries([(row, new)])
        self._erase({name: entries for name, entries in before.items() if after.get(name) != entries})
        self._add({name: entries for name, entries in after.items() if before.get(name) != entries})
        for elements, _ in self._lists.values():
            elements.changed.add(row)

    def mask(self, filter: Filter) -> Bools:
        """Return a new array that says whether each row passes. What it says of a removed row means nothing.

        Raises `InvalidFilter` if an operand's type is not among those that live rows hold in its field.
        """
        self.check(filter)
        return self.matches(filter)

    def check(self, filter: Filter) -> None:
        """The refusals of `mask`, at a cost that does not depend on the rows."""
        for test in leaves(filter):
            kinds = {kind for kind, _ in self._at(test.path)}
            if isinstance(test, ElemMatch):
                _check_elements(test, kinds - _UNTYPED)
            elif not isinstance(test, Exists) and test.kind not in {*kinds, Kind.NULL}:
                _check_type(test, kinds - _UNTYPED)

    def matches(self, filter: Filter) -> Bools:
        """As `mask`, but an operand of the wrong type matches nothing."""
        mask = np.zeros(self._length, np.bool_)
        self._mark(filter, mask)
        return mask

    def has_values(self, path: str) -> Bools:
        """Which rows hold a string, number or boolean at `path`, as `values_at` would find."""
        mask = np.zeros(self._length, np.bool_)
        for kind, column in self._at(path):
            if kind not in {*_UNTYPED, Kind.OBJECT}:
                column.mark_present(mask)
        return mask

    def count_rows(self, path: str, values: Sequence[Scalar], mask: Bools) -> Ints:
        """How many of the rows in `mask`, which has an entry for every row, hold each of `values` at `path`.

        A list with both 1 and 1.0 counts twice, since they are in different columns.
        """
        operands, counts = [*map(typed, values)], np.zeros(len(values), np.int64)
        for kind, column in self._at(path):
            if of_kind := {place: value for place, (other, value) in enumerate(operands) if other is kind}:
                counts[[*of_kind]] += column.count_rows(of_kind.values(), mask)
        return counts

    def _mark(self, filter: Filter, mask: Bools) -> None:
        match filter:
            case Among():
                for column in self._comparable(filter):
                    column.mark_among(filter.operands, mask)
            case Beyond():
                for column in self._comparable(filter):
                    column.mark_beyond(filter, mask)
            case Exists():
                for _, column in self._at(filter.path):
                    column.mark_present(mask)
            case ElemMatch() if self._at(filter.path):
                elements, columns = self._indexed_elements(filter.path)
                passing = columns.matches(filter.part)
                if filter.objects_only:
                    passing &= columns.matches(Among(filter.path, Kind.OBJECT, frozenset([typed({})[1]])))
                elements.mark_owners(passing, mask)
            case Or():
                for part in filter.parts:
                    self._mark(part, mask)
            case And():
                passing = self.matches(filter.parts[0]) if filter.parts else np.ones_like(mask)
                for part in filter.parts[1:]:
                    passing &= self.matches(part)
                mask |= passing
            case Not():
                mask |= ~self.matches(filter.part)

    def _indexed_elements(self, path: str) -> tuple[Elements, Columns]:
        """Only the first reader after a write finds anything to change, so the result is safe to use unlocked."""
        with self._lists_lock:
            # Out of the dictionary while it changes, so that a failure leaves nothing half made.
            kept = self._lists.pop(path, None)
            elements, columns = kept or (fresh := Elements(path), Columns(fresh.metadata_of))
            if elements.is_behind(self._length):
                columns.append(elements.catch_up(self.matches(Exists(path)), self._metadata_of))
            if not elements.is_wasteful:
                self._lists[path] = elements, columns
            if len(self._lists) > _MOST_LISTS:
                del self._lists[next(iter(self._lists))]
            return elements, columns

    def _at(self, path: str) -> list[tuple[Kind, Column]]:
        key = path_key(path)
        return [(kind, by_path[key]) for (kind, _), by_path in self._columns.items() if key in by_path]

    def _comparable(self, test: Among | Beyond) -> list[Column]:
        return [column for kind, column in self._at(test.path) if kind is test.kind]

    def _checked(self, row: int) -> int:
        if not 0 <= row < self._length:
            raise IndexError(f"Row {row} is not among the {self._length} appended.")
        return int(row)

    def _add(self, entries: _Entries) -> None:
        for (key, kind, encoding), (rows, values) in entries.items():
            by_path = self._columns.setdefault((kind, encoding), {})
            if key not in by_path:
                by_path[key] = DictionaryColumn(encoding) if encoding is DICTIONARY else Column(encoding)
            by_path[key].add(rows, values)

    def _erase(self, entries: _Entries) -> None:
        for (key, kind, encoding), (rows, _) in entries.items():
            by_path = self._columns[kind, encoding]
            if len(rows) == len(by_path[key]):
                del by_path[key]
                continue
            for row, count in Counter(rows).items():
                by_path[key].erase(row, count)


def _entries(documents: Iterable[tuple[int, Metadata]]) -> _Entries:
    entries: _Entries = defaultdict(lambda: ([], []))
    for row, metadata in documents:
        if not metadata:
            continue
        for key, raw in walk(metadata):
            kind, value = typed(raw)
            rows, values = entries[key, kind, encoding_of(value)]
            rows.append(row)
            values.append(value)
    return entries


def _check_elements(test: ElemMatch, held: set[Kind]) -> None:
    if test.objects_only and held and Kind.OBJECT not in held:
        raise InvalidFilter(
            f"The field {quoted(test.path)} holds {' and '.join(sorted(held))}, but $elemMatch looks for objects "
            'there. Give it operators alone, as in {"$gt": 1, "$lt": 5}.'
        )


def _check_type(test: Among | Beyond, held: set[Kind]) -> None:
    """Refuse a test whose own kind is not `held`, unless that is no sign of a mistake."""
    # To equality a date is just another string. A range from "last week" over dates is a mistake.
    if not held or (isinstance(test, Among) and test.kind in _STRINGS and held & _STRINGS):
        return
    advice = "Use a dotted path to reach into them" if held == {Kind.OBJECT} else "Give an operand of a type it holds"
    raise InvalidFilter(
        f"The field {quoted(test.path)} holds {' and '.join(sorted(held))}, but the filter compares it with "
        f"{test.kind}. {advice}."
    )
