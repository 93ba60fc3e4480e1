"""The paper's reading of a text, in which every word counts alike. Models of stored format 1 read this way too.

A token is a run of letters, digits, underscores and combining marks. In a script without spaces it is each character
(with its marks) and each pair of neighbours. A text without a letter or digit has no tokens.
"""

from collections.abc import Sequence, Sized
from itertools import accumulate

import numpy as np

from sketchcore.arrays import Bytes, Hashes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.hash_table import HashTable
from sketchcore.text.characters import LETTER, MARK, UNSPACED, character_roles, code_point_at, normalised
from sketchcore.text.languages import NO_LANGUAGE, WORDS_PER_CALL, stems
from sketchcore.text.tokens import FULL_SHARE, Tokens

_PRIME = np.uint64(0x9E3779B97F4A7C55)
_UNDERSCORE, _SPACE = b"_ "
# An ASCII byte's lower case, or 0 if it separates words. Folding here spares plain texts a pass in Python.
_FOLDED = np.array([ord(c.lower()) * (c.isalnum() or c == "_") for c in map(chr, range(128))], np.uint8)


class PlainReader:
    """It has one stemmer for all words, and takes the common words of one language.

    >>> tokens = PlainReader("none", "english").tokenise(["The printer_2 JAMS!", "打印机"])
    >>> [word.decode() for word in tokens.spellings(np.arange(8))]
    ['the', 'printer_2', 'jams', '打', '印', '打印', '机', '印机']
    """

    def __init__(self, stemmer: str, language: str) -> None:
        self.languages: tuple[str, ...] = (language,)
        self._stemmer = stemmer

    def tokenise(self, texts: Sequence[str]) -> Tokens:
        parts: Sequence[Sized] = texts
        if all(map(str.isascii, texts)):
            joined = "".join(texts).encode()
        else:
            parts = [text.encode() if text.isascii() else normalised(text).encode(errors="replace") for text in texts]
            joined = b"".join(parts)
        utf8 = np.frombuffer(joined, np.uint8)
        bounds = np.fromiter(accumulate(map(len, parts), initial=0), np.int64, len(parts) + 1)
        return Tokens(*_scan(utf8, bounds, character_roles()), utf8)

    def stem(self, tokens: Tokens, positions: Ints, terms: HashTable | None = None, language: str = "") -> Hashes:
        hashes = tokens.hashes[positions]
        if self._stemmer != NO_LANGUAGE:
            # No stemmer knows a script from U+3000 on, and Chinese is full of new pairs.
            alphabetic = np.flatnonzero(tokens.utf8[tokens.spans[positions, 0]] < 0xE3)
            for first in range(0, len(alphabetic), WORDS_PER_CALL):
                some = alphabetic[first : first + WORDS_PER_CALL]
                spaced = b" ".join(stems(tokens.spellings(positions[some]), self._stemmer))
                hashes[some] = _hash_spaced(np.frombuffer(spaced, np.uint8), len(some))
        return hashes


@inlined
def _extend_hash(state: np.uint64, utf8: Bytes, start: np.uint64, end: np.uint64) -> np.uint64:
    for at in range(start, end):
        state = (state ^ np.uint64(utf8[at])) * _PRIME
    return state


@inlined
def _character_at(utf8: Bytes, at: np.uint64, roles: Bytes) -> tuple[np.uint8, np.uint64]:
    """The role of the character of two or more bytes that starts at `at`, and where it ends."""
    point, after = code_point_at(utf8, at)
    return roles[point], after


@kernel
def _scan(utf8: Bytes, bounds: Ints, roles: Bytes) -> tuple[Ints, Hashes, Ints, Bytes, Bytes]:
    # Positions are unsigned so that numba emits no check for a negative index.
    zero, one = np.uint64(0), np.uint64(1)
    offsets = np.zeros(len(bounds), np.int64)
    room = len(utf8) * 2 // 3 + len(bounds)
    hashes, spans = np.empty(room, np.uint64), np.empty((room, 2), np.uint32)
    count = zero
    for text in range(len(bounds) - 1):
        at, end = np.uint64(bounds[text]), np.uint64(bounds[text + 1])
        word, start = zero, at  # a hash of zero means "between words"
        while at < end:
            hashes[count], spans[count, 0], spans[count, 1] = word, start, at
            if utf8[at] < 0x80:
                # Masks, not branches: where a word ends cannot be predicted.
                folded = np.uint64(_FOLDED[utf8[at]])
                within = zero - np.uint64(folded != zero)
                count += np.uint64(word != zero) & ~within
                word = (word ^ folded) * _PRIME & within
                at += one
                start = start & within | at & ~within
                continue
            role, after = _character_at(utf8, at, roles)
            if role == LETTER or (role == MARK and word != zero):
                word, at = _extend_hash(word, utf8, at, after), after
                continue
            count += np.uint64(word != zero)
            if role == UNSPACED:
                after, count = _scan_unspaced(utf8, at, end, roles, hashes, spans, count)
            word, start, at = zero, after, after
        hashes[count], spans[count, 0], spans[count, 1] = word, start, at
        count += np.uint64(word != zero)
        if _only_underscores(utf8, spans, offsets[text], np.int64(count)):
            count = np.uint64(offsets[text])
        offsets[text + 1] = count
    return offsets, hashes[:count], spans[:count], np.full(count, FULL_SHARE, np.uint8), np.zeros(count, np.uint8)


@inlined
def _scan_unspaced(
    utf8: Bytes, at: np.uint64, end: np.uint64, roles: Bytes, hashes: Hashes, spans: Ints, count: np.uint64
) -> tuple[np.uint64, np.uint64]:
    """Emit the characters and pairs of one run. Returns where the run ends, and the new count of tokens."""
    zero, one = np.uint64(0), np.uint64(1)
    previous, previous_start = zero, at
    while at < end and utf8[at] >= 0x80:
        role, after = _character_at(utf8, at, roles)
        if role != UNSPACED:
            break
        while after < end and utf8[after] >= 0x80:
            role, further = _character_at(utf8, after, roles)
            if role != MARK:
                break
            after = further
        single = _extend_hash(zero, utf8, at, after)
        hashes[count], spans[count, 0], spans[count, 1] = single, at, after
        count += one
        if previous != zero:
            hashes[count] = _extend_hash(previous, utf8, at, after)
            spans[count, 0], spans[count, 1] = previous_start, after
            count += one
        previous, previous_start, at = single, at, after
    return at, count


@inlined
def _only_underscores(utf8: Bytes, spans: Ints, first: int, last: np.int64) -> bool:
    for token in range(first, last):
        for at in range(spans[token, 0], spans[token, 1]):
            if utf8[at] != _UNDERSCORE:
                return False
    return True


@kernel
def _hash_spaced(utf8: Bytes, count: int) -> Hashes:
    hashes, start = np.empty(count, np.uint64), 0
    for word in range(count):
        end = start
        while end < len(utf8) and utf8[end] != _SPACE:
            end += 1
        hashes[word], start = _extend_hash(np.uint64(0), utf8, np.uint64(start), np.uint64(end)), end + 1
    return hashes
