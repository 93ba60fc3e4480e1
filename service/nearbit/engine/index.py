"""What a process holds of a collection under one model. All of it is derived from the store; texts stay there."""

import heapq
import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, ClassVar
from weakref import WeakSet

import numpy as np

from nearbit.engine.metadata import Columns
from nearbit.engine.records import StoredDocument, StoredModel
from nearbit.errors import DocumentNotFound
from nearbit.store.contract import NUMBER_BYTES
from sketchcore.arrays import Bools, Bytes, Floats, Ints, appended
from sketchcore.model.fit import MIN_DOCUMENTS_TO_LEARN
from sketchcore.model.model import Model
from sketchcore.search.searcher import Encoded, Searcher
from sketchcore.text.identification import looks_foreign
from sketchcore.text.stemming import KnownStems

_NO_METADATA: dict[str, Any] = {}  # shared, and never changed
_MIN_WASTED_ROWS, _ROWS_PER_COPY = 64, 20_000
_FOREIGN_SHARE = 0.2


class Bookmark:
    """How far someone who keeps a total over an index has got: the rows counted, and those that changed since."""

    def __init__(self) -> None:
        self.rows_counted = 0
        self.counted_as: dict[int, dict[str, Any]] = {}  # the metadata that each changed row had


class Index:
    """A document's *number* is given by the log and is the same everywhere; its *row* here is this process's own.

    Rows ascend with numbers. A row is *stored* until its delete is logged, and *visible* while stored and not expired.
    """

    alive: ClassVar[WeakSet[Index]] = WeakSet()

    def __init__(self, model: Model, stored_model: StoredModel) -> None:
        self.alive.add(self)
        self.model, self.stored_model = model, stored_model
        self.searcher = Searcher(model)
        self.ids: list[str] = []
        self.metadata: list[dict[str, Any]] = []
        self.columns = Columns(self.metadata.__getitem__)
        self.expired: set[int] = set()
        self.identity = object()  # for a cache key that must not keep the index alive
        self.bookmarks: WeakSet[Bookmark] = WeakSet()
        self._known_stems = KnownStems()
        self._foreign_rows = 0
        self._row_of: dict[str, int] = {}
        self._numbers: Ints = np.zeros(0, np.int64)
        self._digests: Ints = np.zeros(0, np.int64)
        self._visible: Bools = np.zeros(0, np.bool_)
        self._expiries: dict[int, datetime] = {}
        self._deadlines: list[tuple[float, int]] = [(math.inf, 0)]  # a heap
        self._bucket_count: int | None = None

    def __len__(self) -> int:
        return len(self._row_of) - len(self.expired)

    @property
    def version(self) -> int:
        return self.stored_model.version

    @property
    def numbers(self) -> Ints:
        return self._numbers[: len(self.ids)]

    @property
    def digests(self) -> Ints:
        return self._digests[: len(self.ids)]

    @property
    def visible(self) -> Bools:
        return self._visible[: len(self.ids)]

    @property
    def next_deadline(self) -> float:
        return self._deadlines[0][0]

    @property
    def looks_foreign(self) -> bool:
        """Whether a model that has yet to learn, and is ready for any language, has met one other than English."""
        return self._foreign_rows > _FOREIGN_SHARE * len(self.ids)

    @property
    def is_wasteful(self) -> bool:
        return len(self.ids) - len(self._row_of) > max(_MIN_WASTED_ROWS, len(self._row_of) // 2)

    def find(self, document_id: str) -> int | None:
        row = self._row_of.get(document_id)
        return None if row in self.expired else row

    def row(self, document_id: str) -> int:
        row = self.find(document_id)
        if row is None:
            raise no_document(document_id)
        return row

    def stored_rows(self, ids: Iterable[str] | None = None) -> Ints:
        """The rows of those of `ids` that are stored, or of every stored document, ascending."""
        if ids is None:
            return np.union1d(np.flatnonzero(self.visible), np.fromiter(self.expired, np.int64))
        return np.array(sorted({self._row_of[id] for id in filter(self._row_of.__contains__, ids)}), np.int64)

    def rows_numbered(self, numbers: Iterable[int]) -> Ints:
        """The rows of those of `numbers` that are stored, ascending."""
        wanted = np.unique(np.fromiter(numbers, np.int64))
        rows: Ints = np.searchsorted(self.numbers, wanted)
        inside = rows < len(self.ids)
        rows = rows[inside][self._numbers[rows[inside]] == wanted[inside]]
        return np.array([row for row in rows.tolist() if self._visible[row] or row in self.expired], np.int64)

    def deadlines(self, rows: range) -> Floats:
        """When each row expires, in Unix seconds. Infinite if it never does."""
        if not self._expiries:
            return np.full(len(rows), np.inf)
        return np.array([moment.timestamp() if (moment := self._expiries.get(row)) else np.inf for row in rows])

    def hex_code(self, row: int) -> str:
        return self.searcher.hamming.codes([row]).tobytes().hex()

    def members(self, rows: Ints) -> list[bytes]:
        return bucket_members(self.searcher.hamming.codes(rows), self._numbers[rows])

    def bucket_count(self) -> int:
        if self._bucket_count is None:
            codes = self.searcher.hamming.codes(np.flatnonzero(self.visible))
            self._bucket_count = len(set(_as_bytes(codes)))
        return self._bucket_count

    def encode(self, documents: Iterable[StoredDocument]) -> Encoded:
        """For `add`. It depends on the model alone, so it may run while the index changes."""
        return Encoded.of(self.model, [document.content for document in documents], self._known_stems)

    def add(self, numbers: Sequence[int], documents: Sequence[StoredDocument], encoded: Encoded) -> None:
        """`numbers` ascend from past the last row's. The documents have distinct ids, and replace any that had them."""
        first, ids = len(self.ids), [document.id for document in documents]
        metadata = [document.metadata or _NO_METADATA for document in documents]
        self.remove(self.stored_rows(ids))
        self.searcher.add(encoded)
        self.columns.append(metadata)
        self._numbers = appended(self._numbers, first, np.array(numbers, np.int64))
        self._digests = appended(self._digests, first, np.array([each.digest() for each in documents], np.int64))
        self._visible = appended(self._visible, first, np.ones(len(ids), np.bool_))
        self._row_of.update(zip(ids, range(first, first + len(ids)), strict=True))
        self.ids += ids
        self.metadata += metadata
        for row, document in enumerate(documents, first):
            if document.expires_at:
                self._expiries[row] = document.expires_at
                heapq.heappush(self._deadlines, (document.deadline, row))
        self._bucket_count = None
        if len(self._row_of) < MIN_DOCUMENTS_TO_LEARN and len(self.model.foreign_terms):
            self._foreign_rows += sum(looks_foreign(document.content) for document in documents)

    def remove(self, rows: Ints) -> None:
        """`rows` are stored and distinct."""
        if not len(rows):
            return
        self._hide(rows[self._visible[rows]])
        for row in rows.tolist():
            del self._row_of[self.ids[row]]
            self.ids[row], self.metadata[row] = "", _NO_METADATA
            self._expiries.pop(row, None)
            self.expired.discard(row)

    def set_metadata(self, row: int, metadata: dict[str, Any]) -> None:
        if self._visible[row]:
            self._note_change([row])
            self.columns.replace(row, self.metadata[row], metadata)
        self.metadata[row] = metadata

    def expire(self, now: float) -> None:
        """Hide the documents whose time has come. They stay stored until some worker logs their delete."""
        rows = []
        while self.next_deadline <= now:
            _, row = heapq.heappop(self._deadlines)
            if self._visible[row]:
                rows.append(row)
        self._hide(np.array(rows, np.int64))
        self.expired.update(rows)

    def compacted(self) -> Index:
        """A copy without the rows, postings and words of removed documents."""
        copy, stored = Index(self.model, self.stored_model), self.stored_rows()
        for first in range(0, len(stored), _ROWS_PER_COPY):
            rows = stored[first : first + _ROWS_PER_COPY]
            documents = [
                StoredDocument(self.ids[row], "", self.metadata[row], self._expiries.get(row)) for row in rows.tolist()
            ]
            copy.add(self._numbers[rows].tolist(), documents, self.searcher.encoded(rows))
        copy._digests = self._digests[stored]  # the documents above had no texts
        return copy

    def _note_change(self, rows: list[int]) -> None:
        for bookmark in self.bookmarks:
            for row in rows:
                if row < bookmark.rows_counted:
                    bookmark.counted_as.setdefault(row, self.metadata[row])

    def _hide(self, rows: Ints) -> None:
        self._note_change(rows.tolist())
        self._visible[rows] = False
        self.searcher.remove(rows)
        self.columns.remove(rows.tolist(), [self.metadata[row] for row in rows.tolist()])
        self._bucket_count = None


def no_document(document_id: str) -> DocumentNotFound:
    return DocumentNotFound(f"There is no document with the id {document_id!r}.")


def bucket_members(codes: Bytes, numbers: Ints) -> list[bytes]:
    big_endian = numbers.astype(">u8").view(np.uint8).reshape(-1, 8)[:, -NUMBER_BYTES:]
    return _as_bytes(np.concatenate((codes, big_endian), axis=1))


def _as_bytes(rows: Bytes) -> list[bytes]:
    each: list[bytes] = np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel().tolist()
    return each
