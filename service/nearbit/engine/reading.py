"""Read documents, codes and buckets."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nearbit.config import MIB
from nearbit.engine.collection import Collection
from nearbit.engine.concurrency import run
from nearbit.engine.index import Index
from nearbit.engine.intake import check_text
from nearbit.engine.loading import is_bulky
from nearbit.engine.records import encoded
from nearbit.engine.selecting import parsed_code
from nearbit.engine.versions import READ_ATTEMPTS, Versions, kept_changing, read_versions
from nearbit.results import Bucket, Codes, Document, DocumentPage, FetchResult
from sketchcore.arrays import Ints
from sketchcore.text.tokens import in_chunks

_PAGE_BYTES = 32 * MIB


async def documents_by_id(collection: Collection, ids: Sequence[str]) -> dict[str, Document]:
    found: dict[str, Document] = {}
    size = 0
    for _ in range(READ_ATTEMPTS):
        mirror = collection.replica.serving
        versions, codes = await mirror.read(partial(_locate, ids), slow=is_bulky(len(ids)))
        async for _, page in read_versions(collection.store, mirror, versions):
            for number, document in page.documents.items():
                found[document.id] = document.presented(codes[number], mirror.index.version)
                size += document.length
            collection.config.require("max_answer_bytes", size, "The size of the texts asked for")
        ids = [id for id in versions.ids if id not in found]
        if not ids:
            return found
        await collection.replica.sync()  # they were replaced or deleted just now, and the log says which
    raise kept_changing()


async def fetch(collection: Collection, ids: Sequence[str]) -> FetchResult:
    collection.config.require("max_k", len(ids), "The number of ids")
    ids = [*dict.fromkeys(ids)]
    found = await documents_by_id(collection, ids)
    return FetchResult([found[id] for id in ids if id in found], [id for id in ids if id not in found])


async def list_page(collection: Collection, limit: int, cursor: str | None) -> DocumentPage:
    """In the order of writing. The cursor is a document number, so deletes do not shift the pages."""
    collection.config.require("max_k", limit, "limit")
    mirror = collection.replica.serving

    def upcoming(index: Index) -> tuple[Versions, dict[int, str]]:
        first = int(np.searchsorted(index.numbers, int(cursor or 0)))
        hidden = len(index.ids) - len(index)
        rows = first + np.flatnonzero(index.visible[first : first + hidden + limit + 1])
        return Versions.at(index, rows[:limit]), _codes_by_number(index, rows[: limit + 1])

    versions, codes = await mirror.read(upcoming, slow=is_bulky(limit))
    numbers, documents, covered, size = [*codes], [], 0, 0
    async for _, page in read_versions(collection.store, mirror, versions):
        for number, document in page.documents.items():
            documents.append(document.presented(codes[number], mirror.index.version))
            size += document.length + len(encoded(document.metadata))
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
            in_bucket = partial(_ids_in_bucket, numbers, wanted)
            return Bucket(await collection.replica.serving.read(in_bucket, slow=is_bulky(len(numbers))), model.version)


def _locate(ids: Sequence[str], index: Index) -> tuple[Versions, dict[int, str]]:
    rows = np.array([row for row in map(index.find, ids) if row is not None], np.int64)
    return Versions.at(index, rows), _codes_by_number(index, rows)


def _codes_by_number(index: Index, rows: Ints) -> dict[int, str]:
    found = zip(index.numbers[rows].tolist(), index.searcher.hamming.codes(rows), strict=True)
    return {number: code.tobytes().hex() for number, code in found}


def _ids_in_bucket(numbers: list[int], code: bytes, index: Index) -> list[str]:
    rows = index.rows_numbered(numbers)
    # After a failover, a number that was read from the bucket may belong to a document with another code.
    has_code = (index.searcher.hamming.codes(rows) == np.frombuffer(code, np.uint8)).all(axis=1)
    return [index.ids[row] for row in rows[index.visible[rows] & has_code].tolist()]
