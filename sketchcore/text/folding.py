"""Spellings that a searcher takes for the same: letter case, look-alike punctuation, and with or without accents."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.text.characters import INVISIBLE, MARK, SEPARATOR, UNSPACED, character_roles, code_point_at, composed
from sketchcore.text.words import next_at_least

_LOWER, _UPPER, ACCENTED = 1, 2, 4
_TABLE_POINTS = 0x20000  # no later character has case or is a digit
JOINER, _UNDERSCORE, _SPACE = b"\x1f_ "
# A zero-width space marks where a long name may wrap, so it is read as a hyphen is.
_LOOK_ALIKES = dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\u200b", "-") | dict.fromkeys("ʼʹʻˈ", "'") | {"♯": "#"}
_LOOK_ALIKES |= dict.fromkeys("\x85\u2028\u2029", "\n")
# Signs that NFKC would make part of the word before them; accents and line breaks as they come out of a PDF.
_DETACHED = {"¨": "\u0308", "ˆ": "\u0302", "˜": "\u0303", "´": "\u0301"}
_ARTEFACT = re.compile(r"[™℠\u00ad¨ˆ˜´](?:(?<=\u00ad)\s*+|(?<=\w[¨ˆ˜´])[aeiouı])?")
_ARTEFACT_SIGNS = "™℠\u00ad¨ˆ˜´"

# Latin, Greek, Cyrillic, Hebrew and Arabic. In other scripts a mark is a letter of its own, which nobody leaves out.
_ACCENT_RANGES = (range(0xC0, 0x700), range(0x1E00, 0x2000))
_PLAIN_LETTERS = dict(zip("đðłøıħŧœæþةىیکـ", [*"ddloiht", "oe", "ae", "th", *"هييك", ""], strict=True)) | {"й": "й"}


class Foldings(NamedTuple):
    """Each code point's traits, and if it changes, its folded UTF-8: `pool[starts[point]:starts[point + 1]]`."""

    traits: Bytes
    changes: Bytes
    starts: Ints
    pool: Bytes


def standardised(text: str) -> str:
    """NFKC, once the signs that it would misread are dealt with.

    >>> standardised("Acme™ na¨ıve ﬁle").split()
    ['Acme', 'naïve', 'file']
    """
    if any(map(text.__contains__, _ARTEFACT_SIGNS)):
        text = _ARTEFACT.sub(_repaired, text)
    if "\n" not in text:
        return composed(text)
    # A long text is often ASCII but for a line or two, or but for its no-break spaces.
    return "\n".join([line if line.isascii() else composed(line) for line in text.replace("\xa0", " ").split("\n")])


def fold(utf8: Bytes, bounds: Ints) -> tuple[Bytes, Ints]:
    """Leave nothing outside ASCII but letters in lower case, with their marks. 64 bytes follow the last text.

    ASCII keeps its case, which shows where the parts of a name begin. Other capitals leave an underscore there. In a
    script without spaces each character becomes a word, with a `JOINER` between neighbours.
    """
    folded, bounds = _fold(utf8, bounds, character_roles(), *foldings())
    folded.flags.writeable = False  # as the bytes of ASCII texts are, or every later kernel would be compiled twice
    return folded, bounds


def unaccented(words: bytes) -> bytes:
    """For folded words.

    >>> unaccented("hóa đơn œuvre".encode())
    b'hoa don oeuvre'
    """
    return words if words.isascii() else words.decode(errors="replace").translate(_plain_letters()).encode()


def _repaired(artefact: re.Match[str]) -> str:
    sign, letter = artefact[0][0], artefact[0][1:].replace("ı", "i")
    return "" if sign == "\u00ad" else letter + _DETACHED[sign] if letter else " "


@cache
def _plain_letters() -> list[str]:
    """A list, which `translate` reads faster than a dictionary. Characters past its end stay as they are."""
    letters = [*map(chr, range(_ACCENT_RANGES[-1].stop))]
    for point in (point for points in _ACCENT_RANGES for point in points):
        parts = letters[point] if letters[point] in _PLAIN_LETTERS else unicodedata.normalize("NFD", letters[point])
        letters[point] = "".join(_PLAIN_LETTERS.get(part, part) for part in parts if unicodedata.category(part) != "Mn")
    return letters


@cache
def foldings() -> Foldings:
    characters = np.arange(_TABLE_POINTS, dtype=np.uint32).view("U1")
    traits = (_LOWER * np.strings.islower(characters) + _UPPER * np.strings.isupper(characters)).astype(np.uint8)
    traits[[point for point, plain in enumerate(_plain_letters()) if plain != chr(point)]] |= ACCENTED

    cased = characters[traits & (_LOWER | _UPPER) > 0].tolist()
    folded = {each: unicodedata.normalize("NFKC", each.casefold()) for each in cased} | {"İ": "i"} | _LOOK_ALIKES
    folded |= {each: str(int(each)) for each in characters[np.strings.isdecimal(characters)].tolist()}
    folded |= dict.fromkeys(INVISIBLE.findall("".join(map(chr, range(0x10000)))), "")
    changed = sorted((ord(each), to.encode()) for each, to in folded.items() if each != to and not each.isascii())

    changes, lengths = np.zeros(_TABLE_POINTS, np.uint8), np.zeros(_TABLE_POINTS + 1, np.int32)
    for point, spelling in changed:
        changes[point], lengths[point + 1] = 1, len(spelling)
    pool = np.frombuffer(bytearray().join(spelling for _, spelling in changed), np.uint8)
    return Foldings(traits, changes, lengths.cumsum(dtype=np.int32), pool)


@kernel
def _fold(
    utf8: Bytes, bounds: Ints, roles: Bytes, traits: Bytes, changes: Bytes, starts: Ints, pool: Bytes
) -> tuple[Bytes, Ints]:
    one = np.uint64(1)
    # No character grows to more than four times its bytes, with what is put before it.
    folded, new_bounds = np.empty(4 * len(utf8), np.uint8), np.empty(len(bounds), np.int64)
    at, end, filled, text = np.uint64(0), np.uint64(bounds[-1]), np.uint64(0), 0
    role, case = SEPARATOR, 0  # of the character before
    while at < end:
        if utf8[at] < 0x80:
            if role == UNSPACED or (case & _LOWER and traits[utf8[at]] & _UPPER):
                folded[filled] = _SPACE if role == UNSPACED else _UNDERSCORE
                filled += one
            after = np.uint64(next_at_least(utf8, np.int64(at), bounds[-1], 0x80))  # type: ignore[arg-type]
            while text < len(bounds) and bounds[text] <= after:  # each follows a line break
                new_bounds[text] = bounds[text] + np.int64(filled) - np.int64(at)
                text += 1
            filled = _copy(utf8, at, after, folded, filled)
            at, role, case = after, roles[utf8[after - one]], traits[utf8[after - one]]
            continue
        start, (point, at) = at, code_point_at(utf8, at)
        is_changed = point < len(changes) and changes[point]
        if (is_changed and starts[point] == starts[point + 1]) or (roles[point] == MARK and role == SEPARATOR):
            continue
        if roles[point] != MARK:
            own_case = traits[point] if point < len(traits) else 0
            if role == UNSPACED or roles[point] == UNSPACED:
                folded[filled] = JOINER if role == roles[point] else _SPACE
                filled += one
            elif own_case & _UPPER and case & _LOWER:
                folded[filled] = _UNDERSCORE
                filled += one
            role, case = roles[point], own_case
        if is_changed and (role != SEPARATOR or pool[starts[point]] < 0x80):
            filled = _copy(pool, np.uint64(starts[point]), np.uint64(starts[point + 1]), folded, filled)
        elif role == SEPARATOR:
            folded[filled] = _SPACE
            filled += one
        else:
            filled = _copy(utf8, start, at, folded, filled)
    return folded[: _copy(utf8, end, np.uint64(len(utf8)), folded, filled)], new_bounds


@inlined
def _copy(source: Bytes, start: np.uint64, end: np.uint64, target: Bytes, filled: np.uint64) -> np.uint64:
    for at in range(end - start):
        target[filled + at] = source[start + at]
    return filled + end - start
