"""Running sums of sketched documents. After its first use a sum only takes in what has changed since."""

from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from threading import Lock
from typing import Any

import numpy as np

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.index import Bookmark, Index
from nearbit.engine.kernels.cache import recall, remember
from nearbit.engine.kernels.maps import described, features_for, refusing_bad_numbers, work_per_item
from nearbit.engine.metadata import Columns, Filter
from nearbit.engine.selecting import LabelKey, labels_at, parsed_filter
from nearbit.errors import InvalidRequest
from nearbit.requests.kernels import CompareRequest, Sketched
from nearbit.results import Comparison
from sketchcore.arrays import Ints
from sketchcore.tensor.features import FeatureMap
from sketchcore.tensor.sums import KernelSums, compare_means

_WORK_PER_STEP = 8_000_000  # some 10 ms, since writes wait for a step
_VECTORS_AT_ONCE = 2000
_EVERY_DOCUMENT: LabelKey = (True, True)


class Tally:
    """For each value of `field`, the sum over the documents that pass `filter`. Without a field, one sum over all."""

    def __init__(self, features: FeatureMap, field: str | None, filter: Filter | None, config: Config) -> None:
        self.sums: KernelSums[LabelKey] = KernelSums(features, config.sketch_cache_bytes)
        self.lock = Lock()
        self.broken = False
        self._field, self._filter = field, filter
        self._bookmark = Bookmark()
        self._waiting: Ints = np.zeros(0, np.int64)  # rows before the bookmark that passed the filter, yet to be added

    @property
    def nbytes(self) -> int:
        return self.sums.nbytes + self.sums.features.nbytes + self._waiting.nbytes

    def step(self, index: Index, most: int) -> bool:
        """Take in up to `most` changed rows and `most` new ones, and say whether that was all."""
        bookmark, counted_as = self._bookmark, self._bookmark.counted_as
        index.bookmarks.add(bookmark)
        self.broken = True  # until this ends well
        if not len(self._waiting):
            changed = dict(counted_as.popitem() for _ in range(min(len(counted_as), most)))
            self.count(index, changed, self.sums.remove)
            self.count(index, {row: index.metadata[row] for row in changed if index.visible[row]}, self.sums.add)
            self._waiting, bookmark.rows_counted = self._passing(index, bookmark.rows_counted), len(index.ids)
        rows, self._waiting = self._waiting[:most].tolist(), self._waiting[most:].copy()
        # A row that changed while it waited goes in as it was, since that is what a later step will take out.
        self._update(index, {row: counted_as.get(row, index.metadata[row]) for row in rows}, self.sums.add)
        self.broken = False
        return bookmark.rows_counted == len(index.ids) and not len(self._waiting) and not counted_as

    def count(self, index: Index, documents: dict[int, dict[str, Any]], update: Callable[..., None]) -> None:
        """Give `update` the vectors and labels of those of these rows, with this metadata, that belong in the sums."""
        if documents and self._filter is not None:
            metadata = [*documents.values()]
            columns = Columns(metadata.__getitem__)  # the index's own do not know what a row used to hold
            columns.append(metadata)
            documents = dict(compress(documents.items(), columns.matches(self._filter)))
        self._update(index, documents, update)

    def _passing(self, index: Index, first: int) -> Ints:
        """The visible rows from `first` on that pass the filter."""
        passing = index.visible[first:]
        if len(passing) and self._filter is not None:
            passing = passing & index.columns.matches(self._filter)[first:]
        return first + np.flatnonzero(passing)

    def _update(self, index: Index, documents: dict[int, dict[str, Any]], update: Callable[..., None]) -> None:
        labelled = [(row, label) for row, metadata in documents.items() for label in self._labels(metadata)]
        for first in range(0, len(labelled), _VECTORS_AT_ONCE):
            some, labels = zip(*labelled[first : first + _VECTORS_AT_ONCE], strict=True)
            vectors = index.searcher.vectors(np.array(some))
            # In float64 a vector's features come out alike in any batch, so removing it leaves nothing behind.
            update(vectors.astype(np.float64), labels, vectors.any(axis=1))

    def _labels(self, metadata: dict[str, Any]) -> list[LabelKey]:
        return [_EVERY_DOCUMENT] if self._field is None else labels_at(metadata, self._field)


async def with_tallies[Result](
    collection: Collection,
    request: Sketched,
    subjects: Sequence[tuple[str | None, Filter | None]],
    work: Callable[[Index, list[Tally]], Result],
) -> Result:
    """Call `work` with an up-to-date tally for each (field, filter). It holds a tally's lock while it uses it."""
    config, sketch = collection.config, request.sketch
    held: dict[Hashable, Tally] = {}  # so that work done is not lost if the cache drops it meanwhile

    @refusing_bad_numbers()
    def step(index: Index) -> list[Result]:
        features = features_for(request, 1, (index.model.settings.bits,), True, config)
        tallies, ready = [], True
        for field, filter in subjects:
            if filter is not None:
                index.columns.check(filter)
            key = index.identity, field, filter, features.kernel, features.method, sketch.size, sketch.seed
            tally = held[key] = held.get(key) or recall(key, config) or Tally(features, field, filter, config)
            with tally.lock:
                if tally.broken:
                    tally = held[key] = Tally(features, field, filter, config)
                ready &= tally.step(index, min(1 + _WORK_PER_STEP // work_per_item(request), _VECTORS_AT_ONCE))
            remember(key, tally, config)
            tallies.append(tally)
        return [work(index, tallies)] if ready else []

    while not (results := await collection.replica.serving.read(step, slow=True)):
        pass
    return results[0]


async def compare(collection: Collection, stale: bool, request: CompareRequest) -> Comparison:
    def between(index: Index, tallies: list[Tally]) -> Comparison:
        means = []
        for name, tally in zip("ab", tallies, strict=True):
            with tally.lock:
                if not tally.sums.labels:
                    raise InvalidRequest(f"No document with words passes the filter {name}, so it has no mean.")
                means.append(tally.sums.mean(_EVERY_DOCUMENT))
        return Comparison(*compare_means(*means), described(tallies[0].sums.features), index.version, stale)

    subjects = [(None, parsed_filter(filter, collection.config)) for filter in (request.a, request.b)]
    return await with_tallies(collection, request, subjects, between)
