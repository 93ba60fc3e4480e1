"""The paper's query: the documents whose codes lie nearest to a code, or within a Hamming ball around it."""

import numpy as np

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.index import Index
from nearbit.engine.metadata import Filter
from nearbit.engine.selecting import is_slow, mask_of, parsed_code, parsed_filter, query_of
from nearbit.errors import ModelVersionConflict
from nearbit.requests.queries import DEFAULT_K, NeighborsRequest
from nearbit.results import Neighbor, NeighborsResult
from sketchcore.arrays import Ints

_QUICK_BALL_ROWS = 1000  # a ball may hold every document


async def neighbors(collection: Collection, stale: bool, request: NeighborsRequest) -> NeighborsResult:
    config, mirror = collection.config, collection.replica.serving
    k = request.k or (DEFAULT_K if request.radius is None else config.max_k)
    config.require("max_k", k, "k")
    filter = parsed_filter(request.filter, config)
    if request.radius is None:
        slow = is_slow(mirror.index, request.offset + k, request.text, filter)
    else:
        slow = len(mirror.index) > _QUICK_BALL_ROWS or is_slow(mirror.index, 0, request.text, filter)
    result = await mirror.read(lambda index: _neighbors(index, request, k, filter, config), slow=slow)
    result.stale = stale
    return result


def _neighbors(
    index: Index, request: NeighborsRequest, k: int, filter: Filter | None, config: Config
) -> NeighborsResult:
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

    end = min(request.offset + k, len(hamming))
    distances: Ints
    rows: Ints
    if code is None or not end:
        distances = rows = np.zeros(0, np.int64)
    elif request.radius is None:
        distances, rows = (found[0] for found in hamming.search(code[None], end, mask))
    else:
        distances, rows = hamming.ball(code, min(request.radius, hamming.bits), mask)
    page = slice(min(request.offset, end), end)
    found = zip(distances[page].tolist(), rows[page].tolist(), strict=True)
    hits = [Neighbor(index.ids[row], distance, index.metadata[row]) for distance, row in found if row >= 0]
    return NeighborsResult(hits, index.version, total=None if request.radius is None else len(rows))
