"""`search`: candidates from codes and postings, rescored."""

import sys
import time
from functools import partial
from typing import NamedTuple

import numpy as np

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.concurrency import run
from nearbit.engine.duplicates.distinct import distinct_places, query_shingles
from nearbit.engine.index import Index
from nearbit.engine.loading import is_bulky
from nearbit.engine.metadata import Filter
from nearbit.engine.mirror import Mirror
from nearbit.engine.reading import documents_by_id
from nearbit.engine.selecting import is_slow, mask_of, parsed_filter, query_of
from nearbit.errors import InvalidRequest
from nearbit.requests.kernels import Item
from nearbit.requests.queries import SearchRequest, SimilarTermsRequest
from nearbit.results import Hit, SearchResult, SharedTerm, SimilarTerm, SimilarTerms
from sketchcore.arrays import Floats, Ints
from sketchcore.search.explaining import Contributions, contributions, spelt_out
from sketchcore.search.query import Query, blend
from sketchcore.search.similar_terms import similar_terms
from sketchcore.text.vocabulary import Vocabulary

DECIMALS = 6  # as far as float32 weights reach
_QUICK_FEATURE_VALUES = 5_000_000  # similar terms read them all, and this many take under a millisecond


class _Ranking(NamedTuple):
    of: Index
    query: Query
    scores: Floats
    rows: Ints

    def still_visible(self, places: Ints) -> _Ranking:
        places = places[self.of.visible[self.rows[places]]]
        return self._replace(scores=self.scores[places], rows=self.rows[places])


async def search(collection: Collection, stale: bool, request: SearchRequest) -> SearchResult:
    started = time.perf_counter()
    config, mirror = collection.config, collection.replica.serving
    wanted = (request.offset or 0) + request.k
    config.require("max_k", wanted, "offset + k" if request.offset else "k")
    config.require("max_queries", len(request.like or ()) + len(request.unlike), "The number of items")
    filter = parsed_filter(request.filter, config)
    slow = request.exact or request.offset is not None or request.like is not None
    slow = slow or is_slow(mirror.index, request.k, request.text, filter) or (request.explain and is_bulky(request.k))
    if request.distinct:
        hits, explanations = await _distinct_hits(collection, mirror, request, filter, request.distinct, slow)
    else:
        hits, explanations = await mirror.read(
            lambda index: _hits(_rank(index, request, filter, config, wanted), request), slow=slow
        )
    if request.include_text or request.explain:
        hits = await _with_texts(collection, request, hits, explanations, mirror.index.model.vocabulary)
    return SearchResult(hits, mirror.index.version, round((time.perf_counter() - started) * 1000, 3), stale)


async def terms_like(collection: Collection, stale: bool, request: SimilarTermsRequest) -> SimilarTerms:
    collection.config.require("max_k", request.k, "k")
    mirror = collection.replica.serving
    slow = mirror.index.model.features.rows.size > _QUICK_FEATURE_VALUES
    slow = slow or is_slow(mirror.index, request.k, request.term, None)
    found = await mirror.read(lambda index: similar_terms(index.searcher, request.term, request.k), slow=slow)
    return SimilarTerms([SimilarTerm(term, round(score, DECIMALS)) for term, score in found], stale)


def _rank(index: Index, request: SearchRequest, filter: Filter | None, config: Config, count: int) -> _Ranking:
    if request.like is None:
        query, left_out = query_of(index, request.text, request.id, config), [request.id]
    else:
        sides = ([_item_query(index, item, config) for item in side] for side in (request.like, request.unlike))
        query = blend(index.model, *sides)
        left_out = [item.id for item in (*request.like, *request.unlike)]
    depth = 0 if request.offset is None else config.max_k
    mask = mask_of(index, filter, left_out)
    scores, rows = index.searcher.search(query, count, mask, exact=request.exact, depth=depth)
    scores = scores.round(DECIMALS)
    end = np.count_nonzero(scores >= request.min_score) if request.min_score else len(scores)
    return _Ranking(index, query, scores[:end], rows[:end])


def _hits(ranking: _Ranking, request: SearchRequest) -> tuple[list[Hit], dict[str, Contributions]]:
    index, query, scores, rows = ranking
    searcher, first = index.searcher, request.offset or 0
    scores, rows = scores[first : first + request.k], rows[first : first + request.k]
    found = zip(rows.tolist(), scores.tolist(), searcher.hamming.distances(query.code, rows).tolist(), strict=True)
    hits = [Hit(index.ids[row], score, distance, index.metadata[row]) for row, score, distance in found]
    if not request.explain:
        return hits, {}
    return hits, dict(zip([hit.id for hit in hits], contributions(searcher, query, rows, scores), strict=True))


async def _distinct_hits(
    collection: Collection, mirror: Mirror, request: SearchRequest, filter: Filter | None, threshold: float, slow: bool
) -> tuple[list[Hit], dict[str, Contributions]]:
    """Rank ever more documents until enough are left. Pages all draw on one pool, so they stop at its end."""
    config, wanted = collection.config, (request.offset or 0) + request.k
    most = sys.maxsize if request.offset is None else config.max_k
    count, asked = min(wanted + wanted // 4 + 1, most), None
    while True:
        slow = slow or is_slow(mirror.index, count, None, filter)
        ranking = await mirror.read(
            partial(_rank, request=request, filter=filter, config=config, count=count), slow=slow
        )
        asked = asked or await query_shingles(collection, request)
        places = await distinct_places(collection, mirror.address, asked, ranking.of.numbers[ranking.rows], threshold)
        if len(places) >= wanted or len(ranking.rows) < count or count == most:
            break
        count = min(4 * count, most)
    # Some may have been deleted while their texts were read.
    return await mirror.read(lambda _: _hits(ranking.still_visible(places), request), slow=slow)


def _item_query(index: Index, item: Item, config: Config) -> Query:
    if item.pair is not None:
        raise InvalidRequest("like and unlike take texts, ids and vectors, not pairs.")
    if item.vector is None:
        return query_of(index, item.text, item.id, config)
    if len(item.vector) != index.model.settings.bits:
        raise InvalidRequest(f"A vector of this collection has {index.model.settings.bits} numbers.")
    return Query.of_vector(index.model, np.array(item.vector))


async def _with_texts(
    collection: Collection,
    request: SearchRequest,
    hits: list[Hit],
    explanations: dict[str, Contributions],
    vocabulary: Vocabulary,
) -> list[Hit]:
    """Texts are in the store. A hit that has been deleted since it was ranked drops out."""
    documents = await documents_by_id(collection, [hit.id for hit in hits])
    hits = [hit for hit in hits if hit.id in documents]
    texts = [documents[hit.id].text for hit in hits]

    def explain() -> None:
        for hit, shared in zip(hits, spelt_out(vocabulary, texts, [explanations[hit.id] for hit in hits]), strict=True):
            hit.terms = [SharedTerm(words[0], round(added, DECIMALS), words) for words, added in shared]

    if request.explain:
        await run(explain, slow=is_bulky(len(texts), sum(map(len, texts))))
    if request.include_text:
        for hit, text in zip(hits, texts, strict=True):
            hit.text = text
    return hits
