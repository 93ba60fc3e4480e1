"""What a search looks for: one text or document, or a blend of several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Floats, Ints
from sketchcore.model.model import Model
from sketchcore.model.projection import make_unit
from sketchcore.search.rescoring import Directions

# What is unwanted counts for less than what is wanted, or a query would flee its own topic (as in Rocchio's method).
_UNLIKE_SHARE = 0.5


class Query(NamedTuple):
    """Its terms are numbered as in one `Searcher`, and are only those that a live document holds."""

    terms: Ints
    weights: Floats
    length: float  # distinct terms, held or not; 0 for a bare vector
    code: Bytes
    direction: Directions

    @classmethod
    def of_vector(cls, model: Model, vector: Floats) -> Query:
        """For a reflected vector of any length."""
        unit = make_unit((vector[None] / (np.abs(vector).max() or 1)).astype(np.float32))
        return cls(np.zeros(0, np.int32), np.zeros(0, np.float32), 0.0, model.code_of(unit[0]), Directions.of(unit))

    @property
    def is_void(self) -> bool:
        """True of a text with no word in the collection, and of a zero vector."""
        return not len(self.terms) if self.length else not self.direction.scales[0]


def blend(model: Model, like: Sequence[Query], unlike: Sequence[Query]) -> Query:
    """The mean of `like`, less half the mean of `unlike`, at unit length."""
    like = [query for query in like if not query.is_void] or like[:1]
    unlike = [query for query in unlike if not query.is_void]
    if like[0].is_void or (len(like) == 1 and not unlike):
        return like[0]
    shares = [(query, 1 / len(like)) for query in like] + [(query, -_UNLIKE_SHARE / len(unlike)) for query in unlike]
    blended = Query.of_vector(model, np.sum([share * query.direction.vectors()[0] for query, share in shares], axis=0))
    lengths = [query.length for query in like if query.length]
    if not lengths:
        return blended
    # In the order of first appearance, since each process has its own numbers for new terms.
    terms = np.concatenate([query.terms for query, _ in shares])
    _, first, places = np.unique(terms, return_index=True, return_inverse=True)
    order = np.argsort(first)
    weights = np.bincount(places, np.concatenate([share * query.weights for query, share in shares]))[order]
    unit = weights / (np.sqrt(np.square(weights).sum()) or 1)
    return blended._replace(
        terms=terms[first[order]], weights=unit.astype(np.float32), length=sum(lengths) / len(lengths)
    )
