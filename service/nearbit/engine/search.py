"""`search`: candidates from codes and postings, rescored."""

import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.concurrency import run
from nearbit.engine.duplicates.distinct import distinct_places
from nearbit.engine.hit_texts import HitTexts, search_with_texts
from nearbit.engine.index import Index
from nearbit.engine.loading import is_bulky
from nearbit.engine.metadata import Filter
from nearbit.engine.mirror import Mirror
from nearbit.engine.selecting import is_slow, mask_of, parsed_filter, query_of
from nearbit.engine.versions import Versions
from nearbit.errors import InvalidRequest
from nearbit.requests.kernels import Item
from nearbit.requests.queries import SearchRequest, SimilarTermsRequest
from nearbit.results import Hit, SearchResult, SharedTerm, SimilarTerm, SimilarTerms
from sketchcore.search.explaining import Contributions, contributions, spelt_out
from sketchcore.search.query import Query, blend
from sketchcore.search.similar_terms import similar_terms

DECIMALS = 6  # as far as float32 weights reach
_QUICK_FEATURE_VALUES = 5_000_000  # similar terms read them all, and this many take under a millisecond


class _Ranking(NamedTuple):
    """Hits and all that is needed to complete them, taken from the index at one moment."""

    hits: list[Hit]
    versions: Versions  # of the hits, if their texts are needed
    explanations: list[Contributions]  # for `explain`
    asked: Versions  # for `distinct`: the documents that the hits should be like

    def take(self, places: Sequence[int]) -> _Ranking:
        explanations = self.explanations and [self.explanations[at] for at in places]
        return _Ranking([self.hits[at] for at in places], self.versions.take(places), explanations, self.asked)


_NO_VERSIONS = Versions([], [], [])


async def search(collection: Collection, stale: bool, request: SearchRequest) -> SearchResult:
    started = time.perf_counter()
    config, mirror = collection.config, collection.replica.serving
    page = slice(first := request.offset or 0, first + request.k)
    config.require("max_k", page.stop, "offset + k" if request.offset else "k")
    config.require("max_queries", len(request.like or ()) + len(request.unlike), "The number of items")
    filter = parsed_filter(request.filter, config)
    slow = request.exact or request.offset is not None or request.like is not None
    slow = (
        slow or is_slow(mirror.index, request.k, request.content, filter) or (request.explain and is_bulky(request.k))
    )

    async def find(mirror: Mirror, texts: HitTexts | None = None) -> SearchResult:
        if texts and request.distinct:
            ranking = await _rank_distinct(mirror, texts, request, filter, config, page, slow)
        else:
            ranking = await mirror.read(partial(_rank, request, filter, config, page), slow=slow)
        if texts and (request.include_text or request.explain):
            await _add_texts(mirror, texts, request, ranking)
        return SearchResult(ranking.hits, mirror.index.version, round((time.perf_counter() - started) * 1000, 3), stale)

    return await (search_with_texts(collection.replica, config, find) if _needs_texts(request) else find(mirror))


async def terms_like(collection: Collection, stale: bool, request: SimilarTermsRequest) -> SimilarTerms:
    collection.config.require("max_k", request.k, "k")
    mirror = collection.replica.serving
    slow = mirror.index.model.features.rows.size > _QUICK_FEATURE_VALUES
    slow = slow or is_slow(mirror.index, request.k, request.term, None)
    found = await mirror.read(lambda index: similar_terms(index.searcher, request.term, request.k), slow=slow)
    return SimilarTerms([SimilarTerm(term, round(score, DECIMALS)) for term, score in found], stale)


def _needs_texts(request: SearchRequest) -> bool:
    return request.include_text or request.explain or request.distinct is not None


def _liked(request: SearchRequest) -> Sequence[SearchRequest | Item]:
    return request.like or [request]


def _rank(request: SearchRequest, filter: Filter | None, config: Config, page: slice, index: Index) -> _Ranking:
    if request.like is None:
        query, left_out = query_of(index, request.content, request.id, config), [request.id]
    else:
        sides = ([_item_query(index, item, config) for item in side] for side in (request.like, request.unlike))
        query = blend(index.model, *sides)
        left_out = [item.id for item in (*request.like, *request.unlike)]
    depth = 0 if request.offset is None else config.max_k
    mask = mask_of(index, filter, left_out)
    scores, rows = index.searcher.search(query, page.stop, mask, exact=request.exact, depth=depth)
    scores = scores.round(DECIMALS)
    end = np.count_nonzero(scores >= request.min_score) if request.min_score else len(scores)
    scores, rows = scores[:end][page], rows[:end][page]
    distances = index.searcher.hamming.distances(query.code, rows)
    found = zip(rows.tolist(), scores.tolist(), distances.tolist(), strict=True)
    asked = [item.id for item in _liked(request) if item.id is not None] if request.distinct else []
    return _Ranking(
        [Hit(index.ids[row], score, distance, index.metadata[row]) for row, score, distance in found],
        Versions.at(index, rows) if _needs_texts(request) else _NO_VERSIONS,
        contributions(index.searcher, query, rows, scores) if request.explain else [],
        Versions.named(asked, index) if asked else _NO_VERSIONS,
    )


async def _rank_distinct(
    mirror: Mirror,
    texts: HitTexts,
    request: SearchRequest,
    filter: Filter | None,
    config: Config,
    page: slice,
    slow: bool,
) -> _Ranking:
    """Rank ever more documents until enough are left. Pages all draw on one pool, so they stop at its end."""
    assert request.distinct
    most = sys.maxsize if request.offset is None else config.max_k
    count = min(page.stop + page.stop // 4 + 1, most)
    while True:
        slow = slow or is_slow(mirror.index, count, None, filter) or (request.explain and is_bulky(count))
        ranking = await mirror.read(partial(_rank, request, filter, config, slice(count)), slow=slow)
        asked = [content for item in _liked(request) if (content := item.content) is not None]
        asked += [each.content for each in await texts.read(mirror, ranking.asked, limited=True)]
        ranked = [each.content for each in await texts.read(mirror, ranking.versions)]
        places = await distinct_places(asked, ranked, request.distinct)
        if len(places) >= page.stop or len(ranking.hits) < count or count == most:
            return ranking.take(places[page])
        count = min(4 * count, most)


def _item_query(index: Index, item: Item, config: Config) -> Query:
    if item.pair is not None:
        raise InvalidRequest("like and unlike take texts, ids and vectors, not pairs.")
    if item.vector is None:
        return query_of(index, item.content, item.id, config)
    if len(item.vector) != index.model.settings.bits:
        raise InvalidRequest(f"A vector of this collection has {index.model.settings.bits} numbers.")
    return Query.of_vector(index.model, np.array(item.vector))


async def _add_texts(mirror: Mirror, hit_texts: HitTexts, request: SearchRequest, ranking: _Ranking) -> None:
    documents = await hit_texts.read(mirror, ranking.versions, limited=True)

    def explain() -> None:
        spelt = spelt_out(mirror.index.model.vocabulary, [each.content for each in documents], ranking.explanations)
        for hit, shared in zip(ranking.hits, spelt, strict=True):
            hit.terms = [SharedTerm(words[0], round(added, DECIMALS), words) for words, added in shared]

    if request.explain:
        await run(explain, slow=is_bulky(len(documents), sum(each.length for each in documents)))
    if request.include_text:
        for hit, document in zip(ranking.hits, documents, strict=True):
            hit.title, hit.text = document.title, document.text
