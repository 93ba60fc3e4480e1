"""From weighted voters and their labels to each label's vote, and the chance that the label is right.

    vote       = the weights of the label's voters / its examples in the collection ^ 0.5
    lead       = vote ^ sharpness / (the same, plus that of each rival's vote)
    confidence = lead x the chance that the query is like the examples at all

`sharpness` is log-linear, and that chance logistic, in the features that `count_votes` gives. A share of the vote
alone would not do: an unrelated text has neighbours too, and they may all agree.
"""

import math
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bools, Floats, Ints
from sketchcore.search.votes import Voters

# A label with many examples fills the neighbourhood by numbers alone. At 1, rare labels would win far too often.
_RARITY_POWER = 0.5
# Past these sizes the coefficients would be extrapolated, and a large collection would doubt its own documents.
_MOST_EXAMPLES, _MOST_TERMS = 500, 100
# One coefficient for each feature, in order. `python -m benchmarks.confidence` fits them.
SHARPNESS = (1.45, 0.53, -0.08)
RELATEDNESS = (2.48, 5.35, 1.24, -0.42, 1.41, -4.48)


class Count(NamedTuple):
    """The outcome of a vote. The arrays have an entry for each label that got any of it."""

    labels: Ints
    votes: Floats
    rivals: Floats  # [a, b] is b's vote among the voters that lack a, so labels that go together do not compete
    sharpness_features: tuple[float, ...]
    relatedness_features: tuple[float, ...]

    def shares(self) -> Floats:
        shares: Floats = self.votes / self.votes.sum()
        return shares

    def confidences(self) -> Floats:
        sharpness = math.exp(math.sumprod(SHARPNESS, self.sharpness_features))
        related = 1 / (1 + math.exp(-math.sumprod(RELATEDNESS, self.relatedness_features)))
        confidences: Floats = related / (1 + ((self.rivals / self.votes[:, None]) ** sharpness).sum(axis=1))
        return confidences


def count_votes(voters: Voters, holds: Bools, examples: Ints) -> Count | None:
    """`holds[voter, label]` says who has which label, and `examples[label]` how many documents that could vote do.

    None means that no voter resembles the query.
    """
    # `einsum` throughout, since BLAS would share these small products among threads and wait for them.
    given = holds * voters.weights[:, None]
    plain = given.sum(axis=0)
    labels = np.flatnonzero(plain > 0)
    if not len(labels):
        return None
    plain, examples = plain[labels], examples[labels]
    factors = examples**-_RARITY_POWER
    factors *= plain.sum() / (plain * factors).sum()  # the total stays, as it shows how close the voters are
    votes = plain * factors
    rivals = np.einsum("va,vb->ab", 1.0 - holds[:, labels], given[:, labels]).clip(0) * factors
    winner = votes.argmax()
    sharpness = (1.0, math.log(_agreement(holds, voters.nearest) + 0.05), math.log(voters.length))
    # The first two say how much support the query found. The rest say how much a related text would find: more
    # where its label has many examples, where texts are short, and where their words recur.
    relatedness = (
        1.0,
        math.sqrt(min(votes[winner], 1)),
        math.log(voters.explained + 0.003),
        math.log(min(examples[winner], _MOST_EXAMPLES)),
        math.log(min(voters.query_length, voters.length, _MOST_TERMS)),
        voters.familiarity,
    )
    return Count(labels, votes, rivals, sharpness, relatedness)


def _agreement(holds: Bools, nearest: Ints) -> float:
    """How far beyond chance a voter's labels are its nearest fellow's (Cohen's kappa). Random labels give about 0.

    Where there is little to go by, with few voters or a single label, it tends to a half.
    """
    unit = holds / np.sqrt(holds.sum(axis=1, keepdims=True).clip(1))
    observed, chance = (unit * unit[nearest]).sum(), np.square(unit.sum(axis=0)).sum() / len(unit)
    return float(np.clip((observed - chance + 4) / (len(unit) - chance + 8), 0, 1))
