"""How much each of a query's neighbours counts when they vote on its label."""

import numpy as np

from sketchcore.arrays import Floats, Ints
from sketchcore.search.query import Query
from sketchcore.search.searcher import Searcher

VOTERS = 100
_LEXICAL_SHARE, _RIDGE = 0.7, 0.5


def vote_weights(searcher: Searcher, query: Query, voters: Ints) -> Floats:
    """Kernel ridge regression of the query on its neighbours, so that ten near-copies do not count ten times."""

    def similarities(to: Query) -> Floats:
        lexical, topical, _ = np.clip(searcher.likenesses(to, voters), 0, 1, dtype=np.float64)
        blended: Floats = _LEXICAL_SHARE * lexical + (1 - _LEXICAL_SHARE) * topical**3
        return blended

    among = np.array([similarities(searcher.row_query(voter)) for voter in voters.tolist()])
    return np.linalg.solve(among + _RIDGE * np.eye(len(voters)), similarities(query))
