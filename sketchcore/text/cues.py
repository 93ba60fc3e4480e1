"""Find the few bytes that may make a word more than a word, so that all other words pass by unexamined."""

import numpy as np

from sketchcore.arrays import Bytes
from sketchcore.compiled import inlined, kernel
from sketchcore.intrinsics import bytes_below, popcount
from sketchcore.text.folding import JOINER
from sketchcore.text.words import BLOCK

# The kinds of cue: a byte is beside a sign, may begin a letter with an accent, or is the edge of a part of a name.
SIGN, ACCENT, EDGE = 1, 2, 3
_UNDERSCORE, _HYPHEN, _DOT, _AT, _COLON, _SLASH, _COMMA, _PLUS, _SHARP, _AMPERSAND, _SPACE, _S = b"_-.@:/,+#& s"


@inlined
def is_digit(byte: int) -> bool:
    return np.uint8(byte - 48) < 10  # type: ignore[return-value]


@inlined
def _is_upper(byte: int) -> bool:
    return np.uint8(byte - 65) < 26  # type: ignore[return-value]


@inlined
def is_lower(byte: int) -> bool:
    return np.uint8(byte - 97) < 26  # type: ignore[return-value]


@inlined
def is_letter(byte: int) -> bool:
    return is_lower(byte | 32) | (byte >= 0x80)


@inlined
def is_wordlike(byte: int) -> bool:
    return is_letter(byte) | is_digit(byte) | (byte == _UNDERSCORE)


@inlined
def _cue(before: int, byte: int, after: int, further: int) -> int:
    """What a byte tells of the word that holds it. It has no branch, so that it is vectorised."""
    goes_on = is_wordlike(further)
    joins = ((after == _HYPHEN) | (after == _DOT) | (after == _AT)) & goes_on | (after == _HYPHEN) & (further < _SPACE)
    counts = ((after == _COLON) | (after == _SLASH) | (after == _COMMA)) & goes_on
    counts &= is_digit(byte) | is_digit(further)
    initials = ((after == _AMPERSAND) | (after == _SLASH) & ~is_wordlike(before)) & is_letter(further)
    signed = joins | counts | initials | (after == _PLUS) | (after == _SHARP) | (after == JOINER) | (before == _DOT)
    signed &= is_letter(byte) | is_digit(byte)
    may_have_accent = (np.uint8(byte - 0xC3) <= 0xDB - 0xC3) | (byte == 0xE1)
    # A part begins at a capital after a small letter, and at the last capital of `HTTPServer`, but not of `URLs`.
    goes_small = is_lower(after) & ((after != _S) | is_lower(further))
    hump = _is_upper(byte) & (is_lower(before) | _is_upper(before) & goes_small)
    edge = hump | is_digit(byte) & is_letter(before) | is_letter(byte) & is_digit(before) | (byte == _UNDERSCORE)
    return np.uint8(EDGE) if edge else np.uint8(ACCENT) if may_have_accent else np.uint8(signed)  # type: ignore[return-value]


@kernel
def find_cues(utf8: Bytes) -> tuple[Bytes, int]:
    """Each byte's cue, padded, and how many bytes have one. The texts lie between line breaks."""
    cues, count = np.zeros(len(utf8) + 2 * BLOCK, np.uint8), 0
    inner, before, own, after, further = cues[1:], utf8, utf8[1:], utf8[2:], utf8[3:]
    for at in range(np.uint64(len(utf8) - 3)):
        inner[at] = _cue(before[at], own[at], after[at], further[at])
    for block in range(0, len(utf8), BLOCK):
        count += popcount(~bytes_below(cues, np.uint64(block), SIGN))
    return cues, count
