"""Read documents, codes and buckets."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nearbit.config import MIB
from nearbit.engine.collection import Collection
from nearbit.engine.concurrency import run
from nearbit.engine.index import Index
from nearbit.engine.intake import check_text
from nearbit.engine.loading import is_bulky, read_pages
from nearbit.engine.records import encoded
from nearbit.engine.selecting import parsed_code
from nearbit.errors import StoreUnavailable
from nearbit.results import Bucket, Codes, Document, DocumentPage, FetchResult
from sketchcore.text.tokens import in_chunks

_ATTEMPTS, _PAGE_BYTES = 100, 32 * MIB


async def documents_by_id(collection: Collection, ids: Sequence[str]) -> dict[str, Document]:
    found: dict[str, Document] = {}
    size = 0
    for _ in range(_ATTEMPTS):
        mirror = collection.replica.serving
        codes = await mirror.read(partial(_locate, ids), slow=is_bulky(len(ids)))
        gone = set(codes)
        async for page in read_pages(collection.store, mirror.address, [*codes]):
            for number, document in page.documents.items():
                if document.id == codes[number][0]:
                    found[document.id] = document.presented(codes[number][1], mirror.index.version)
                    gone.remove(number)
                    size += len(document.text)
            collection.config.require("max_answer_bytes", size, "The size of the texts asked for")
        if not gone:
            return found
        # Replaced or deleted just now. The log says which.
        ids = [codes[number][0] for number in gone]
        await collection.replica.sync()
    raise StoreUnavailable("A document kept changing while it was read. Try again shortly.")


async def fetch(collection: Collection, ids: Sequence[str]) -> FetchResult:
    collection.config.require("max_k", len(ids), "The number of ids")
    ids = [*dict.fromkeys(ids)]
    found = await documents_by_id(collection, ids)
    return FetchResult([found[id] for id in ids if id in found], [id for id in ids if id not in found])


async def list_page(collection: Collection, limit: int, cursor: str | None) -> DocumentPage:
    """In the order of writing. The cursor is a document number, so deletes do not shift the pages."""
    collection.config.require("max_k", limit, "limit")
    mirror = collection.replica.serving

    def upcoming(index: Index) -> dict[int, tuple[str, str]]:
        first = int(np.searchsorted(index.numbers, int(cursor or 0)))
        hidden = len(index.ids) - len(index)
        rows = first + np.flatnonzero(index.visible[first : first + hidden + limit + 1])
        return _ids_and_codes(index, rows[: limit + 1].tolist())

    known = await mirror.read(upcoming, slow=is_bulky(limit))
    numbers, documents, covered, size = [*known], [], 0, 0
    async for page in read_pages(collection.store, mirror.address, numbers[:limit]):
        for number, document in page.documents.items():
            documents.append(document.presented(known[number][1], mirror.index.version))
            size += len(document.text) + len(encoded(document.metadata))
        covered += page.covered
        if size >= min(_PAGE_BYTES, collection.config.max_answer_bytes // 2):
            break
    # A document replaced just now has a later number, so the listing cannot end here.
    more = covered < len(numbers) or len(documents) < covered
    return DocumentPage(documents, str(numbers[covered - 1] + 1) if more else None)


async def hash_texts(collection: Collection, stale: bool, texts: Sequence[str]) -> Codes:
    config, index = collection.config, collection.replica.serving.index
    config.require("max_batch", len(texts), "The number of texts")

    def codes() -> list[str]:
        for text in texts:
            check_text(text, config)
        return [code.tobytes().hex() for chunk in in_chunks(texts) for code in index.model.codes(chunk)]

    return Codes(await run(codes, slow=is_bulky(len(texts), sum(map(len, texts)))), index.version, stale)


async def bucket(collection: Collection, code: str) -> Bucket:
    wanted = parsed_code(code, collection.replica.serving.settings.bits).tobytes()
    while True:
        mirror = await collection.replica.current()
        model = mirror.state.model
        numbers = await collection.store.bucket(mirror.address, model.slot, wanted)
        await collection.replica.sync()
        # A switch of models meanwhile may have dropped the slot that was being read.
        if collection.replica.serving.state.model.key == model.key:
            ids = await collection.replica.serving.read(partial(_visible_ids, numbers), slow=is_bulky(len(numbers)))
            return Bucket(ids, model.version)


def _locate(ids: Sequence[str], index: Index) -> dict[int, tuple[str, str]]:
    return _ids_and_codes(index, [row for row in map(index.find, ids) if row is not None])


def _ids_and_codes(index: Index, rows: list[int]) -> dict[int, tuple[str, str]]:
    """By document number."""
    found = zip(index.numbers[rows].tolist(), rows, index.searcher.hamming.codes(rows), strict=True)
    return {number: (index.ids[row], code.tobytes().hex()) for number, row, code in found}


def _visible_ids(numbers: list[int], index: Index) -> list[str]:
    rows = index.rows_numbered(numbers)
    return [index.ids[row] for row in rows[index.visible[rows]].tolist()]
