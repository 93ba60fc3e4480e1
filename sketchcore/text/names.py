"""Names, whole and by their parts: `OrderExportWorker`, `order-export`, `C++`, `2.6.9` and `ann@example.org`.

A name is a word with inner structure, or a chain of words and the signs between them. Its whole is spelt without the
signs that merely join, so all ways of joining give one token. A word with accents is also read without them.
"""

from typing import NamedTuple

import numpy as np

from sketchcore.arrays import Bytes, Hashes, Ints
from sketchcore.compiled import inlined, kernel
from sketchcore.intrinsics import bytes_below, lowest_bit
from sketchcore.text.characters import code_point_at
from sketchcore.text.cues import ACCENT, EDGE, SIGN, find_cues, is_digit, is_letter, is_lower, is_wordlike
from sketchcore.text.folding import ACCENTED, JOINER
from sketchcore.text.spellings import is_spelt, span_of
from sketchcore.text.words import Words, hash_eight, hash_letters, next_at_least, word_at

# Anything longer is data, such as a digest or an encoded file, and has no parts worth finding.
_LONGEST_NAME, _MOST_WORDS, _LEAST_BYTES_PER_PART = 96, 8, 2.5
_TOKENS_PER_CUE = 8  # the most that one cue can add
_UNDERSCORE, _HYPHEN, _DOT, _AT, _COLON, _SLASH, _COMMA, _PLUS, _SHARP, _AMPERSAND, _SPACE = b"_-.@:/,+#& "
_BEFORE_A_DOT = np.isin(np.arange(256), [*b" \t\n\x1e(/#'\"`*"])
_FORM_SALT = np.uint64(0xD6E8FEB86659FD93)


class _Output(NamedTuple):
    hashes: Hashes
    spans: Ints
    shares: Bytes
    forms: Bytes


@kernel
def read_names(words: Words, shares: Bytes, traits: Bytes) -> tuple[Ints, Hashes, Ints, Bytes, Bytes]:
    """The fields of `Tokens`: the words, with names in place of those that make them."""
    cues, cue_count = find_cues(words.utf8)
    room = len(words.hashes) + _TOKENS_PER_CUE * cue_count
    out = _Output(
        np.empty(room, np.uint64), np.empty((room, 2), np.uint32), np.empty(room, np.uint8), np.empty(room, np.uint8)
    )
    offsets = np.empty(len(words.offsets), np.int64)
    count = _add_all(out, offsets, words, cues, shares, traits)
    return offsets, out.hashes[:count], out.spans[:count], out.shares[:count], out.forms[:count]


@inlined
def _add_all(out: _Output, new_offsets: Ints, words: Words, cues: Bytes, shares: Bytes, traits: Bytes) -> int:
    offsets, text, word, count = words.offsets, 0, 0, 0
    at = next_at_least(cues, 0, len(words.utf8), SIGN)
    while at < len(words.utf8):
        first = word_at(words, at)
        while offsets[text] <= first:
            new_offsets[text], text = offsets[text] + count - word, text + 1
        count = _add_words(out, count, words, shares, word, first)
        word, count = _add_name(out, count, words, cues, first, offsets[text], shares[first], traits)
        at = next_at_least(cues, span_of(words.spans, word - 1)[1], len(words.utf8), SIGN)
    for rest in range(text, len(offsets)):
        new_offsets[rest] = offsets[rest] + count - word
    return _add_words(out, count, words, shares, word, len(shares))


@inlined
def _add_words(out: _Output, count: int, words: Words, shares: Bytes, first: int, last: int) -> int:
    target = np.uint64(count)
    for word in range(np.uint64(first), np.uint64(last)):
        out.hashes[target], out.shares[target], out.forms[target] = words.hashes[word], shares[word], 0
        out.spans[target, 0], out.spans[target, 1] = words.spans[word, 0], words.spans[word, 1]
        target += np.uint64(1)
    return count + last - first


@inlined
def _add_name(
    out: _Output, count: int, words: Words, cues: Bytes, first: int, limit: int, share: int, traits: Bytes
) -> tuple[int, int]:
    """Add the tokens of the name that begins with word `first`. Returns the word after it, and the new count."""
    spans, utf8 = words.spans, words.utf8
    start, last, is_wrapped = span_of(spans, first)[0], first, False
    if utf8[spans[first, 1]] == JOINER and utf8[start] >= 0xE0:
        return _add_unspaced(out, count, words, first, share)
    while last + 1 < min(limit, first + _MOST_WORDS) and spans[last + 1, 1] - start <= _LONGEST_NAME:
        gap, following = span_of(spans, last)[1], span_of(spans, last + 1)[0]
        if not _joins(utf8, gap, following):
            break
        last, is_wrapped = last + 1, is_wrapped or following > gap + 1
    last_start, end = span_of(spans, last)
    signs = _signs_after(utf8, last_start, end)
    dot = utf8[start - 1] == _DOT and _BEFORE_A_DOT[utf8[start - 2]]  # as in `.NET` and `.gitignore`

    has_digits = False
    for word in range(first, last + 1):
        a, b = span_of(spans, word)
        is_number = is_digit(utf8[a]) or is_digit(utf8[b - 1])
        has_digits |= is_number
        own = share >> 1 if last > first and (is_number or is_wrapped) else share
        if word == last and signs:
            count, own = _add(out, count, words, a, b + signs, share, traits), share >> 1
            if b - a == 1:  # C++ is no kind of C
                break
        if next_at_least(cues, a, b, ACCENT) == b:
            count = _put(out, count, words.hashes[word], a, b, own, 0)
        else:
            count = _add(out, count, words, a, b, own, traits)
            count = _add_parts(out, count, words, cues, a, b, share >> 1, traits)
    if last > first or dot:
        whole = share if has_digits or is_wrapped or dot or end - last_start == 1 else share >> 1
        count = _add(out, count, words, start - dot, end + signs, whole, traits)
    if has_digits and last > first:
        count = _add_versions(out, count, words, start, end, share, traits)
    return last + 1, count


@inlined
def _add_unspaced(out: _Output, count: int, words: Words, first: int, share: int) -> tuple[int, int]:
    """A character of a script without spaces, and the pair that it makes with the next."""
    start, end = words.spans[first, 0], words.spans[first, 1]
    count = _put(out, count, words.hashes[first], start, end, share, 0)
    if words.utf8[end + 1] >= 0xE0:
        pair = hash_eight(words.hashes[first] * _FORM_SALT, words.hashes[first + 1])
        count = _put(out, count, pair, start, words.spans[first + 1, 1], share, 0)
    return first + 1, count


@inlined
def _joins(utf8: Bytes, gap: int, following: int) -> bool:
    """Whether the signs from `gap` to `following` make one name of the words around them."""
    sign, before, after = utf8[gap], utf8[gap - 1], utf8[following]
    if following != gap + 1:  # a word that was hyphenated at a line's end
        if following < gap + 2 or sign != _HYPHEN or utf8[gap + 1] >= _SPACE:
            return False
        for at in range(gap + 2, following):
            if utf8[at] > _SPACE:
                return False
        return is_letter(before) and is_letter(after)
    if sign == _COLON:
        return is_digit(before) or is_digit(after)
    if sign in (_AMPERSAND, _SLASH) and is_letter(before) and is_letter(after):  # AT&T and I/O, but no path
        return not (is_wordlike(utf8[following + 1]) or (sign == _SLASH and is_wordlike(utf8[gap - 2])))
    if sign in (_SLASH, _COMMA):
        return is_digit(before) and is_digit(after)
    return sign in (_HYPHEN, _DOT, _AT)


@inlined
def _signs_after(utf8: Bytes, start: int, end: int) -> int:
    """How many signs belong to the word, as in `C#`, `A+` and `C++11`, but not in `a+b`."""
    sign = utf8[end]
    if not (sign == _PLUS or (sign == _SHARP and end - start == 1)) or not is_letter(utf8[end - 1]):
        return 0
    signs = 2 if sign == _PLUS and utf8[end + 1] == _PLUS else 1
    after = utf8[end + signs]
    is_operator = sign == _PLUS and signs == 1 and is_digit(after)
    return 0 if is_operator or is_lower(after | 32) or after == sign else signs


@inlined
def _add_parts(
    out: _Output, count: int, words: Words, cues: Bytes, start: int, end: int, share: int, traits: Bytes
) -> int:
    utf8, before, parts, at = words.utf8, count, 0, start
    while at < end and end - start <= _LONGEST_NAME:
        if utf8[at] == _UNDERSCORE:
            at += 1
            continue
        after = next_at_least(cues, at + 1, end, EDGE)
        if after - at == end - start:
            break
        if after - at > 1 or is_digit(utf8[at]):
            count = _add(out, count, words, at, after, share, traits)
        at, parts = after, parts + 1
    return count if parts == 2 or 2 < parts <= (end - start) / _LEAST_BYTES_PER_PART else before


@inlined
def _add_versions(out: _Output, count: int, words: Words, start: int, end: int, share: int, traits: Bytes) -> int:
    """Digits and dots within a longer name, as in `hadoop-2.6.9.jar` and `10.4.1.7:8080`."""
    utf8, at = words.utf8, start
    while at < end:
        first, dots = at, 0
        while at < end and (
            is_digit(utf8[at]) or (first < at < end - 1 and utf8[at] == _DOT and is_digit(utf8[at + 1]))
        ):
            dots += utf8[at] == _DOT
            at += 1
        if dots and at - first < end - start:
            count = _add(out, count, words, first, at, share, traits)
        at += 1
    return count


@inlined
def _add(out: _Output, count: int, words: Words, start: int, end: int, share: int, traits: Bytes) -> int:
    """Add a token. One with accents comes in each `Form`, at a falling share."""
    utf8, letters, first = words.utf8, words.letters, np.uint64(start)
    if end - start <= lowest_bit(bytes_below(letters, first, 48) | ~bytes_below(letters, first, 0x80)):
        return _put(out, count, hash_letters(letters, first, np.uint64(end)), start, end, share, 0)
    token, eight, bits, forms = np.uint64(0), np.uint64(0), np.uint64(0), 1
    for at in range(start, end):
        letter = letters[np.uint64(at)]
        if np.int8(letter) < 48:  # a sign, or not ASCII
            letter = utf8[at]
            if 0xC3 <= letter <= 0xE1 and traits[code_point_at(utf8, np.uint64(at))[0]] & ACCENTED:
                forms = 3
            if not is_spelt(utf8, at, start, end):
                continue
        # Masks, not a branch: the eighth byte falls anywhere in a name.
        full = np.uint64(0) - (bits >> np.uint64(6))
        token, bits = token ^ (token ^ hash_eight(token, eight)) & full, bits & np.uint64(63)
        eight, bits = eight & ~full | np.uint64(letter) << bits, bits + np.uint64(8)
    for form in range(forms if bits else 0):
        count = _put(
            out, count, hash_eight(token, eight) ^ np.uint64(form) * _FORM_SALT, start, end, share >> form, form
        )
    return count


@inlined
def _put(out: _Output, count: int, token: np.uint64, start: int, end: int, share: int, form: int) -> int:
    at = np.uint64(count)
    out.hashes[at], out.shares[at], out.forms[at] = token, max(share, 1), form
    out.spans[at, 0], out.spans[at, 1] = start, end
    return count + 1
