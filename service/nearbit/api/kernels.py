"""Routes that score, sketch and compare through kernels."""

from fastapi import Request

from nearbit.api.routing import Name, catalog_of, new_router
from nearbit.engine.kernels.scoring import score, sketch
from nearbit.engine.kernels.sums import compare
from nearbit.requests.kernels import CompareRequest, ScoreRequest, SketchRequest
from nearbit.results import Comparison, Features, Scores

router = new_router("kernels")


@router.post("/collections/{name}/score")
async def score_items(request: Request, name: Name, body: ScoreRequest) -> Scores:
    """Estimate a kernel between a query and each candidate, with its standard error."""
    catalog = catalog_of(request)
    return await score(*await catalog.get_or_stale(name), body, catalog.config)


@router.post("/collections/{name}/sketch")
async def sketch_items(request: Request, name: Name, body: SketchRequest) -> Features:
    """Features whose inner products estimate a kernel, to sum or to feed a linear model."""
    catalog = catalog_of(request)
    return await sketch(*await catalog.get_or_stale(name), body, catalog.config)


@router.post("/collections/{name}/compare")
async def compare_sets(request: Request, name: Name, body: CompareRequest) -> Comparison:
    """How alike two sets of documents are: the cosine of their kernel means, and the distance between those."""
    return await compare(*await catalog_of(request).get_or_stale(name), body)


@router.post("/score")
async def score_vectors(request: Request, body: ScoreRequest) -> Scores:
    """As a collection's `score`, for vectors and pairs of vectors."""
    return await score(None, False, body, catalog_of(request).config)


@router.post("/sketch")
async def sketch_vectors(request: Request, body: SketchRequest) -> Features:
    """As a collection's `sketch`, for vectors and pairs of vectors."""
    return await sketch(None, False, body, catalog_of(request).config)
