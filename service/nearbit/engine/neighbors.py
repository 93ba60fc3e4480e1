"""The paper's query: the documents whose codes lie nearest to a code, or within a Hamming ball around it."""

import numpy as np

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.index import Index
from nearbit.engine.kernels.cache import described, features_for, refusing_bad_numbers
from nearbit.engine.metadata import Filter
from nearbit.engine.selecting import is_slow, mask_of, parsed_code, parsed_filter, query_of, vector_of
from nearbit.errors import ModelVersionConflict
from nearbit.requests.kernels import Sketched
from nearbit.requests.queries import DEFAULT_K, NeighborsRequest
from nearbit.results import Neighbor, NeighborsResult, SketchUsed
from sketchcore.arrays import Floats, Ints

_QUICK_BALL_ROWS = 1000  # a ball may hold every document


async def neighbors(collection: Collection, stale: bool, request: NeighborsRequest) -> NeighborsResult:
    config, mirror = collection.config, collection.replica.serving
    k = request.k or (DEFAULT_K if request.radius is None else config.max_k)
    config.require("max_k", k, "k")
    filter = parsed_filter(request.filter, config)
    page = slice(request.offset, request.offset + k)
    if request.radius is None:
        slow = is_slow(mirror.index, page.stop, request.text, filter)
    else:
        slow = len(mirror.index) > _QUICK_BALL_ROWS or is_slow(mirror.index, 0, request.text, filter)

    def find(index: Index) -> NeighborsResult:
        distances, rows = _nearest(index, request, page.stop, filter, config)
        total = None if request.radius is None else len(rows)
        if not request.rerank:
            return NeighborsResult(_hits(index, distances[page], rows[page]), index.version, total, stale=stale)
        # A ball is ordered whole, and then paged. Without a radius, the page is all that there is to order.
        before, after = (page, slice(None)) if total is None else (slice(None), page)
        distances, rows = distances[before], rows[before]
        config.require("max_k", len(rows), "The size of the ball to rerank")
        estimates, sketch = _estimates(index, vector_of(index, request.text, request.id), rows, request.rerank, config)
        best = np.argsort(-estimates, kind="stable")[after]
        hits = _hits(index, distances[best], rows[best])
        for hit, estimate in zip(hits, estimates[best].tolist(), strict=True):
            hit.estimate = estimate
        return NeighborsResult(hits, index.version, total, sketch, stale)

    return await mirror.read(find, slow=slow or request.rerank is not None)


def _nearest(
    index: Index, request: NeighborsRequest, count: int, filter: Filter | None, config: Config
) -> tuple[Ints, Ints]:
    """The distances and rows of the whole ball, or without a radius of the `count` nearest."""
    if request.model_version not in (None, index.version):
        raise ModelVersionConflict(
            f"The model is at version {index.version}, not {request.model_version}. Hash the text again."
        )
    hamming, mask = index.searcher.hamming, mask_of(index, filter, [request.id])
    if request.code is None:
        query = query_of(index, request.text, request.id, config)
        code = None if query.is_void else query.code
    else:
        code = parsed_code(request.code, hamming.bits)
    if code is None or not len(hamming):
        return np.zeros(0, np.int32), np.zeros(0, np.int64)
    if request.radius is not None:
        return hamming.ball(code, request.radius, mask)
    distances, rows = hamming.search(code[None], min(count, len(hamming)), mask)
    found = len(rows[0]) if rows[0, -1] >= 0 else np.count_nonzero(rows >= 0)
    return distances[0, :found], rows[0, :found]


@refusing_bad_numbers()
def _estimates(index: Index, vector: Floats, rows: Ints, choice: Sketched, config: Config) -> tuple[Floats, SketchUsed]:
    features = features_for(choice, vector.shape, True, config)
    return features.score([vector], [index.searcher.vectors(rows).astype(np.float64)]).estimates, described(features)


def _hits(index: Index, distances: Ints, rows: Ints) -> list[Neighbor]:
    found = zip(rows.tolist(), distances.tolist(), strict=True)
    return [Neighbor(index.ids[row], distance, index.metadata[row]) for row, distance in found]
