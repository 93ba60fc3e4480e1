"""Send any number of documents in batches, and sum up what became of them."""

from collections.abc import AsyncIterable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from nearbit.client.arguments import spelled_out
from nearbit.client.encoding import encode_document
from nearbit.client.exchange import Connection, Reply
from nearbit.client.steps import END, Next, Steps
from nearbit.errors import BodyTooLarge, InvalidDocument, InvalidJson, LimitExceeded, NearbitError
from nearbit.results import AddResult, FailedDocument, SkippedDuplicate

BATCH_DOCUMENTS, BATCH_BYTES = 5000, 8 << 20

# A string is a text, and `Raw` is one document that is JSON already.
type NewDocument = Mapping[str, Any] | str | msgspec.Raw


@dataclass(slots=True)
class AddSummary:
    """The five counts add up to the number of documents, and each `index` is a position among all of them.

    `resent` documents are stored, once. They were there when a batch was sent again after its reply was lost, so nobody
    can tell whether the first attempt added or updated them.
    """

    added: int = 0
    updated: int = 0
    resent: int = 0
    skipped: int = 0
    failed: int = 0
    ids: list[str | None] = field(default_factory=list, repr=False)
    duplicates: list[SkippedDuplicate] = field(default_factory=list)
    errors: list[FailedDocument] = field(default_factory=list)


class NothingAdded(InvalidDocument):
    """Every document failed. `summary.errors` says why."""

    summary: AddSummary


class Upload:
    """One batch is under way at a time, so of two documents with one id the later wins."""

    def __init__(self, connection: Connection, path: str, query: Mapping[str, Any]) -> None:
        self._connection, self._path, self._query = connection, path, query
        self._summary = AddSummary()

    def run(
        self, documents: Iterable[NewDocument] | AsyncIterable[NewDocument], batch_size: int, batch_bytes: int
    ) -> Steps[AddSummary]:
        if isinstance(documents, str | bytes | Mapping):
            raise TypeError("Give documents in an iterable: [document] for one.")
        if hasattr(documents, "columns"):
            raise TypeError(_advise_on_frame(documents))
        summary = self._summary
        try:
            source = Next(iter(documents) if isinstance(documents, Iterable) else aiter(documents))
            yield from self._send_all(source, batch_size, batch_bytes)
        except NearbitError as error:
            if summary.ids:
                error.add_note(f"The first {len(summary.ids)} documents were dealt with. Sending all again is safe.")
            raise
        if summary.failed and summary.failed == len(summary.ids):
            refusal = NothingAdded(f"No document was stored. The first failed with: {summary.errors[0].message}")
            refusal.summary = summary
            raise refusal
        return summary

    def _send_all(self, source: Next, batch_size: int, batch_bytes: int) -> Steps[None]:
        batch: list[bytes] = []
        size = 0
        while (document := (yield source)) is not END:
            try:
                item = bytes(document) if isinstance(document, msgspec.Raw) else encode_document(spelled_out(document))
            except (TypeError, ValueError, RecursionError) as error:
                yield from self._send(batch)
                batch, size = [], 0
                self._refuse(InvalidDocument(f"JSON cannot hold this document: {error}."))
                continue
            if len(batch) >= batch_size or size + len(item) > batch_bytes:
                yield from self._send(batch)
                batch, size = [], 0
            batch.append(item)
            size += len(item)
        yield from self._send(batch)

    def _send(self, batch: list[bytes]) -> Steps[None]:
        if not batch:
            return
        body = b'{"documents":[%b]}' % b",".join(batch)
        reply = yield from self._connection.send("POST", self._path, body, query=self._query)
        try:
            self._count(self._result_in(reply), reply.repeated)
        except (BodyTooLarge, LimitExceeded, InvalidJson) as error:
            # Refused whole. Halving finds a size that passes, or the one document at fault.
            if len(batch) == 1:
                self._refuse(error)
            else:
                yield from self._send(batch[: len(batch) // 2])
                yield from self._send(batch[len(batch) // 2 :])

    def _result_in(self, reply: Reply) -> AddResult:
        """A batch whose documents all failed has the status 422, and still has a result."""
        try:
            return msgspec.json.decode(reply.response.content, type=AddResult)
        except msgspec.DecodeError:
            raise self._connection.error_in(reply.response) from None

    def _count(self, result: AddResult, repeated: bool) -> None:
        summary, first = self._summary, len(self._summary.ids)
        summary.added += result.added
        summary.updated += 0 if repeated else result.updated
        summary.resent += result.updated if repeated else 0
        summary.skipped += result.skipped
        summary.failed += result.failed
        summary.ids += result.ids
        summary.duplicates += [replace(copy, index=first + copy.index) for copy in result.duplicates]
        summary.errors += [replace(error, index=first + error.index) for error in result.errors]

    def _refuse(self, error: NearbitError) -> None:
        self._summary.errors.append(FailedDocument(len(self._summary.ids), error.code, str(error)))
        self._summary.failed += 1
        self._summary.ids.append(None)


def _advise_on_frame(frame: Any) -> str:
    """The advice is code that runs as it stands, so it names a column that this frame has."""
    if not hasattr(frame, "iloc"):
        return "Give a table's rows one by one, each as {'id': ..., 'text': ..., 'metadata': {...}}."
    sizes = {name: sum(len(cell) for cell in cells if isinstance(cell, str)) for name, cells in frame.head().items()}
    text = "text" if "text" in sizes else max(sizes, key=sizes.__getitem__, default="text")
    metadata = "{k: v for k, v in row.items() if v is not None}"  # `to_dict` turns pd.NA into None
    document = f"{{'id': row.pop('id', None), 'text': row.pop({text!r}), 'metadata': {metadata}}}"
    return f"Turn the frame's rows into documents: collection.add({document} for row in frame.to_dict('records'))"
