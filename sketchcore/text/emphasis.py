"""Where a word stands decides how much it counts: more in a title, and little in boilerplate.

Boilerplate is wording that many distinct texts share, as in forms, footers and navigation: a long run of words, or a
whole line. Shorter runs within a line are a field's own phrases, and keep their weight.
"""

import numpy as np

from sketchcore.arrays import Bytes, Hashes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.counter_hash import mix
from sketchcore.hash_table import empty_table, interned, number_of
from sketchcore.text.folding import JOINER
from sketchcore.text.titles import TITLE_END
from sketchcore.text.tokens import FULL_SHARE
from sketchcore.text.words import Words, hash_short

_BOILERPLATE_SHARE = FULL_SHARE // 8
# A title counts double. Where the text is not many times as long, that would drown the text, and it counts less.
_TITLE_SHARE, _LEAST_TITLE_SHARE, _TEXT_PER_TITLE = 2 * FULL_SHARE, 42, 13
_LONGEST_FIRST_LINE = 30  # words
_SHINGLE, _LEAST_RUN = 4, 8
_LEAST_TEXTS, _LEAST_SHARE_OF_TEXTS = 8, 0.005

_SHINGLE_KIND, _LINE_KIND, _FIRST_LINE_KIND = np.arange(3, dtype=np.uint64)
_NEWLINE, _COLON, _HYPHEN, _SPACE, _TAB, _TITLE_END = b"\n:- \t" + TITLE_END.encode()
_SUBJECT, _TITLE = hash_short(b"subject"), hash_short(b"title")


def learn_boilerplate(words: Words) -> Hashes:
    """The hashes of the shingles and short lines that many of these texts share. Copies of a text count once."""
    phrases, texts = _phrases(words)
    phrases.sort()
    many = max(_LEAST_TEXTS, int(texts * _LEAST_SHARE_OF_TEXTS))
    later = phrases[many - 1 :]
    return np.unique(later[later == phrases[: len(later)]])


@kernel
def word_shares(words: Words, slots: Ints, keys: Hashes) -> Bytes:
    """How much each word counts. `slots` and `keys` are the table of boilerplate."""
    shares = np.full(len(words.hashes), FULL_SHARE, np.uint8)
    _emphasise(words, shares, slots, keys)
    return shares


@inlined
def _emphasise(words: Words, shares: Bytes, slots: Ints, keys: Hashes) -> None:
    (offsets, hashes, spans, line_starts, utf8), line = words[:5], 0
    for text in range(len(offsets) - 1):
        first, last, first_line = offsets[text], offsets[text + 1], line
        while line_starts[line] < last:
            start, end = line_starts[line], line_starts[line + 1]
            is_short = line > first_line and _is_short(words, start, end)
            if is_short and number_of(slots, keys, _phrase(hashes, start, end, _LINE_KIND)) >= 0:
                _set(shares, start, end, _BOILERPLATE_SHARE)
            line += 1
        if line > first_line + 1:
            start, end = _title(hashes, spans, utf8, line_starts[first_line : line + 1], slots, keys)
            extra = FULL_SHARE * (last - first - (end - start)) // (_TEXT_PER_TITLE * max(end - start, 1))
            _set(shares, start, end, min(max(FULL_SHARE + extra, _LEAST_TITLE_SHARE), _TITLE_SHARE))
        if len(keys):
            _damp_runs(words, shares, first, last, slots, keys)


@inlined
def _is_short(words: Words, start: int, end: int) -> bool:
    """In a script without spaces a character is half a word."""
    return end - start < _LEAST_RUN * (1 + (words.utf8[words.spans[start, 1]] == JOINER))  # type: ignore[no-any-return]


@inlined
def _set(shares: Bytes, start: int, end: int, share: int) -> None:
    for word in range(start, end):
        shares[word] = share


@inlined
def _phrase(hashes: Hashes, first: int, last: int, kind: np.uint64) -> np.uint64:
    state = kind
    for word in range(np.uint64(first), np.uint64(last)):
        state = (state << np.uint64(13) | state >> np.uint64(51)) + hashes[word]
    return mix(state)


@inlined
def _shingle(hashes: Hashes, first: int) -> np.uint64:
    return _phrase(hashes, first, first + _SHINGLE, _SHINGLE_KIND)


@inlined
def _title(hashes: Hashes, spans: Ints, utf8: Bytes, lines: Ints, slots: Ints, keys: Hashes) -> tuple[int, int]:
    """The words of a text's title, its subject or its short first line. There may be none."""
    first, body = lines[0], lines[1]
    for at in range(spans[body - 1, 1], spans[body, 0]):
        if utf8[at] == _TITLE_END:
            return first, body
    # Mail and front matter open with fields, one to a line, which an indented line continues.
    for line in range(len(lines) - 1):
        name, end = lines[line], lines[line + 1]
        while name + 1 < end and utf8[spans[name, 1]] == _HYPHEN:
            name += 1
        if name + 1 < lines[-1] and utf8[spans[name, 1]] == _COLON:
            if name == lines[line] and (hashes[name] == _SUBJECT or hashes[name] == _TITLE):
                return name + 1, min(end, name + 1 + _LONGEST_FIRST_LINE)
        elif not (line and _is_indented(utf8, spans[lines[line] - 1, 1])):
            break
    # A first line that many texts share is a greeting, or the first heading of a form.
    if (
        body - first > _LONGEST_FIRST_LINE
        or number_of(slots, keys, _phrase(hashes, first, body, _FIRST_LINE_KIND)) >= 0
    ):
        return first, first
    return first, body


@inlined
def _is_indented(utf8: Bytes, gap: int) -> bool:
    """Whether the line that follows `gap` is."""
    at = np.int64(gap)
    while utf8[at] != _NEWLINE and utf8[at] != _TITLE_END:
        at += 1
    return utf8[at + 1] == _SPACE or utf8[at + 1] == _TAB  # type: ignore[no-any-return]


@inlined
def _damp_runs(words: Words, shares: Bytes, first: int, last: int, slots: Ints, keys: Hashes) -> None:
    # A long enough run holds this many shingles in a row, so it is enough to try one in as many.
    stride = _LEAST_RUN - _SHINGLE + 1
    hashes, tried = words.hashes, first + stride - 1
    while tried + _SHINGLE <= last:
        if number_of(slots, keys, _shingle(hashes, tried)) >= 0:
            start = tried
            while start > first and number_of(slots, keys, _shingle(hashes, start - 1)) >= 0:
                start -= 1
            while tried + _SHINGLE < last and number_of(slots, keys, _shingle(hashes, tried + 1)) >= 0:
                tried += 1
            end = tried + _SHINGLE
            if not _is_short(words, start, end):
                _set(shares, start, end, _BOILERPLATE_SHARE)
        tried += stride


@kernel
def _phrases(words: Words) -> tuple[Hashes, int]:
    """Each distinct text's distinct phrases, and the number of such texts."""
    offsets, hashes, line_starts = words.offsets, words.hashes, words.line_starts
    phrases, count = np.empty(2 * len(hashes), np.uint64), 0
    (text_slots, seen_texts), texts = empty_table(len(offsets)), 0
    for text in range(len(offsets) - 1):
        first, last, before = offsets[text], offsets[text + 1], texts
        _, texts = interned(text_slots, seen_texts, texts, _phrase(hashes, first, last, _LINE_KIND))
        if texts == before:
            continue
        (slots, own), distinct = empty_table(2 * (last - first)), 0
        for word in range(first, last - _SHINGLE + 1):
            _, distinct = interned(slots, own, distinct, _shingle(hashes, word))
        for line in range(np.searchsorted(line_starts, first), np.searchsorted(line_starts, last)):
            start, end = line_starts[line], line_starts[line + 1]
            if end < last if start == first else _is_short(words, start, end):
                kind = _FIRST_LINE_KIND if start == first else _LINE_KIND
                _, distinct = interned(slots, own, distinct, _phrase(hashes, start, end, kind))
        for phrase in own[:distinct]:
            phrases[count] = phrase
            count += 1
    return phrases[:count], texts
