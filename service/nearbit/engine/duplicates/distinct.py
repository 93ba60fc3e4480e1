"""`distinct`: the best hits that copy neither the query nor a better hit."""

from collections.abc import Sequence

import numpy as np

from nearbit.engine.collection import Collection
from nearbit.engine.concurrency import run
from nearbit.engine.duplicates.texts import are_many, read_shingles, shingled
from nearbit.engine.reading import documents_by_id
from nearbit.requests.kernels import Item
from nearbit.requests.queries import SearchRequest
from nearbit.store.contract import Address
from sketchcore.arrays import Ints
from sketchcore.copies.sieve import KEPT, sift
from sketchcore.text.shingles import Shingles


async def query_shingles(collection: Collection, request: SearchRequest) -> Shingles:
    """Those of each text and document that the hits should be like."""
    items: Sequence[SearchRequest | Item] = request.like or [request]
    documents = await documents_by_id(collection, [item.id for item in items if item.id is not None])
    texts = [item.text for item in items if item.text is not None]
    return await shingled(texts + [document.text for document in documents.values()])


async def distinct_places(
    collection: Collection, address: Address, asked: Shingles, ranked: Ints, threshold: float
) -> Ints:
    """The places of the documents to keep, among the numbers that are `ranked` best first."""
    hits = await read_shingles(collection.store, address, ranked)

    def kept() -> Ints:
        queries = len(asked.offsets) - 1
        is_query = np.arange(queries + len(ranked)) < queries
        originals = sift(Shingles.joined([asked, hits.shingles]), threshold, protected=is_query).originals
        return np.flatnonzero(originals[queries:] == KEPT)

    return await run(kept, slow=hits.bulky or are_many(asked))
