"""Suggest labels for a text: by a weighted vote of its labelled neighbours, or by its mean kernel with each label."""

from collections import defaultdict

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
from sketchcore.arrays import Floats, Ints
from sketchcore.search.votes import VOTERS, vote_weights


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
    result.stale = stale
    return result


def _by_vote(index: Index, request: ClassifyRequest, filter: Filter | None, config: Config) -> Classification:
    query = query_of(index, request.content, request.id, config)
    voting, allowed = index.columns.has_values(request.field), mask_of(index, filter, [request.id])
    scores, voters = index.searcher.search(query, VOTERS, voting if allowed is None else voting & allowed)
    if not len(voters):
        return Classification([])
    weights = vote_weights(index.searcher, query, voters)
    return Classification(
        _shares(index, request.field, voters, weights) or _shares(index, request.field, voters, scores)
    )


def _shares(index: Index, field: str, voters: Ints, weights: Floats) -> list[Label]:
    """A voter gives its whole weight to each of its labels."""
    votes: dict[LabelKey, float] = defaultdict(float)
    for row, weight in zip(voters.tolist(), weights.tolist(), strict=True):
        for label in labels_at(index.metadata[row], field):
            votes[label] += weight
    total = sum(vote for vote in votes.values() if vote > 0)
    return _best_first({label: vote / total for label, vote in votes.items() if vote > 0})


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
    return Classification(_best_first(scores), sketch)


def _best_first(scores: dict[LabelKey, float]) -> list[Label]:
    labels = [Label(label, round(score, DECIMALS)) for (_, label), score in scores.items()]
    return sorted(labels, key=lambda label: (-label.score, repr(label.label)))
