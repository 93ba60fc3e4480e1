"""What Unicode says about text: its normal form, and the part that each character plays in a word."""

import re
import unicodedata
from functools import cache

import numpy as np

from sketchcore.arrays import Bytes
from sketchcore.compiled import inlined

SEPARATOR, LETTER, MARK, UNSPACED = range(4)

# Scripts whose words are not set apart by spaces. Hangul has spaces, but particles join its words.
_UNSPACED_RANGES = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # ideographic iteration marks and zero
    (0x3040, 0x31FF),  # kana, Bopomofo
    (0x3400, 0x9FFF),  # Han
    (0xAC00, 0xD7AF),  # Hangul
    (0xF900, 0xFAFF),  # Han compatibility
    (0x20000, 0x3FFFF),  # Han extensions
)
# Soft hyphens, joiners, direction marks and variation selectors change how a word is drawn, not which word it is.
INVISIBLE = re.compile("[\u00ad\u034f\u061c\u180b-\u180f\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]")
# Normalising sorts each run of combining marks in quadratic time, so an absurd run in a long text is broken up.
_MARK_RUN = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32}")
_LONG_TEXT = 1024


def normalised(text: str) -> str:
    """NFKC and case folding, without invisible characters.

    >>> normalised("STRASSE Straße ｃafe\u0301 İzmir")
    'strasse strasse café izmir'
    """
    text = composed(INVISIBLE.sub("", text))
    folded = text.casefold().replace("i\u0307", "i")
    return text if folded == text else unicodedata.normalize("NFKC", folded)


def composed(text: str) -> str:
    """NFKC, in linear time."""
    if len(text) <= _LONG_TEXT:
        return unicodedata.normalize("NFKC", text)
    if unicodedata.is_normalized("NFKC", text):
        return text
    return unicodedata.normalize("NFKC", _MARK_RUN.sub(r"\g<0> ", text))


def is_unspaced(character: str) -> bool:
    return bool(character_roles()[ord(character)] == UNSPACED)


@inlined
def code_point_at(utf8: Bytes, at: np.uint64) -> tuple[np.int64, np.uint64]:
    """The character of two or more bytes that starts at `at`, and where it ends."""
    lead = np.int64(utf8[at])
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x7F >> length)
    for follower in range(1, length):
        point = point << 6 | np.int64(utf8[at + np.uint64(follower)] & 0x3F)
    return point, at + np.uint64(length)


@cache
def character_roles() -> Bytes:
    """The role of each code point. Planes 4 and up hold no letter or visible mark."""
    roles = np.full(0x110000, SEPARATOR, np.uint8)
    is_letter = np.strings.isalnum(np.arange(0x40000, dtype=np.uint32).view("U1"))
    roles[:0x40000][is_letter] = LETTER
    for first, last in _UNSPACED_RANGES:
        script = roles[first : last + 1]
        script[script == LETTER] = UNSPACED
    roles[[point for point in range(0x20000) if unicodedata.category(chr(point))[0] == "M"]] = MARK
    return roles
