"""`score` and `sketch`, for texts, ids, raw vectors and pairs of them."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.index import Index
from nearbit.engine.intake import check_text
from nearbit.engine.kernels.maps import described, features_for, refusing_bad_numbers
from nearbit.errors import InvalidRequest
from nearbit.requests.kernels import Item, ScoreRequest, Sketched, SketchRequest
from nearbit.results import Features, Score, Scores
from sketchcore.arrays import Floats
from sketchcore.tensor.features import FeatureMap
from sketchcore.text.tokens import in_chunks


class _Resolved(NamedTuple):
    factors: list[Floats]  # one matrix with a row for each item, or two for pairs
    unit: bool
    model_version: int | None

    def features(self, request: Sketched, config: Config) -> FeatureMap:
        widths = tuple(factor.shape[1] for factor in self.factors)
        return features_for(request, len(self.factors[0]), widths, self.unit, config)


async def score(collection: Collection | None, stale: bool, request: ScoreRequest, config: Config) -> Scores:
    config.require("max_k", len(request.candidates), "The number of candidates")
    items = await _resolve(collection, [request.query, *request.candidates], config)

    @refusing_bad_numbers()
    def estimate() -> Scores:
        features = items.features(request, config)
        query, candidates = [factor[0] for factor in items.factors], [factor[1:] for factor in items.factors]
        columns = [*features.score(query, candidates), *([features.exact(query, candidates)] if request.exact else [])]
        scores = [Score(*values) for values in np.column_stack(columns).tolist()]
        return Scores(scores, described(features), items.model_version, stale)

    return await asyncio.to_thread(estimate)


async def sketch(collection: Collection | None, stale: bool, request: SketchRequest, config: Config) -> Features:
    config.require("max_k", len(request.items), "The number of items")
    config.require("max_sketch_size", request.sketch.size, "The sketch's size")
    config.require("max_sketch_values", len(request.items) * request.sketch.size, "items x size")
    items = await _resolve(collection, request.items, config)

    @refusing_bad_numbers()
    def transform() -> Features:
        features = items.features(request, config)
        rows = [row.tolist() for row in features.transform(*items.factors)]  # other threads can run between rows
        return Features(rows, described(features), items.model_version, stale)

    return await asyncio.to_thread(transform)


async def _resolve(collection: Collection | None, items: Sequence[Item], config: Config) -> _Resolved:
    parts = [item.pair or [item] for item in items]
    if len({len(part) for part in parts}) > 1 or any(side.pair for part in parts for side in part):
        raise InvalidRequest("Either every item is a pair or none is, and a pair cannot hold pairs.")

    def resolve(index: Index | None) -> _Resolved:
        factors = [_matrix(index, side, config) for side in zip(*parts, strict=True)]
        # Judged by width and not by value, so that the features of two requests can always be compared.
        unit = index is not None and all(factor.shape[1] == index.model.settings.bits for factor in factors)
        return _Resolved(factors, unit, None if index is None else index.version)

    if collection is None:
        return await asyncio.to_thread(resolve, None)
    return await collection.replica.serving.read(resolve, slow=True)


def _matrix(index: Index | None, items: Sequence[Item], config: Config) -> Floats:
    vectors = {place: item.vector for place, item in enumerate(items) if item.vector is not None}
    texts = {place: content for place, item in enumerate(items) if (content := item.content) is not None}
    ids = {place: item.id for place, item in enumerate(items) if item.id is not None}
    widths = set(map(len, vectors.values()))
    if texts or ids:
        if index is None:
            raise InvalidRequest("A text or id needs a collection. Send it to this route below /collections/{name}.")
        widths.add(index.model.settings.bits)
    if len(widths) > 1:
        raise InvalidRequest(f"The items have {min(widths)} and {max(widths)} numbers. They must all have as many.")

    matrix = np.empty((len(items), widths.pop()))
    for place, vector in vectors.items():
        matrix[place] = vector
    if index is not None and texts:
        for text in texts.values():
            check_text(text, config)
        matrix[[*texts]] = np.concatenate([*map(index.model.vectors, in_chunks(texts.values()))])
    if index is not None and ids:
        matrix[[*ids]] = index.searcher.vectors(np.array([*map(index.row, ids.values())]))
    return matrix
