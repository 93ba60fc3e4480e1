"""The definition of a copy in plain Python, and texts whose similarities are known."""

import random

from sketchcore.text.characters import LETTER, MARK, UNSPACED, character_roles, normalised
from sketchcore.text.markup import shown_text

_SPACES = dict.fromkeys(map(ord, "\t\n\v\f\r\x85\u1680\u200b\u2028\u2029\x1e"), " ")
_SPACES |= str.maketrans("‘’‚‛ʼ′“”„‟‐‒–—−", "'" * 6 + '"' * 4 + "-" * 5)


def _pieces(run):
    """Split what stands between two spaces at each character of a script without spaces."""
    if run.isascii():
        return [run]
    pieces = [""]
    for character in run:
        role = _role(character)
        if role == UNSPACED or (pieces[-1] and _role(pieces[-1][0]) == UNSPACED and role != MARK):
            pieces.append("")
        pieces[-1] += character
    return pieces


def _role(character):
    return character_roles()[ord(character)]


def _words_in(token):
    return 0.5 if _role(token[0]) == UNSPACED else any(_role(character) == LETTER for character in token)


def shingle_set(text):
    runs = normalised(shown_text(text, addresses=True)).translate(_SPACES).split(" ")
    tokens = [token for run in runs for piece in _pieces(run) if (token := piece.rstrip(".,;:!。、"))]
    words = sum(map(_words_in, tokens))
    if words < 20:
        return {("whole text", *tokens)} if words else set()
    return set(zip(tokens, tokens[1:], tokens[2:], strict=False))


def jaccard(one, other):
    one, other = shingle_set(one), shingle_set(other)
    return len(one & other) / max(len(one | other), 1)


def greedy_originals(count, pairs):
    """For each text, the earliest kept one among its (later, earlier) `pairs`, or -1."""
    originals = [-1] * count
    for later, earlier in sorted(pairs):
        if originals[later] == originals[earlier] == -1:
            originals[later] = earlier
    return originals


def passage(seed, words=62):
    """Passages of different seeds share no shingle."""
    return " ".join(f"w{number}" for number in random.Random(seed).sample(range(100_000), words))


def reworded(text, count, tag="new"):
    """With other last words. For a passage of 62 words, the similarity is (60 - count) / (60 + count)."""
    words = text.split()
    return " ".join(words[: len(words) - count] + [f"{tag}{place}" for place in range(count)])
