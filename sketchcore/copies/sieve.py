"""Go through texts in order, and keep each one unless it copies one that was kept."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bools, Floats, Hashes, Ints
from sketchcore.compiled import kernel
from sketchcore.copies.bands import BandTable, Rows, bands_for, file_row, find_candidates
from sketchcore.copies.fingerprints import fingerprints_of, least_agreement
from sketchcore.text.shingles import Shingles, jaccard

KEPT = -1


class Copies(NamedTuple):
    """For each text, the position of the kept text that it copies and their similarity, or -1 and 0 if it is kept."""

    originals: Ints
    similarities: Floats


def find_copies(texts: Iterable[str], threshold: float = 0.8, scopes: Iterable[Hashable] | None = None) -> Copies:
    """Point each text to the earliest kept text with which it shares at least `threshold` of their shingles.

    The similarity is |A ∩ B| / |A ∪ B| over runs of three tokens, computed exactly; `threshold` is from 0.5 to 1. A
    text of under 20 words copies only its equal, up to case and spacing. With `scopes`, one value for each text, copies
    must also have equal values. Memory is about 8 bytes a word and 700 a text.

    >>> find_copies(["yes", "no", "Yes."]).originals.tolist()
    [-1, -1, 0]
    >>> find_copies(["yes", "yes", "yes"], scopes=["en", "de", "de"]).originals.tolist()
    [-1, -1, 1]
    """
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, not one string.")
    numbers: dict[Hashable, int] = {}
    numbered = None if scopes is None else np.array([numbers.setdefault(s, len(numbers)) for s in scopes], np.int64)
    return sift(Shingles.of(texts), threshold, numbered)


def sift(shingles: Shingles, threshold: float, scopes: Ints | None = None, protected: Bools | None = None) -> Copies:
    """`find_copies` with numbered scopes. The `protected` texts are kept, and count as coming before the others."""
    count, least = len(shingles.offsets) - 1, least_agreement(threshold)
    scopes = np.zeros(count, np.int64) if scopes is None else scopes
    if len(scopes) != count:
        raise ValueError(f"There are {count} texts and {len(scopes)} scopes. Give one scope for each text.")
    protected = np.zeros(count, np.bool_) if protected is None else protected
    rows = Rows(fingerprints_of(shingles), scopes, np.ones(count, np.bool_))
    table = BandTable.empty(bands_for(threshold), count)
    table.add(rows, np.flatnonzero(protected))
    return Copies(*_sift(table, rows, *shingles, float(threshold), least, np.flatnonzero(~protected)))


@kernel
def _sift(
    table: BandTable, rows: Rows, offsets: Ints, hashes: Hashes, threshold: float, least: int, texts: Ints
) -> tuple[Ints, Floats]:
    originals, similarities = np.full(len(rows.live), KEPT, np.int64), np.zeros(len(rows.live))
    for text in texts:
        ours = hashes[offsets[text] : offsets[text + 1]]
        for kept in find_candidates(table, rows, rows.fingerprints[text], rows.scopes[text], least):
            similarity = jaccard(ours, hashes[offsets[kept] : offsets[kept + 1]])
            if similarity >= threshold:
                originals[text], similarities[text] = kept, similarity
                break
        if originals[text] == KEPT:
            file_row(table, rows, text)
    return originals, similarities
