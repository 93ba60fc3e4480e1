"""The words of a document, its lines, and a hash for each word, found 64 bytes at a time.

`folding.py` has already turned every character outside ASCII into a letter or a space, so bytes are enough here.
"""

from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Hashes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.intrinsics import bytes_below, eight_bytes, lowest_bit, popcount
from sketchcore.text.titles import TITLE_END

BLOCK = 64
_LINE_END, _UNDERSCORE = 1, 2  # as they stand among `letters`
_NEWLINE, _TITLE_END = ord("\n"), ord(TITLE_END)
_PRIME = np.uint64(0x9E3779B97F4A7C55)
_FIRST_BYTES = np.array([(1 << 8 * min(count, 8)) - 1 for count in range(17)], np.uint64)


class Words(NamedTuple):
    """The words of some texts. Those of text `i` are `offsets[i]:offsets[i + 1]`, and each spans some of `utf8`."""

    offsets: Ints
    hashes: Hashes
    spans: Ints
    line_starts: Ints  # the first word of each line that has any, and then the number of words
    utf8: Bytes
    letters: Bytes  # `utf8` in lower case, with small numbers for all that is no letter or digit, and padded
    # For each block of bytes: a bit where a word starts, and the number of words before it.
    starts: Hashes
    earlier: Ints


@kernel
def find_words(utf8: Bytes, bounds: Ints) -> Words:
    """Text `i` is the bytes `bounds[i]:bounds[i + 1]`, and ends in a line break. One more comes before the first."""
    letters, blocks, one = _letters(utf8), len(utf8) // BLOCK + 1, np.uint64(1)
    starts, earlier = np.empty(blocks, np.uint64), np.empty(blocks, np.int64)
    edges, count, carry = np.empty(len(utf8) + 8, np.uint32), np.uint64(0), np.uint64(0)
    line_starts, lines = np.empty(len(utf8) // 2 + 2, np.int64), 0
    line_starts[0] = 0
    for block in range(blocks):
        base = np.uint64(block * BLOCK)
        inside = ~bytes_below(letters, base, _UNDERSCORE)
        changes, carry = inside ^ (inside << one | carry), inside >> np.uint64(BLOCK - 1)
        starts[block], earlier[block] = changes & inside, (count + one) >> one
        filled, count = count, count + np.uint64(popcount(changes))
        while changes:
            # Eight at a time, though some be spare, since the processor cannot predict where the loop ends.
            for _ in range(8):
                edges[filled] = base + np.uint64(lowest_bit(changes))
                changes, filled = changes & (changes - one), filled + one
        line_ends = ~inside & ~bytes_below(letters, base, _LINE_END)
        while line_ends:
            line_starts[lines + 1] = _words_before(starts, earlier, base + np.uint64(lowest_bit(line_ends)))
            lines += line_starts[lines + 1] > line_starts[lines]
            line_ends &= line_ends - one
    spans = edges[:count].reshape(-1, 2)
    offsets, hashes = np.empty(len(bounds), np.int64), np.empty(len(spans), np.uint64)
    for text in range(len(bounds)):
        offsets[text] = _words_before(starts, earlier, np.uint64(bounds[text]))
    for word in range(np.uint64(len(spans))):
        hashes[word] = hash_letters(letters, np.uint64(spans[word, 0]), np.uint64(spans[word, 1]))
    return Words(offsets, hashes, spans, line_starts[: lines + 1], utf8, letters, starts, earlier)


def hash_spaced(spaced: bytes, count: int) -> Hashes:
    """The hashes of `count` words in lower case, with a space between each two."""
    return _hash_spaced(np.frombuffer(spaced + b" " * 16, np.uint8), count)


def hash_short(word: bytes) -> np.uint64:
    """For a constant of at most eight letters. It needs no kernel."""
    product = int.from_bytes(word, "little") * int(_PRIME) % 2**64
    return np.uint64(product ^ product >> 32)


@inlined
def next_at_least(array: Bytes, start: int, end: int, least: int) -> int:
    """The place of the first byte from `start` on that is at least `least`, or `end`. A block must follow `end`."""
    while start < end:
        step = lowest_bit(~bytes_below(array, np.uint64(start), least))
        start += step
        if step < BLOCK:
            break
    return min(start, end)


@inlined
def word_at(words: Words, at: int) -> int:
    """The word that holds this byte."""
    return _words_before(words.starts, words.earlier, np.uint64(at + 1)) - 1


@inlined
def hash_eight(state: np.uint64, eight: np.uint64) -> np.uint64:
    """A word's hash takes in its bytes eight at a time, the first as the lowest."""
    product = (state ^ eight) * _PRIME
    return product ^ product >> np.uint64(32)


@inlined
def hash_letters(letters: Bytes, start: np.uint64, end: np.uint64) -> np.uint64:
    """At least 16 bytes follow `start`."""
    eight, state = np.uint64(8), np.uint64(0)
    while end - start > np.uint64(16):
        state, start = hash_eight(state, eight_bytes(letters, start)), start + eight
    # Masks, not a branch: a word's length cannot be predicted.
    length = end - start
    state = hash_eight(state, eight_bytes(letters, start) & _FIRST_BYTES[length])
    rest = eight_bytes(letters, start + eight) & _FIRST_BYTES[max(length, eight) - eight]
    return state ^ (state ^ hash_eight(state, rest)) & (np.uint64(0) - np.uint64(length > eight))


@inlined
def _words_before(starts: Hashes, earlier: Ints, at: np.uint64) -> int:
    block, bit = at >> np.uint64(6), np.uint64(1) << (at & np.uint64(BLOCK - 1))
    return earlier[block] + popcount(starts[block] & (bit - np.uint64(1)))  # type: ignore[no-any-return]


@kernel
def _letters(utf8: Bytes) -> Bytes:
    letters = np.empty(len(utf8) + 2 * BLOCK, np.uint8)
    for at in range(np.uint64(len(utf8))):  # it has no branch, so that it is vectorised
        byte = utf8[at]
        small = np.uint8(byte | 32)
        kept = byte if (np.uint8(byte - 48) < 10) | (byte >= 0x80) else np.uint8(0)
        kept = small if np.uint8(small - 97) < 26 else kept
        kept = np.uint8(_UNDERSCORE) if byte == 95 else kept
        letters[at] = np.uint8(_LINE_END) if (byte == _NEWLINE) | (byte == _TITLE_END) else kept
    letters[len(utf8) :] = 0
    return letters


@kernel
def _hash_spaced(utf8: Bytes, count: int) -> Hashes:
    hashes, start, one = np.empty(count, np.uint64), np.uint64(0), np.uint64(1)
    for word in range(count):
        end = start
        while utf8[end] != 32:
            end += one
        hashes[word], start = hash_letters(utf8, start, end), end + one
    return hashes
