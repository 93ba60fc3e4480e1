"""From words to the hashes of their stems."""

from threading import Lock

import numpy as np

from sketchcore.arrays import Bytes, Hashes, Ints, appended
from sketchcore.compiled import kernel
from sketchcore.hash_table import HashTable
from sketchcore.text.languages import NO_LANGUAGE, stems
from sketchcore.text.tokens import Tokens, hash_words

_WORDS_PER_CALL = 4096  # the stemmer holds the GIL for a whole call
# Fewer words are stemmed sooner than looked up. Past the most, a new word is seldom met again.
_FEWEST_TO_LOOK_UP, _MOST_REMEMBERED = 64, 1 << 18


class KnownStems:
    """Words that a model lacks and that have been stemmed before. A young model lacks nearly all of them."""

    def __init__(self) -> None:
        self._words, self._stems, self._lock = HashTable(), np.zeros(0, np.uint64), Lock()

    def hashes(self, tokens: Tokens, positions: Ints, language: str) -> Hashes:
        """As `stem_hashes`, for distinct words. A thread that finds another at work here does without."""
        if not (_FEWEST_TO_LOOK_UP <= len(positions) <= _MOST_REMEMBERED and self._lock.acquire(blocking=False)):
            return stem_hashes(tokens, positions, language)
        try:
            words, remembered = tokens.hashes[positions], len(self._words)
            numbers = self._words.find(words)
            new = np.flatnonzero(numbers < 0)
            numbers[new] = np.arange(remembered, remembered + len(new))
            self._stems = appended(self._stems, remembered, stem_hashes(tokens, positions[new], language))
            self._words.intern(words[new[: _MOST_REMEMBERED - remembered]])
            return self._stems[numbers]
        finally:
            self._lock.release()


def stem_hashes(tokens: Tokens, positions: Ints, language: str) -> Hashes:
    hashes = tokens.hashes[positions]
    if language != NO_LANGUAGE:
        alphabetic = _alphabetic(tokens.utf8, tokens.spans, positions)
        for first in range(0, len(alphabetic), _WORDS_PER_CALL):
            some = alphabetic[first : first + _WORDS_PER_CALL]
            hashes[some] = hash_words(stems(tokens.spellings(positions[some]), language))
    return hashes


@kernel
def _alphabetic(utf8: Bytes, spans: Ints, positions: Ints) -> Ints:
    """Which tokens start below U+3000. No stemmer knows a later script, and Chinese is full of new pairs."""
    some, count = np.empty(len(positions), np.int64), 0
    for i in range(len(positions)):
        some[count] = i
        count += utf8[spans[positions[i], 0]] < 0xE3
    return some[:count]
