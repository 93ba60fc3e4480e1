"""The routes that name no collection, and those that manage one and its documents."""

from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any, Literal

from nearbit.client.adding import BATCH_BYTES, BATCH_DOCUMENTS, AddSummary, NewDocument, Upload
from nearbit.client.arguments import Filter, Id, Item, Kernel, Sketch, all_spelled_out, batches, in_path, spelled_out
from nearbit.client.encoding import convert_patch
from nearbit.client.exchange import Connection
from nearbit.client.steps import Steps, operation
from nearbit.errors import CollectionNotFound, InvalidRequest
from nearbit.results import (
    CollectionInfo,
    CollectionList,
    DeleteResult,
    Document,
    DocumentPage,
    Features,
    FetchResult,
    Scores,
    Status,
)

_IDS_A_REQUEST = 1000


class SketchRoutes:
    """Below a collection, items may be texts and ids. Without one, they are vectors and pairs of vectors."""

    _connection: Connection
    _path = ""

    @operation
    def score(
        self,
        query: Item,
        candidates: Iterable[Item],
        *,
        kernel: Kernel | None = None,
        sketch: Sketch | None = None,
        exact: bool = False,
    ) -> Steps[Scores]:
        """Estimate the kernel between `query` and each candidate."""
        items = {"query": spelled_out(query), "candidates": all_spelled_out(candidates)}
        return self._post(Scores, "score", **items, kernel=kernel, sketch=sketch, exact=exact)

    @operation
    def sketch(
        self, items: Iterable[Item], *, kernel: Kernel | None = None, sketch: Sketch | None = None
    ) -> Steps[Features]:
        """Features whose inner products estimate the kernel."""
        return self._post(Features, "sketch", items=all_spelled_out(items), kernel=kernel, sketch=sketch)

    def _post[Result](self, kind: type[Result], route: str, /, **body: Any) -> Steps[Result]:
        return self._connection.call(kind, "POST", f"{self._path}/{route}", body)


class ServiceRoutes(SketchRoutes):
    @operation
    def collections(self) -> Steps[list[CollectionInfo]]:
        return (yield from self._connection.call(CollectionList, "GET", "/collections")).collections

    @operation
    def health(self) -> Steps[Status]:
        """Raises unless the process is alive."""
        return self._connection.call(Status, "GET", "/healthz")

    @operation
    def ready(self) -> Steps[Status]:
        """Raises unless the collections are loaded and the store is reachable."""
        return self._connection.call(Status, "GET", "/readyz")

    @operation
    def metrics(self) -> Steps[str]:
        """In Prometheus's text format."""
        response = (yield from self._connection.send("GET", "/metrics")).response
        if not response.is_success:
            raise self._connection.error_in(response)
        return response.text


class DocumentRoutes(SketchRoutes):
    @operation
    def create(
        self,
        *,
        method: Literal["reflective", "lsb"] | None = None,
        bits: int | None = None,
        language: str | None = None,
        seed: int | None = None,
        reflections: int | None = None,
        seed_entries: int | None = None,
        auto_fit: bool | None = None,
    ) -> Steps[CollectionInfo]:
        """Only needed to choose settings. Repeating it is harmless, and other settings raise `SettingsConflict`."""
        model = {"method": method, "bits": bits, "language": language, "seed": seed}
        fitting = {"reflections": reflections, "seed_entries": seed_entries, "auto_fit": auto_fit}
        return self._connection.call(CollectionInfo, "PUT", self._path, model | fitting)

    @operation
    def info(self) -> Steps[CollectionInfo]:
        return self._connection.call(CollectionInfo, "GET", self._path)

    @operation
    def exists(self) -> Steps[bool]:
        try:
            yield from self._connection.call(CollectionInfo, "GET", self._path)
        except CollectionNotFound:
            return False
        return True

    @operation
    def drop(self) -> Steps[None]:
        """Remove the collection and all its documents."""
        yield from self._connection.call(Status, "DELETE", self._path, repeatable=False)

    @operation
    def fit(self, *, wait: bool = True) -> Steps[CollectionInfo]:
        """Learn a new model now. Waiting for it to serve is not subject to the timeout."""
        return self._connection.call(CollectionInfo, "POST", f"{self._path}/fit", query={"wait": wait}, patient=wait)

    @operation
    def add(
        self,
        documents: Iterable[NewDocument] | AsyncIterable[NewDocument],
        *,
        skip_duplicates: float | None = None,
        duplicate_scope: str | None = None,
        batch_size: int = BATCH_DOCUMENTS,
        batch_bytes: int = BATCH_BYTES,
    ) -> Steps[AddSummary]:
        """Add or replace documents, however many: each a text or `{id?, title?, text, metadata?, ttl? | expires_at?}`.

        A bad document fails alone, and is named in the summary. If all fail, this raises `NothingAdded`.
        """
        query = {"skip_duplicates": skip_duplicates, "duplicate_scope": duplicate_scope}
        return Upload(self._connection, f"{self._path}/documents", query).run(documents, batch_size, batch_bytes)

    @operation
    def get(self, id: Id) -> Steps[Document]:
        return self._connection.call(Document, "GET", self._path_of(id))

    @operation
    def fetch(self, ids: Iterable[Id]) -> Steps[FetchResult]:
        """Any number of documents. Ids that are not there are listed as `missing`."""
        found = FetchResult([], [])
        for batch in batches(ids, _IDS_A_REQUEST):
            more = yield from self._post(FetchResult, "fetch", ids=batch)
            found.documents += more.documents
            found.missing += more.missing
        return found

    @operation
    def page(self, *, limit: int | None = None, cursor: str | None = None) -> Steps[DocumentPage]:
        """One page of documents, in the order of writing. `documents` goes through all pages."""
        query = {"limit": limit, "cursor": cursor}
        return self._connection.call(DocumentPage, "GET", f"{self._path}/documents", query=query)

    @operation
    def patch(self, id: Id, metadata: Mapping[str, Any]) -> Steps[Document]:
        """Merge `metadata` into the document's. None or a missing value, such as NaN, removes a key."""
        return self._connection.call(Document, "PATCH", self._path_of(id), {"metadata": convert_patch(metadata)})

    @operation
    def delete(self, id: Id) -> Steps[DeleteResult]:
        return self._connection.call(DeleteResult, "DELETE", self._path_of(id), repeatable=False)

    @operation
    def delete_many(
        self, ids: Iterable[Id] | None = None, *, filter: Filter | None = None, dry_run: bool = False
    ) -> Steps[DeleteResult]:
        """Delete by any number of ids, or all that pass a filter. `dry_run` only counts."""
        if (ids is None) == (filter is None):
            raise InvalidRequest("Give exactly one of ids and filter.")
        deleted = 0
        for batch in [None] if ids is None else batches(ids, _IDS_A_REQUEST):
            body = {"ids": batch, "filter": filter, "dry_run": dry_run}
            call = self._connection.call(DeleteResult, "POST", f"{self._path}/delete", body, repeatable=dry_run)
            deleted += (yield from call).deleted
        return DeleteResult(deleted)

    def _path_of(self, id: Id) -> str:
        return f"{self._path}/documents/{in_path(id, 'An id', slashes=True)}"
