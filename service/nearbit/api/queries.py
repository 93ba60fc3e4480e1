"""Routes that find similar things."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated

from fastapi import Path, Request

from nearbit.api.answers import Allowance
from nearbit.api.routing import Name, catalog_of, new_router
from nearbit.engine import reading
from nearbit.engine.classify import classify
from nearbit.engine.collection import Collection
from nearbit.engine.neighbors import neighbors
from nearbit.engine.search import search, terms_like
from nearbit.errors import NearbitError
from nearbit.requests.queries import (
    ClassifyRequest,
    HashRequest,
    NeighborsBatch,
    NeighborsRequest,
    SearchBatch,
    SearchRequest,
    SimilarTermsRequest,
)
from nearbit.results import (
    Bucket,
    Classification,
    Codes,
    NeighborsBatchResult,
    NeighborsResult,
    SearchBatchResult,
    SearchResult,
    SimilarTerms,
)

router = new_router("queries", "/collections/{name}")


@router.post("/search")
async def search_documents(request: Request, name: Name, body: SearchRequest) -> SearchResult:
    """The documents most like a text, a document, or a blend of several. Scores run from 0 to 1."""
    return await search(*await catalog_of(request).get_or_stale(name), body)


@router.post("/neighbors")
async def find_neighbors(request: Request, name: Name, body: NeighborsRequest) -> NeighborsResult:
    """The documents nearest by Hamming distance, or all within a radius. The answer is exact."""
    return await neighbors(*await catalog_of(request).get_or_stale(name), body)


@router.post("/search/batch")
async def search_batch(request: Request, name: Name, body: SearchBatch) -> SearchBatchResult:
    return SearchBatchResult(await _each(request, name, body.queries, search))


@router.post("/neighbors/batch")
async def neighbors_batch(request: Request, name: Name, body: NeighborsBatch) -> NeighborsBatchResult:
    return NeighborsBatchResult(await _each(request, name, body.queries, neighbors))


@router.post("/classify")
async def classify_text(request: Request, name: Name, body: ClassifyRequest) -> Classification:
    """Likely values of a metadata field, best first, from the documents that have one."""
    return await classify(*await catalog_of(request).get_or_stale(name), body)


@router.post("/terms/similar")
async def similar_terms(request: Request, name: Name, body: SimilarTermsRequest) -> SimilarTerms:
    """The words that this collection uses in the same contexts."""
    return await terms_like(*await catalog_of(request).get_or_stale(name), body)


@router.post("/hash")
async def hash_texts(request: Request, name: Name, body: HashRequest) -> Codes:
    """The code of each text. Codes can be compared only within one model version."""
    return await reading.hash_texts(*await catalog_of(request).get_or_stale(name), body.contents)


@router.get("/buckets/{code}")
async def get_bucket(request: Request, name: Name, code: Annotated[str, Path(examples=["0" * 32])]) -> Bucket:
    """The documents that have exactly this code, read from the store."""
    return await reading.bucket(await catalog_of(request).get(name), code)


async def _each[Query, Result](
    request: Request,
    name: str,
    queries: Sequence[Query],
    answer: Callable[[Collection, bool, Query], Awaitable[Result]],
) -> list[Result]:
    catalog = catalog_of(request)
    catalog.config.require("max_queries", len(queries), "The number of queries")
    collection, stale = await catalog.get_or_stale(name)
    results, allowance = [], Allowance(catalog.config)
    for position, query in enumerate(queries):
        try:
            results.append(await answer(collection, stale, query))
        except NearbitError as error:
            raise type(error)(f"queries.{position}: {error}") from error
        allowance.spend(results[-1])
        await asyncio.sleep(0)  # other requests get their turn
    return results
