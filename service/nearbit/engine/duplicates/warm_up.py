"""Compile or load the kernels that a small request about duplicates runs on the event loop."""

import numpy as np

from sketchcore.copies.bands import BandTable, Rows
from sketchcore.copies.fingerprints import fingerprints_of, resembling
from sketchcore.copies.sieve import sift
from sketchcore.text.shingles import Shingles


def warm_up_duplicates() -> None:
    shingles, first = Shingles.of(["text"]), np.zeros(1, np.int64)
    rows = Rows(fingerprints_of(shingles), first, np.ones(1, np.bool_))
    BandTable.empty(1, 1).candidates(rows, rows.fingerprints, rows.scopes, 1)
    resembling(rows.fingerprints, rows.live, rows.fingerprints[0], 1)
    shingles.similarities(first, shingles, first)
    sift(shingles, 1)
