"""Suggest labels for a text: by a weighted vote of its labelled neighbours, or by its mean kernel with each label."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest

import numpy as np

from nearbit.config import Config
from nearbit.engine.collection import Collection
from nearbit.engine.index import Index
from nearbit.engine.kernels.maps import described
from nearbit.engine.kernels.sums import Tally, with_tallies
from nearbit.engine.metadata import Filter
from nearbit.engine.search import DECIMALS
from nearbit.engine.selecting import LabelKey, labels_at, mask_of, parsed_filter, query_of, vector_of
from nearbit.requests.queries import ClassifyRequest
from nearbit.results import Classification, Label
from sketchcore.arrays import Bools
from sketchcore.search.confidence import count_votes
from sketchcore.search.votes import VOTERS, Voters, weigh_voters

_MOST_LABELS = 100  # each is compared with every other, and a list can give one voter thousands


async def classify(collection: Collection, stale: bool, request: ClassifyRequest) -> Classification:
    config = collection.config
    filter = parsed_filter(request.filter, config)
    if request.method == "kernel":
        subjects = [(request.field, filter)]
        result = await with_tallies(
            collection, request, subjects, lambda index, tallies: _by_kernel(index, tallies[0], request, config)
        )
    else:
        result = await collection.replica.serving.read(
            lambda index: _by_vote(index, request, filter, config), slow=True
        )
    if request.min_score:
        result.labels = [label for label in result.labels if label.score >= request.min_score]
    result.stale = stale
    return result


def _by_vote(index: Index, request: ClassifyRequest, filter: Filter | None, config: Config) -> Classification:
    query = query_of(index, request.content, request.id, config)
    eligible = index.columns.has_values(request.field)
    if (allowed := mask_of(index, filter, [request.id])) is not None:
        eligible &= allowed
    rows = index.searcher.search(query, VOTERS, eligible)[1]
    if not len(rows):
        return Classification([])
    voters = weigh_voters(index.searcher, query, rows)
    labels, holds = _candidates([labels_at(index.metadata[row], request.field) for row in rows.tolist()], voters)
    examples = index.columns.count_rows(request.field, [label for _, label in labels], eligible)
    count = count_votes(voters, holds, examples.clip(1))
    if count is None:
        return Classification([])
    found = zip(count.labels.tolist(), count.confidences().tolist(), count.shares().tolist(), strict=True)
    return Classification(
        _best_first(Label(labels[at][1], round(score, DECIMALS), round(share, DECIMALS)) for at, score, share in found)
    )


def _candidates(held: list[list[LabelKey]], voters: Voters) -> tuple[list[LabelKey], Bools]:
    """The labels with the most weight behind them, and which voter holds which. A voter gives each its whole weight."""
    weights: dict[LabelKey, float] = defaultdict(float)
    for labels, weight in zip(held, voters.weights.tolist(), strict=True):
        for label in labels:
            weights[label] += weight
    places = {label: place for place, label in enumerate(nlargest(_MOST_LABELS, weights, key=weights.__getitem__))}
    holds = np.zeros((len(held), len(places)), np.bool_)
    for voter, labels in enumerate(held):
        for label in labels:
            if label in places:
                holds[voter, places[label]] = True
    return [*places], holds


def _by_kernel(index: Index, tally: Tally, request: ClassifyRequest, config: Config) -> Classification:
    sums, sketch = tally.sums, described(tally.sums.features)
    if query_of(index, request.content, request.id, config).is_void:
        return Classification([], sketch)
    vector = vector_of(index, request.content, request.id)
    itself = {} if request.id is None else {(row := index.row(request.id)): index.metadata[row]}
    with tally.lock:
        tally.count(index, itself, sums.remove)
        try:
            scores = dict(zip(sums.labels, sums.scores(vector[None])[0].tolist(), strict=True))
        finally:
            tally.count(index, itself, sums.add)
    labels = (Label(label, round(score, DECIMALS)) for (_, label), score in scores.items())
    return Classification(_best_first(labels), sketch)


def _best_first(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (-label.score, -(label.share or 0), repr(label.label)))
