"""`distinct`: the best hits that copy neither the query nor a better hit."""

import numpy as np

from nearbit.engine.concurrency import run
from nearbit.engine.loading import is_bulky
from sketchcore.copies.sieve import KEPT, sift
from sketchcore.text.shingles import Shingles


async def distinct_places(asked: list[str], ranked: list[str], threshold: float) -> list[int]:
    """The places of the texts to keep, among those that are `ranked` best first."""
    texts = asked + ranked

    def kept() -> list[int]:
        is_query = np.arange(len(texts)) < len(asked)
        originals = sift(Shingles.of(texts), threshold, protected=is_query).originals
        places: list[int] = np.flatnonzero(originals[len(asked) :] == KEPT).tolist()
        return places

    return await run(kept, slow=is_bulky(len(texts), sum(map(len, texts))))
