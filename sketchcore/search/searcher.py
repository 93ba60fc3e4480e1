"""Similarity search over documents that come and go, all under one model."""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bools, Bytes, Floats, Hashes, Ints, appended, borrowed_zeros
from sketchcore.compiled import kernel
from sketchcore.hash_table import HashTable, number_of
from sketchcore.model.model import Model
from sketchcore.search.hamming import HammingIndex
from sketchcore.search.postings import Postings
from sketchcore.search.query import Query
from sketchcore.search.ranking import best_keys, ranked, split_keys
from sketchcore.search.rescoring import Directions, likenesses, rank_keys, rough_keys
from sketchcore.text.bags import Bags
from sketchcore.text.stemming import KnownStems

# Codes find the topic and postings the rare word. In a larger collection more documents crowd in between the query and
# its best hits, so both sources are searched in proportion to the square root of its size (benchmarks/quality.py).
_SHORTLIST_PER_ROOT, _LEAST_ROOT = 0.4, 150
# For each candidate by term: the postings read, and the rows whose codes are consulted.
_POSTINGS_PER_ROW, _GUESSES_PER_ROW = 170, 10


class Encoded(NamedTuple):
    """All that a model makes of some texts."""

    weights: Bags
    codes: Bytes
    directions: Directions

    @classmethod
    def of(cls, model: Model, texts: Sequence[str], known_stems: KnownStems | None = None) -> Encoded:
        weights = model.weigh(texts, known_stems)
        projected = model.project(weights)
        return cls(weights, model.binarise(projected), Directions.of(model.reflect(projected)))

    def take(self, texts: Ints) -> Encoded:
        return Encoded(self.weights.take(texts), self.codes[texts], self.directions.take(texts))


class Searcher:
    """Rows are numbered in the order of adding. Reads may run in many threads, but not during a write.

    Results depend only on the live documents and their order, never on what was added and removed before.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.hamming = HammingIndex(model.settings.bits)
        self.rows = 0
        self._live: Bools = np.zeros(0, np.bool_)
        self._postings = Postings()
        self._postings.reserve(len(model.vocabulary))
        self._new_terms = HashTable()  # numbered after the vocabulary's
        self._offsets: Ints = np.zeros(1, np.int64)
        self._terms: Ints = np.zeros(0, np.int32)
        self._weights: Floats = np.zeros(0, np.float32)
        self._directions = Directions.of(np.zeros((0, model.settings.bits), np.float32))

    @property
    def live(self) -> Bools:
        """The rows that can be found: not removed, and with at least one word."""
        return self._live[: self.rows]

    @property
    def frequencies(self) -> Ints:
        return self._postings.frequencies

    @property
    def weights(self) -> Bags:
        return Bags(self._offsets[: self.rows + 1], self._terms, self._weights, self._new_terms.keys)

    def add(self, encoded: Encoded) -> None:
        (offsets, terms, weights, new_terms), known = encoded.weights, len(self.model.vocabulary)
        first, filled = self.rows, int(self._offsets[self.rows])
        if len(new_terms):
            terms, used = _with_used_terms_only(terms, known, new_terms)
            _renumber(terms, known, self._new_terms.intern(used))
            self._postings.reserve(known + len(self._new_terms))
        self._postings.add(first, offsets, terms, weights)
        self._offsets = appended(self._offsets, first + 1, offsets[1:] + filled)
        self._terms, self._weights = appended(self._terms, filled, terms), appended(self._weights, filled, weights)
        self._directions = Directions(
            appended(self._directions.rows, first, encoded.directions.rows),
            appended(self._directions.scales, first, encoded.directions.scales),
        )
        has_words = offsets[1:] > offsets[:-1]
        self._live = appended(self._live, first, has_words)
        self.rows += len(has_words)
        self.hamming.add(encoded.codes)
        if not has_words.all():
            self.hamming.remove(first + np.flatnonzero(~has_words))

    def remove(self, rows: Ints) -> None:
        """`rows` are distinct."""
        rows = rows[self._live[rows]]
        self._live[rows] = False
        self._postings.forget(self.weights.take(rows).terms)
        self.hamming.remove(rows)

    def encoded(self, rows: Ints) -> Encoded:
        """What `add` was given for these rows, removed or not."""
        return Encoded(self.weights.take(rows), self.hamming.codes(rows), self._directions.take(rows))

    def vectors(self, rows: Ints) -> Floats:
        """Reflected vectors at full precision, as `Model.vectors` gives them for the rows' texts, removed or not."""
        return self.model.reflect(self.model.project(self.weights.take(rows)))

    def term_hashes(self, terms: Ints) -> Hashes:
        return self.model.vocabulary.hashes_of(terms, self._new_terms.keys)

    def text_query(self, text: str) -> Query:
        (_, terms, weights, new_terms), codes, direction = Encoded.of(self.model, [text])
        own, known = self._new_terms, len(self.model.vocabulary)
        held = _keep_held(terms, weights, known, new_terms, own.slots, own.keys, self.frequencies)
        return Query(terms[:held], weights[:held], float(len(terms)), codes[0], direction)

    def row_query(self, row: int) -> Query:
        first, last = self._offsets[row : row + 2].tolist()
        direction = Directions(self._directions.rows[row : row + 1], self._directions.scales[row : row + 1])
        code = self.hamming.codes([row])[0]
        return Query(self._terms[first:last], self._weights[first:last], float(last - first), code, direction)

    def likenesses(self, query: Query, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """For each row: its cosine with the query by term weights and by reflected vectors, and how much it covers."""
        documents = self._offsets, self._terms, self._weights, *self._directions
        direction = query.direction.rows[0], float(query.direction.scales[0])
        return likenesses(
            rows, *documents, query.terms, query.weights, *direction, borrowed_zeros(len(self.frequencies))
        )

    def search(
        self, query: Query, k: int, mask: Bools | None = None, *, exact: bool = False, depth: int = 0
    ) -> tuple[Floats, Ints]:
        """The scores and rows of the best `k` among those that `mask` allows.

        Candidates are chosen for `max(k, depth)` hits, so calls with one `depth` rank one pool.
        """
        rows = np.zeros(0, np.int64) if query.is_void else self._candidates(query, max(k, depth), mask, exact)
        return ranked(rank_keys(rows, *self.likenesses(query, rows), self._offsets, query.length), k)

    def rows_with_terms(self, query: Query, count: int, eligible: Bools) -> Ints:
        """In no order: the live, eligible rows that promise most, by the query's telling terms and by their codes."""
        overlaps = self._postings.overlaps(query.terms, query.weights, eligible, _POSTINGS_PER_ROW * count)
        if len(overlaps) > count:
            overlaps = best_keys(overlaps, _GUESSES_PER_ROW * count)
            overlaps = best_keys(rough_keys(overlaps, self.hamming.words, query.code, query.length), count)
        return split_keys(overlaps)[1]

    def _candidates(self, query: Query, k: int, mask: Bools | None, exact: bool) -> Ints:
        eligible = self.live if mask is None else self.live & mask
        count = len(self.hamming) if mask is None else np.count_nonzero(eligible)
        shortlist = int(_SHORTLIST_PER_ROOT * max(isqrt(len(self.hamming)), _LEAST_ROOT)) + 2 * k
        # A bare vector has no postings, and codes alone would miss too much.
        if exact or not query.length or count <= 4 * shortlist:
            return np.flatnonzero(eligible)
        by_code = self.hamming.search(query.code[None], shortlist, mask)[1][0]
        return _union(by_code, self.rows_with_terms(query, shortlist, eligible), borrowed_zeros(self.rows))


@kernel
def _with_used_terms_only(terms: Ints, known: int, new_terms: Hashes) -> tuple[Ints, Hashes]:
    """Bags that were taken from others still list those others' new terms."""
    numbers, used, count = np.full(len(new_terms), -1, np.int32), np.empty(len(new_terms), np.uint64), 0
    for term in terms:
        if term >= known and numbers[term - known] < 0:
            numbers[term - known], used[count] = count, new_terms[term - known]
            count += 1
    terms = terms.copy()
    _renumber(terms, known, numbers)
    return terms, used[:count]


@kernel
def _renumber(terms: Ints, known: int, numbers: Ints) -> None:
    for i in range(len(terms)):
        if terms[i] >= known:
            terms[i] = known + numbers[terms[i] - known]


@kernel
def _keep_held(
    terms: Ints, weights: Floats, known: int, new_terms: Hashes, slots: Ints, own: Hashes, frequencies: Ints
) -> int:
    """Move the terms that a live document holds to the front, by their numbers here, and count them."""
    held = 0
    for i in range(len(terms)):
        term = int(terms[i])
        if term >= known:
            term = known + number_of(slots, own, new_terms[term - known])
            if term < known:
                continue
        terms[held], weights[held] = term, weights[i]
        held += frequencies[term] > 0
    return held


@kernel
def _union(some: Ints, others: Ints, zeros: Floats) -> Ints:
    rows, count = np.empty(len(some) + len(others), np.int64), len(some)
    for i in range(len(some)):
        rows[i], zeros[some[i]] = some[i], 1
    for row in others:
        rows[count] = row
        count += zeros[row] == 0
    for row in some:
        zeros[row] = 0
    return rows[:count]
