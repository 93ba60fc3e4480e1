"""How well labelled texts find others with their label. The model sees neither the labels nor the queries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sketchcore.arrays import Ints
from sketchcore.counter_hash import Stream
from sketchcore.model.fit import fit_model
from sketchcore.model.settings import ModelSettings
from sketchcore.search.searcher import Encoded, Searcher
from sketchcore.text.tokens import in_chunks

_DEPTHS = 1, 5, 10, 100
_QUERY_SHARE, _MOST_QUERIES = 0.2, 2000


@dataclass(frozen=True)
class AtDepth:
    """The share of the first `k` places that hold a document with the query's label. An empty place is a miss."""

    k: int
    search: float
    neighbors: float


@dataclass(frozen=True)
class AtRadius:
    """Means over queries. `precision` is over those that are `answered`, whose ball is not empty."""

    radius: int
    precision: float
    recall: float
    answered: float
    hits: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


@dataclass(frozen=True)
class Quality:
    documents: int
    queries: int
    labels: int
    chance: float
    precision_at: list[AtDepth]
    curve: list[AtRadius]
    suggested_radius: int | None  # the one with the best F1


def measure(texts: Sequence[str], labels: Sequence[str], settings: ModelSettings) -> Quality:
    """The split is shuffled, since files are often sorted by label, which would break ties in its favour."""
    numbers: dict[str, int] = {}
    numbered = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    order = Stream(settings.seed).permutation(len(texts))
    asked, stored = np.split(order, [min(_MOST_QUERIES, max(1, round(_QUERY_SHARE * len(texts))))])
    stored_texts, queries = [texts[row] for row in stored], [texts[row] for row in asked]
    searcher = Searcher(fit_model(stored_texts, settings))
    for chunk in in_chunks(stored_texts):
        searcher.add(Encoded.of(searcher.model, chunk))

    wanted, held = numbered[asked], numbered[stored]
    curve = _curve(searcher, queries, wanted, held)
    return Quality(
        documents=len(stored),
        queries=len(asked),
        labels=len(numbers),
        chance=float(np.bincount(held, minlength=len(numbers))[wanted].mean() / len(stored)),
        precision_at=[_at_depth(searcher, queries, wanted, held, k) for k in _DEPTHS if k <= len(stored)],
        curve=curve,
        suggested_radius=max(curve, key=lambda point: point.f1).radius if curve else None,
    )


def _at_depth(searcher: Searcher, queries: Sequence[str], wanted: Ints, held: Ints, k: int) -> AtDepth:
    by_score = by_code = 0
    for text, label in zip(queries, wanted, strict=True):
        query = searcher.text_query(text)
        if not query.is_void:
            nearest = searcher.hamming.search(query.code[None], k)[1][0]
            by_code += int((held[nearest[nearest >= 0]] == label).sum())
            by_score += int((held[searcher.search(query, k)[1]] == label).sum())
    return AtDepth(k, by_score / (k * len(queries)), by_code / (k * len(queries)))


def _curve(searcher: Searcher, queries: Sequence[str], wanted: Ints, held: Ints) -> list[AtRadius]:
    """Each radius at which some ball holds a document."""
    radii, rows = searcher.model.settings.bits + 1, np.flatnonzero(searcher.live)
    found, right = np.zeros((2, len(queries), radii))
    for position, text in enumerate(queries):
        query = searcher.text_query(text)
        if not query.is_void:
            distances = searcher.hamming.distances(query.code, rows)
            found[position] = np.bincount(distances, minlength=radii).cumsum()
            right[position] = np.bincount(distances[held[rows] == wanted[position]], minlength=radii).cumsum()
    relevant = np.bincount(held, minlength=wanted.max() + 1)[wanted]
    answered = np.count_nonzero(found, axis=0)
    precision = (right / np.maximum(found, 1)).sum(axis=0) / np.maximum(answered, 1)
    recall = (right / np.maximum(relevant, 1)[:, None]).sum(axis=0) / np.maximum(np.count_nonzero(relevant), 1)
    columns = np.stack([precision, recall, answered / len(queries), found.mean(axis=0)], axis=1)
    return [AtRadius(radius, *values) for radius, values in enumerate(columns.tolist()) if answered[radius]]
