"""The stored format: a collection's header, its documents and its log entries, all JSON. See docs/storage.md."""

import math
from datetime import datetime
from secrets import token_hex
from typing import Any

import msgspec
from msgspec import Struct

from nearbit.errors import UnreadableCollection
from nearbit.results import Document, FitFailure, Settings
from nearbit.store.contract import Slot
from sketchcore.text.titles import with_title

FORMAT = 2
MODEL_PART_BYTES = 1 << 20
_MIN_SHARDS, _DOCUMENTS_PER_SHARD = 64, 32
_FIRST_SHARDS = 4096  # the first model may meet a load of any size, and an empty shard takes no room


class Versioned(Struct):
    format: int


class Header(Versioned):
    settings: Settings


class StoredDocument(Struct, omit_defaults=True, gc=False):
    id: str
    text: str
    metadata: dict[str, Any] = {}
    expires_at: datetime | None = None
    title: str | None = None

    @property
    def content(self) -> str:
        """Title and text as the one string that sketchcore reads."""
        return with_title(self.title, self.text)

    @property
    def length(self) -> int:
        return len(self.text) + len(self.title or "")

    @property
    def deadline(self) -> float:
        """When it expires, in Unix seconds. Infinite if it never does."""
        return self.expires_at.timestamp() if self.expires_at else math.inf

    def digest(self) -> int:
        """Tells one id, title and text from another within this process. It is never stored."""
        return hash((self.id, self.title, self.text))

    def presented(self, code: str, model_version: int) -> Document:
        return Document(self.id, self.text, self.metadata, self.expires_at, code, model_version, self.title)


class StoredModel(Struct, frozen=True, omit_defaults=True):
    key: str
    shards: int
    version: int
    writes: int  # the state's counts when its fit began
    fit_requests: int
    parts: int = 0  # 0 until all are stored
    documents: int = 0
    fitted_at: int = 0

    @classmethod
    def begun(cls, version: int, documents: int, writes: int = 0, fit_requests: int = 0) -> StoredModel:
        shards = max(_MIN_SHARDS, documents // _DOCUMENTS_PER_SHARD) if version else _FIRST_SHARDS
        return cls(new_token(), shards, version, writes, fit_requests)

    @property
    def slot(self) -> Slot:
        return Slot(self.key, self.shards)


class State(Struct, frozen=True, omit_defaults=True):
    """Each log entry holds all of this, so the newest one is enough to start from."""

    model: StoredModel
    next_number: int = 0
    writes: int = 0  # documents ever added, replaced or deleted
    fit_requests: int = 0
    failed_fit_requests: int = 0
    staged: StoredModel | None = None  # the model being fitted; whoever began it holds the lease
    heartbeats: int = 0  # the lease lapses when these stop
    fit_failure: FitFailure | None = None  # of the latest refit, until one succeeds


class Entry(Versioned, omit_defaults=True):
    """The numbers between the last entry's `next_number` and this one's were added. No entry holds text or ids."""

    state: State
    removed: list[int] = []
    patched: list[int] = []


def new_token() -> str:
    return token_hex(8)


def model_parts(model: bytes) -> list[bytes]:
    return [model[at : at + MODEL_PART_BYTES] for at in range(0, len(model), MODEL_PART_BYTES)]


def decoded[Record: Versioned](stored: bytes, kind: type[Record]) -> Record:
    try:
        found = msgspec.json.decode(stored, type=Versioned).format
        if found > FORMAT:
            raise UnreadableCollection(
                f"This collection has format {found}, and this nearbit reads up to format {FORMAT}. Upgrade nearbit."
            )
        return msgspec.json.decode(stored, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise damaged(kind.__name__.lower()) from error


def decoded_document(stored: bytes) -> StoredDocument:
    try:
        return _documents.decode(stored)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise damaged("document") from error


def damaged(part: str) -> UnreadableCollection:
    return UnreadableCollection(f"A stored {part} of this collection is damaged. Restore the collection or drop it.")


encoded = msgspec.json.Encoder().encode
_documents = msgspec.json.Decoder(StoredDocument)
