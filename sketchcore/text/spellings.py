"""The bytes of tokens: as they are written, or bare of the signs that merely join a name's words."""

import numpy as np

from sketchcore.arrays import Bytes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.text.cues import is_digit

_UNDERSCORE, _HYPHEN, _DOT, _COMMA, _SPACE = b"_-., "


@inlined
def span_of(spans: Ints, token: int) -> tuple[int, int]:
    """Signed, as numba makes a float of a difference that mixes signed and unsigned numbers."""
    return np.int64(spans[token, 0]), np.int64(spans[token, 1])  # type: ignore[return-value]


@inlined
def is_spelt(utf8: Bytes, at: int, start: int, end: int) -> bool:
    """Whether a byte of a token counts. Signs that join do not, unless they stand between digits or lead a name."""
    byte = utf8[at]
    if byte == _COMMA:  # thousands
        return not (at + 4 == end or (at + 4 < end and not is_digit(utf8[at + 4]) and is_digit(utf8[at + 3])))
    if byte > _SPACE and byte not in (_UNDERSCORE, _HYPHEN, _DOT):
        return True
    if at == start:
        return byte == _DOT  # type: ignore[no-any-return]
    return at + 1 < end and is_digit(utf8[at - 1]) and is_digit(utf8[at + 1])


@kernel
def spell(utf8: Bytes, spans: Ints, positions: Ints, bare: bool) -> Bytes:
    """The tokens at `positions`, with a space after each. A token may reach across a line's end, which is left out."""
    length = 0
    for token in positions:
        length += int(spans[token, 1] - spans[token, 0]) + 1
    words, filled = np.empty(length, np.uint8), 0
    for token in positions:
        start, end = span_of(spans, token)
        for at in range(start, end):
            words[filled] = utf8[at]
            filled += is_spelt(utf8, at, start, end) if bare else utf8[at] > _SPACE
        words[filled] = _SPACE
        filled += 1
    return words[:filled]
