"""Shingles: the runs of three tokens by which copies are recognised. Each is named by a 64-bit hash.

A copy may be thrown away, so these tokens keep more than a reader's, and owe nothing to a model. HTML is the text
that it shows, with the addresses of its links and images. A token is all that stands between two
spaces, less any closing `.,;:!`; in a script without spaces it is one character. A short text has a single shingle,
which stands for all of it, and a text without a letter or digit has none.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Floats, Hashes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.counter_hash import mix
from sketchcore.text.characters import LETTER, MARK, UNSPACED, character_roles, normalised
from sketchcore.text.markup import shown_texts
from sketchcore.text.titles import TITLE_END
from sketchcore.text.tokens import in_chunks

MIN_WORDS = 20
_SPACE, _STOP = 4, 5  # two more roles
_SPACES = "\t\n\v\f\r \x85\u1680\u200b\u2028\u2029" + TITLE_END  # those that normalising leaves
# What phones and word processors put in the place of what was typed.
_LOOK_ALIKES = dict.fromkeys("‘’‚‛ʼ′", "'") | dict.fromkeys("“”„‟", '"') | dict.fromkeys("‐‒–—−", "-")
_LOOK_ALIKE = re.compile(f"[{''.join(_LOOK_ALIKES)}]")
_STOPS = ".,;:!。、"
_SPACE_MASKS, _STOP_MASKS = (-(np.arange(6) == role).astype(np.uint64) for role in (_SPACE, _STOP))
_WEIGHTS = (2 * (np.arange(6) == LETTER)).astype(np.uint64)
_PRIME = np.uint64(0x9E3779B97F4A7C55)


class Shingles(NamedTuple):
    """The shingles of some texts, in order and with repeats. Those of text `i` are `offsets[i]:offsets[i + 1]`."""

    offsets: Ints
    hashes: Hashes

    @classmethod
    def of(cls, texts: Iterable[str]) -> Shingles:
        return cls.joined([_shingle(chunk) for chunk in in_chunks(texts)] or [_shingle([])])

    @classmethod
    def joined(cls, parts: Sequence[Shingles]) -> Shingles:
        if len(parts) == 1:
            return parts[0]
        counts = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        return cls(counts.cumsum(), np.concatenate([np.zeros(0, np.uint64), *(part.hashes for part in parts)]))

    def similarities(self, texts: Ints, others: Shingles, other_texts: Ints) -> Floats:
        """The Jaccard similarity of each of `texts` with the corresponding one of `other_texts`.

        >>> shingles = Shingles.of(["Owes -100.", "owes  -100", "owes 100"])
        >>> shingles.similarities(np.array([0, 0]), shingles, np.array([1, 2])).tolist()
        [1.0, 0.0]
        """
        spans = np.array([*self._spans(texts), *others._spans(other_texts)])
        return _similarities(self.hashes, others.hashes, spans)

    def _spans(self, texts: Ints) -> tuple[Ints, Ints]:
        return self.offsets[:-1][texts], self.offsets[1:][texts]


def _shingle(texts: Sequence[str]) -> Shingles:
    folded = [text if text.isascii() else _as_typed(text) for text in shown_texts(texts, addresses=True)]
    bounds = np.fromiter(accumulate((len(text) + 1 for text in folded), initial=0), np.int64, len(texts) + 1)
    points = np.frombuffer(" ".join([*folded, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
    return Shingles(*_scan(points, bounds, _roles()))


def _as_typed(text: str) -> str:
    return _LOOK_ALIKE.sub(lambda sign: _LOOK_ALIKES[sign[0]], normalised(text))


@cache
def _roles() -> Bytes:
    roles = character_roles().copy()
    roles[[*map(ord, _SPACES)]], roles[[*map(ord, _STOPS)]] = _SPACE, _STOP
    return roles


@kernel
def _scan(points: Ints, bounds: Ints, roles: Bytes) -> tuple[Ints, Hashes]:
    offsets, hashes = np.zeros(len(bounds), np.int64), np.empty(len(points) + 1, np.uint64)
    for text in range(len(bounds) - 1):
        own = hashes[offsets[text] :]
        count, half_words = _tokens(points[bounds[text] : bounds[text + 1]], roles, own)
        if half_words >= 2 * MIN_WORDS:
            for at in range(count - 2):
                own[at] = mix(mix(mix(own[at]) + own[at + 1]) + own[at + 2])
            count -= 2
        else:
            whole = np.uint64(0)
            for at in range(count):
                whole = mix(whole + own[at])
            own[0], count = whole, np.int64(half_words > 0)
        offsets[text + 1] = offsets[text] + count
    return offsets, hashes[: offsets[-1]].copy()


@inlined
def _tokens(points: Ints, roles: Bytes, tokens: Hashes) -> tuple[np.int64, np.int64]:
    """Hash the tokens of a text that ends in a space. Returns their count, and the text's length in half words."""
    zero, one = np.uint64(0), np.uint64(1)
    count = half_words = zero
    running = token = zero  # with and without the stops at its end
    weight = zero  # 2 for a word, 1 for a character of a script without spaces, 0 for mere symbols
    for point in points:
        role = roles[point]
        if role == UNSPACED or (weight == one and role != MARK):
            tokens[count] = token
            count, half_words = count + np.uint64(token != zero), half_words + weight
            running, token, weight = zero, zero, np.uint64(role == UNSPACED)
        # Masks, not branches: where a word ends cannot be predicted.
        space, stop, letter = _SPACE_MASKS[role], _STOP_MASKS[role], _WEIGHTS[role]
        tokens[count] = token
        count, half_words = count + (np.uint64(token != zero) & space), half_words + (weight & space)
        folded = np.uint64(point + 32 * (np.uint32(point - 65) < 26))  # ASCII texts skip normalising
        running = ((running << np.uint64(5) | running >> np.uint64(59)) ^ (folded + one)) * (_PRIME & ~space)
        token, weight = token & stop | running & ~stop, (weight | letter) & ~space
    return np.int64(count), np.int64(half_words)


@kernel
def jaccard(ours: Hashes, theirs: Hashes) -> float:
    """The share of all distinct shingles that both texts have, or 0 if there are none."""
    slots = 2
    while slots < 2 * (len(ours) + len(theirs)):
        slots *= 2
    known, owners = np.empty(slots, np.uint64), np.zeros(slots, np.uint8)
    mask, either, both = np.uint64(slots - 1), 0, 0
    for owner, shingles in ((1, ours), (2, theirs)):
        for shingle in shingles:
            slot = shingle & mask
            while owners[slot] and known[slot] != shingle:
                slot = (slot + np.uint64(1)) & mask
            either += owners[slot] == 0
            both += owners[slot] + owner == 3
            known[slot] = shingle
            owners[slot] |= owner
    return both / max(either, 1)


@kernel
def _similarities(ours: Hashes, theirs: Hashes, spans: Ints) -> Floats:
    similarities = np.empty(spans.shape[1])
    for pair in range(len(similarities)):
        start, end, other_start, other_end = spans[:, pair]
        similarities[pair] = jaccard(ours[start:end], theirs[other_start:other_end])
    return similarities
