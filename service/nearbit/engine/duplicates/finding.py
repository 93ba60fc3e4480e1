"""`POST /duplicates`: the copies of one text, or every group of copies."""

import asyncio

import numpy as np

from nearbit.engine.collection import Collection
from nearbit.engine.concurrency import run
from nearbit.engine.duplicates.texts import are_many, shingle_page, shingled
from nearbit.engine.index import Index, no_document
from nearbit.engine.intake import check_text
from nearbit.engine.metadata import Filter
from nearbit.engine.reading import documents_by_id
from nearbit.engine.selecting import is_slow, mask_of, parsed_filter
from nearbit.engine.versions import Versions, read_latest
from nearbit.requests.duplicates import DuplicatesRequest
from nearbit.results import Copy, DuplicateGroup, Duplicates
from sketchcore.arrays import Bools
from sketchcore.copies.fingerprints import fingerprints_of, resembling
from sketchcore.copies.sieve import KEPT, sift
from sketchcore.text.shingles import Shingles
from sketchcore.text.titles import with_title

_QUICK_ROWS = 50_000  # about half a millisecond


async def duplicates(collection: Collection, request: DuplicatesRequest) -> Duplicates:
    filter = parsed_filter(request.filter, collection.config)
    if request.id is not None:
        documents = await documents_by_id(collection, [request.id])
        if not documents:
            raise no_document(request.id)
        text = with_title(documents[request.id].title, documents[request.id].text)
    elif (content := request.content) is not None:
        check_text(text := content, collection.config)
    else:
        return Duplicates(groups=await _groups(collection, filter, request.threshold))
    copies = await _copies_of(collection, text, filter, request.threshold)
    return Duplicates(hits=[copy for copy in copies if copy.id != request.id])


async def _copies_of(collection: Collection, text: str, filter: Filter | None, threshold: float) -> list[Copy]:
    """A scan of the fingerprints, which unlike a band table finds all of a crowd, whatever the filter."""
    shingles = await shingled([text])
    async with collection.fingerprints.current() as known:
        mirror, index, fingerprints, missed = known.mirror, known.index, known.rows, np.array(known.missed, np.int64)

    def candidates(_: Index) -> Versions:
        eligible, count = _eligible(index, filter), len(fingerprints)
        rows = resembling(fingerprints, eligible[:count], fingerprints_of(shingles)[0], threshold)
        # A document that is being replaced has no fingerprint yet, so only its text can rule it out.
        unknown = np.concatenate((missed, np.arange(count, len(eligible))))
        return Versions.at(index, np.union1d(rows, unknown[eligible[unknown]]))

    long = are_many(shingles)
    slow = long or len(fingerprints) > _QUICK_ROWS or is_slow(index, 0, None, filter)
    copies = []
    async for page in read_latest(collection.replica, mirror, await mirror.read(candidates, slow=slow), filter):
        ids, stored = await shingle_page(page)
        theirs, ours = np.arange(len(ids)), np.zeros(len(ids), np.int64)
        similarities = await run(stored.similarities, theirs, shingles, ours, slow=long or page.bulky)
        copies += [Copy(*pair) for pair in zip(ids, similarities.tolist(), strict=True) if pair[1] >= threshold]
    return sorted(copies, key=lambda copy: -copy.similarity)


async def _groups(collection: Collection, filter: Filter | None, threshold: float) -> list[DuplicateGroup]:
    mirror = collection.replica.serving
    versions = await mirror.read(lambda index: Versions.at(index, np.flatnonzero(_eligible(index, filter))), slow=True)
    pages = [await shingle_page(page) async for page in read_latest(collection.replica, mirror, versions, filter)]
    return await asyncio.to_thread(_grouped, pages, threshold)


def _eligible(index: Index, filter: Filter | None) -> Bools:
    mask = mask_of(index, filter)
    return index.visible if mask is None else index.visible & mask


def _grouped(pages: list[tuple[list[str], Shingles]], threshold: float) -> list[DuplicateGroup]:
    ids = [id for page_ids, _ in pages for id in page_ids]
    originals, similarities = sift(Shingles.joined([shingles for _, shingles in pages]), threshold)
    copies = np.flatnonzero(originals != KEPT)
    groups = {original: DuplicateGroup(ids[original], []) for original in np.unique(originals[copies]).tolist()}
    for copy in copies.tolist():
        groups[originals[copy]].duplicates.append(Copy(ids[copy], float(similarities[copy])))
    return [*groups.values()]
