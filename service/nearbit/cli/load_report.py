"""What became of the rows that `nearbit add` read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nearbit.cli.terminal import counted, print_json, say, say_some
from nearbit.client import AddSummary
from nearbit.files.documents import Entry
from nearbit.files.rows import Place

_TYPE_NAMES = {str: "text", int: "number", float: "number", bool: "boolean", list: "list", dict: "object"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d\S*)?")
_MOST_FIELDS, _ROWS_FOR_TYPES = 20, 100


class RowRemark(NamedTuple):
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"

    def as_json(self) -> dict[str, Any]:
        place = self.place
        return {"file": place.file, **({place.unit: place.number} if place.number else {}), "message": self.message}


@dataclass
class LoadReport:
    added: int = 0
    updated: int = 0
    resent: int = 0
    seconds: float = 0
    errors: list[RowRemark] = field(default_factory=list)
    duplicates: list[RowRemark] = field(default_factory=list)
    shared_ids: list[RowRemark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _ids: set[str] = field(default_factory=set)
    _types: dict[str, str] = field(default_factory=dict)

    @property
    def accepted(self) -> int:
        return self.added + self.updated + self.resent + len(self.duplicates)

    def record(self, entries: Sequence[Entry], summary: AddSummary) -> None:
        self.added += summary.added
        self.updated += summary.updated
        self.resent += summary.resent
        self.errors += [RowRemark(entries[error.index].place, error.message) for error in summary.errors]
        skipped = {copy.index for copy in summary.duplicates}
        for copy in summary.duplicates:
            message = f"copies {copy.duplicate_of!r} (similarity {copy.similarity:.2f})."
            self.duplicates.append(RowRemark(entries[copy.index].place, message))
        for index, id in enumerate(summary.ids):
            if id is None or index in skipped:
                continue
            if id in self._ids:
                message = f"id {id!r}." if "id" in entries[index].document else "the same text and metadata, and no id."
                self.shared_ids.append(RowRemark(entries[index].place, message))
            self._ids.add(id)
        for entry in entries[:_ROWS_FOR_TYPES]:
            for name, value in entry.document.get("metadata", {}).items():
                if value is not None and len(self._types) < _MOST_FIELDS:
                    self._types.setdefault(name, _type_name(value))

    def print_counts(self, collection: str) -> None:
        counts = {
            "added": self.added,
            "updated": self.updated,
            "stored by a retry": self.resent,
            "skipped": len(self.duplicates),
            "failed": len(self.errors),
        }
        parts = [f"{count:,} {what}" for what, count in counts.items() if count or what == "added"]
        say(f"{collection}: {', '.join(parts)} in {self.seconds:.1f} s.", bold=True)
        if self._types:
            say("Metadata: " + ", ".join(f"{name} ({kind})" for name, kind in self._types.items()))

    def print_rows(self, every: bool) -> None:
        for rows, heading, colour in (
            (self.duplicates, "skipped, as copies:", None),
            (self.shared_ids, "shared an id with an earlier row, and replaced it:", "yellow"),
            (self._sorted_errors(), "failed:", "red"),
        ):
            say_some(f"{counted(len(rows), 'row')} {heading}", [*map(str, rows)], every, fg=colour)

    def print_json(self) -> None:
        counts = {"added": self.added, "updated": self.updated, "resent": self.resent}
        counts |= {"skipped": len(self.duplicates), "failed": len(self.errors)}
        lists = {"errors": self._sorted_errors(), "duplicates": self.duplicates, "shared_ids": self.shared_ids}
        print_json(
            counts | {name: [row.as_json() for row in rows] for name, rows in lists.items()} | {"notes": self.notes}
        )

    def _sorted_errors(self) -> list[RowRemark]:
        """The service's refusals arrive a batch later than the reader's."""
        return sorted(self.errors)


def _type_name(value: Any) -> str:
    return "date" if isinstance(value, str) and _DATE.fullmatch(value) else _TYPE_NAMES[type(value)]
