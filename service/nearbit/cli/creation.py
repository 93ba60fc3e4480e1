"""Create the collection for a load with the settings that were asked for, and only once there is something to store."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from nearbit.client import Collection
from nearbit.files.rows import FileError
from nearbit.results import Settings


class PendingCreation:
    """The settings of one `nearbit add`, until they are sent. Its options win over an export's.

    Dropping an empty collection after a failure could take another writer's documents with it, so none is made.
    """

    def __init__(self, collection: Collection, options: Mapping[str, Any]) -> None:
        self._collection = collection
        self._options = {name: value for name, value in options.items() if value is not None}
        self._exported: dict[str, Any] | None = None
        self._is_due = bool(self._options)

    @property
    def has_export(self) -> bool:
        return self._exported is not None

    def adopt(self, exported: Settings) -> None:
        settings = asdict(exported) | self._options
        if self._exported and (names := [name for name in settings if settings[name] != self._exported[name]]):
            raise FileError(f"These exports differ in {', '.join(names)}. Choose by an option, or add them apart.")
        self._exported, self._is_due = settings, True

    def create_for(self, documents: Iterable[Mapping[str, Any]]) -> None:
        """A batch that is refused whole creates nothing in the service either."""
        if self._is_due and any(map(_is_valid, documents)):
            self.create()

    def create(self) -> None:
        if self._is_due:
            self._collection.create(**self._exported or self._options)
            self._is_due = False


def _is_valid(document: Mapping[str, Any]) -> bool:
    from nearbit.requests.documents import NewDocument  # loads pydantic

    try:
        NewDocument.model_validate(document)
    except ValueError:
        return False
    return True
