"""The paper's query: the documents whose codes lie nearest to a code, or within a Hamming ball around it."""

import numpy as np

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.index import Index
from nearbit.engine.kernels.maps import described, features_for, refusing_bad_numbers
from nearbit.engine.selecting import is_slow, mask_of, parsed_code, parsed_filter, query_of, vector_of
from nearbit.errors import ModelVersionConflict
from nearbit.requests.kernels import Sketched
from nearbit.requests.queries import DEFAULT_K, NeighborsRequest
from nearbit.results import Neighbor, NeighborsResult, SketchUsed
from sketchcore.arrays import Bools, Bytes, Floats, Ints
from sketchcore.search.hamming import HammingIndex
from sketchcore.search.searcher import Searcher

_QUICK_BALL_ROWS = 1000  # a ball may hold every document


async def neighbors(collection: Collection, stale: bool, request: NeighborsRequest) -> NeighborsResult:
    config, mirror = collection.config, collection.replica.serving
    k = request.k or (DEFAULT_K if request.radius is None else config.max_k)
    config.require("max_k", k, "k")
    filter = parsed_filter(request.filter, config)
    page = slice(request.offset, request.offset + k)
    if request.radius is None:
        slow = is_slow(mirror.index, page.stop, request.content, filter)
    else:
        slow = len(mirror.index) > _QUICK_BALL_ROWS or is_slow(mirror.index, 0, request.content, filter)

    def find(index: Index) -> NeighborsResult:
        code, mask = _centre(index, request, config), mask_of(index, filter, [request.id])
        distances, rows = _nearest(index.searcher.hamming, code, request.radius, page.stop, mask)
        result = NeighborsResult([], index.version, None if request.radius is None else len(rows), stale=stale)
        if request.histogram:
            result.histogram = _histogram(index.searcher, code, mask)
        if not request.rerank:
            result.hits = _hits(index, distances[page], rows[page])
            return result
        # A ball is ordered whole, and then paged. Without a radius, the page is all that there is to order.
        before, after = (page, slice(None)) if request.radius is None else (slice(None), page)
        distances, rows = distances[before], rows[before]
        config.require("max_k", len(rows), "The size of the ball to rerank")
        vector = vector_of(index, request.content, request.id)
        estimates, result.sketch = _estimates(index, vector, rows, request.rerank, config)
        best = np.argsort(-estimates, kind="stable")[after]
        result.hits = _hits(index, distances[best], rows[best])
        for hit, estimate in zip(result.hits, estimates[best].tolist(), strict=True):
            hit.estimate = estimate
        return result

    return await mirror.read(find, slow=slow or request.histogram or request.rerank is not None)


def _centre(index: Index, request: NeighborsRequest, config: Config) -> Bytes | None:
    """None for a text with no word in the collection, whose neighbours would be arbitrary."""
    if request.model_version not in (None, index.version):
        raise ModelVersionConflict(
            f"The model is at version {index.version}, not {request.model_version}. Hash the text again."
        )
    if request.code is not None:
        return parsed_code(request.code, index.model.settings.bits)
    query = query_of(index, request.content, request.id, config)
    return None if query.is_void else query.code


def _nearest(
    hamming: HammingIndex, code: Bytes | None, radius: int | None, count: int, mask: Bools | None
) -> tuple[Ints, Ints]:
    """The distances and rows of the whole ball, or without a radius of the `count` nearest."""
    if code is None or not len(hamming):
        return np.zeros(0, np.int32), np.zeros(0, np.int64)
    if radius is not None:
        return hamming.ball(code, radius, mask)
    distances, rows = hamming.search(code[None], min(count, len(hamming)), mask)
    found = len(rows[0]) if rows[0, -1] >= 0 else np.count_nonzero(rows >= 0)
    return distances[0, :found], rows[0, :found]


def _histogram(searcher: Searcher, code: Bytes | None, mask: Bools | None) -> list[int]:
    rows = np.flatnonzero(searcher.live if mask is None else searcher.live & mask)
    distances = rows[:0] if code is None else searcher.hamming.distances(code, rows)
    counts: list[int] = np.bincount(distances, minlength=searcher.hamming.bits + 1).tolist()
    return counts


@refusing_bad_numbers()
def _estimates(index: Index, vector: Floats, rows: Ints, choice: Sketched, config: Config) -> tuple[Floats, SketchUsed]:
    features = features_for(choice, len(rows), vector.shape, True, config)
    return features.score([vector], [index.searcher.vectors(rows).astype(np.float64)]).estimates, described(features)


def _hits(index: Index, distances: Ints, rows: Ints) -> list[Neighbor]:
    found = zip(rows.tolist(), distances.tolist(), strict=True)
    return [Neighbor(index.ids[row], distance, index.metadata[row]) for row, distance in found]
