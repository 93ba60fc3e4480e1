"""The routes that find similar things in a collection."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from nearbit.client.arguments import Filter, Id, Item, Kernel, Query, Sketch, all_spelled_out, batches, in_path, several
from nearbit.client.routes import DocumentRoutes
from nearbit.client.steps import Steps, operation
from nearbit.errors import InvalidRequest
from nearbit.results import (
    Bucket,
    Classification,
    Codes,
    Comparison,
    Copy,
    DuplicateGroup,
    Duplicates,
    NeighborsBatchResult,
    NeighborsResult,
    SearchBatchResult,
    SearchResult,
    SimilarTerms,
)

_QUERIES_A_REQUEST = 1000


class CollectionRoutes(DocumentRoutes):
    @operation
    def search(
        self,
        text: str | None = None,
        *,
        title: str | None = None,
        id: Id | None = None,
        like: Iterable[Item] | None = None,
        unlike: Iterable[Item] | None = None,
        k: int | None = None,
        offset: int | None = None,
        filter: Filter | None = None,
        min_score: float | None = None,
        exact: bool = False,
        include_text: bool = False,
        explain: bool = False,
        distinct: float | None = None,
    ) -> Steps[SearchResult]:
        """The `k` (10) documents most like a text, the document `id`, or a blend of items. Scores run from 0 to 1."""
        query = {
            "text": text,
            "title": title,
            "id": id,
            "like": all_spelled_out(like),
            "unlike": all_spelled_out(unlike),
        }
        choice = {"k": k, "offset": offset, "filter": filter, "min_score": min_score, "distinct": distinct}
        return self._post(
            SearchResult, "search", **query, **choice, exact=exact, include_text=include_text, explain=explain
        )

    @operation
    def search_batch(self, queries: Iterable[Query]) -> Steps[list[SearchResult]]:
        """Any number of searches, each a text or a mapping of the fields of `search`."""
        return self._in_batches(SearchBatchResult, "search/batch", queries)

    @operation
    def neighbors(
        self,
        text: str | None = None,
        *,
        title: str | None = None,
        id: Id | None = None,
        code: str | None = None,
        radius: int | None = None,
        k: int | None = None,
        offset: int | None = None,
        filter: Filter | None = None,
        model_version: int | None = None,
        rerank: Mapping[str, Any] | None = None,
        histogram: bool = False,
    ) -> Steps[NeighborsResult]:
        """The documents nearest by Hamming distance, or all within `radius`."""
        query = {"text": text, "title": title, "id": id, "code": code, "model_version": model_version}
        choice = {"radius": radius, "k": k, "offset": offset, "filter": filter}
        return self._post(NeighborsResult, "neighbors", **query, **choice, rerank=rerank, histogram=histogram)

    @operation
    def neighbors_batch(self, queries: Iterable[Query]) -> Steps[list[NeighborsResult]]:
        """Any number of queries, each a text or a mapping of the fields of `neighbors`."""
        return self._in_batches(NeighborsBatchResult, "neighbors/batch", queries)

    @operation
    def hash(self, texts: Iterable[Item]) -> Steps[Codes]:
        """The code of each text or `{title, text}`. This is one request, so that all come from one model version."""
        return self._post(Codes, "hash", texts=[*several(texts)])

    @operation
    def bucket(self, code: str) -> Steps[Bucket]:
        """The ids of the documents that have exactly this code."""
        return self._connection.call(Bucket, "GET", f"{self._path}/buckets/{in_path(code, 'A code')}")

    @operation
    def similar_terms(self, term: str, *, k: int | None = None) -> Steps[SimilarTerms]:
        """The words that this collection uses in the same contexts."""
        return self._post(SimilarTerms, "terms/similar", term=term, k=k)

    @operation
    def duplicates(
        self, *, threshold: float | None = None, filter: Filter | None = None
    ) -> Steps[list[DuplicateGroup]]:
        """Each earliest document that has near-copies, with them."""
        return (yield from self._post(Duplicates, "duplicates", threshold=threshold, filter=filter)).groups or []

    @operation
    def duplicates_of(
        self,
        text: str | None = None,
        *,
        title: str | None = None,
        id: Id | None = None,
        threshold: float | None = None,
        filter: Filter | None = None,
    ) -> Steps[list[Copy]]:
        """The near-copies of one text or document."""
        if text is None and id is None:
            raise InvalidRequest("Give a text or an id. For the whole collection, call duplicates().")
        query = {"text": text, "title": title, "id": id}
        found = yield from self._post(Duplicates, "duplicates", **query, threshold=threshold, filter=filter)
        return found.hits or []

    @operation
    def classify(
        self,
        text: str | None = None,
        *,
        field: str,
        title: str | None = None,
        id: Id | None = None,
        filter: Filter | None = None,
        min_score: float | None = None,
        method: Literal["neighbors", "kernel"] | None = None,
        kernel: Kernel | None = None,
        sketch: Sketch | None = None,
    ) -> Steps[Classification]:
        """Likely values of a metadata field, best first. By default a score is the chance that the label is right."""
        how = {"min_score": min_score, "method": method, "kernel": kernel, "sketch": sketch}
        return self._post(Classification, "classify", text=text, title=title, id=id, field=field, filter=filter, **how)

    @operation
    def compare(
        self, a: Filter, b: Filter, *, kernel: Kernel | None = None, sketch: Sketch | None = None
    ) -> Steps[Comparison]:
        """How alike two sets of documents are."""
        return self._post(Comparison, "compare", a=a, b=b, kernel=kernel, sketch=sketch)

    def _in_batches(self, kind: type[Any], route: str, queries: Iterable[Query]) -> Steps[list[Any]]:
        results = []
        for batch in batches(queries, _QUERIES_A_REQUEST):
            results += (yield from self._post(kind, route, queries=all_spelled_out(batch))).results
        return results
