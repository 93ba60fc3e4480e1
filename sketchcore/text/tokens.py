"""What a reader makes of texts. A token is a stretch of UTF-8 named by a 64-bit hash, so no string is ever built."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from sketchcore.arrays import Bytes, Hashes, Ints
from sketchcore.text.spellings import spell

_CHUNK_CHARACTERS, _CHUNK_TEXTS = 1 << 21, 1 << 13

# How much an ordinary word counts. Others count more or less, by where they stand.
FULL_SHARE = 32


class Form(IntEnum):
    """How a token becomes a term."""

    STEMMED = 0
    UNACCENTED = 1  # stemmed as it would be if typed without accents
    LITERAL = 2


class Tokens(NamedTuple):
    """The tokens of some texts. Those of text `i` are `offsets[i]:offsets[i + 1]`."""

    offsets: Ints
    hashes: Hashes
    spans: Ints
    shares: Bytes
    forms: Bytes
    utf8: Bytes

    def spellings(self, positions: Ints) -> list[bytes]:
        """The tokens as they are written, in lower case."""
        return spell(self.utf8, self.spans, positions, False).tobytes().lower().split()


def in_chunks(texts: Iterable[str]) -> Iterator[list[str]]:
    """Group texts so that the arrays made from a group stay small."""
    if isinstance(texts, list):  # measured a stretch at a time, as a loop costs a short text a tenth of its time
        for first in range(0, len(texts), _CHUNK_TEXTS):
            some = texts[first : first + _CHUNK_TEXTS]
            yield from [some] if sum(map(len, some)) < _CHUNK_CHARACTERS else in_chunks(iter(some))
        return
    chunk: list[str] = []
    characters = 0
    for text in texts:
        chunk.append(text)
        characters += len(text)
        if characters >= _CHUNK_CHARACTERS or len(chunk) >= _CHUNK_TEXTS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
