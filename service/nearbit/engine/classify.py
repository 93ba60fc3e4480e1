"""Suggest labels for a text, by a weighted vote of its labelled neighbours."""

from collections import defaultdict

from nearbit.engine.collection import Collection
from nearbit.engine.index import Index
from nearbit.engine.metadata import values_at
from nearbit.engine.search import DECIMALS
from nearbit.engine.selecting import mask_of, parsed_filter, query_of
from nearbit.requests.queries import ClassifyRequest
from nearbit.results import Classification, Label
from sketchcore.arrays import Floats, Ints
from sketchcore.search.votes import VOTERS, vote_weights


async def classify(collection: Collection, stale: bool, request: ClassifyRequest) -> Classification:
    config = collection.config
    filter = parsed_filter(request.filter, config)

    def vote(index: Index) -> list[Label]:
        query = query_of(index, request.text, request.id, config)
        voting, allowed = index.columns.has_values(request.field), mask_of(index, filter, [request.id])
        scores, voters = index.searcher.search(query, VOTERS, voting if allowed is None else voting & allowed)
        if not len(voters):
            return []
        weights = vote_weights(index.searcher, query, voters)
        return _tally(index, request.field, voters, weights) or _tally(index, request.field, voters, scores)

    return Classification(await collection.replica.serving.read(vote, slow=True), stale)


def _tally(index: Index, field: str, voters: Ints, weights: Floats) -> list[Label]:
    """Each label's share of the votes. A voter gives its whole weight to each of its labels."""
    votes: dict[tuple[bool, str | int | float], float] = defaultdict(float)
    for row, weight in zip(voters.tolist(), weights.tolist(), strict=True):
        # To Python, True is 1.
        for key in dict.fromkeys((isinstance(label, bool), label) for label in values_at(index.metadata[row], field)):
            votes[key] += weight
    total = sum(vote for vote in votes.values() if vote > 0)
    ranked = sorted(votes.items(), key=lambda item: -item[1])
    return [Label(label, round(vote / total, DECIMALS)) for (_, label), vote in ranked if vote > 0]
