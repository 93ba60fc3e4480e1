"""Find the words of a script without spaces, with no dictionary, so that its terms can be shown as words.

A word is followed and preceded by many different characters, and a fragment by few. So the entropy of what comes
next rises at a word's end, and the division with the greatest rises is taken.
"""

from collections import Counter

import numpy as np

from sketchcore.arrays import Bools, Floats, Ints
from sketchcore.compiled import kernel
from sketchcore.text.folding import JOINER
from sketchcore.text.tokens import Tokens

_LONGEST_WORD, _MOST_PAIRS = 6, 1 << 18


def words_of_pairs(tokens: Tokens) -> dict[int, bytes]:
    """By the hash of a pair of characters: the word in which it mostly stands, if there is one."""
    starts, ends = tokens.spans.T
    # A pair's token follows that of its first character, and reaches past the joiner.
    is_pair = (starts[1:] == starts[:-1]) & (ends[1:] > ends[:-1]) & (tokens.utf8[ends[:-1]] == JOINER)
    pairs = 1 + np.flatnonzero(is_pair)[:_MOST_PAIRS]
    if not len(pairs):
        return {}
    # The characters in order, each run between two gaps. A gap is unlike any other character.
    places = np.union1d(pairs - 1, pairs + 1)
    places = np.insert(np.append(places, -1), np.flatnonzero(~np.isin(places - 1, pairs)), -1)
    characters = np.unique(tokens.hashes[places], return_inverse=True)[1]
    characters[places < 0] = len(places) + np.arange(np.count_nonzero(places < 0))
    lengths = _best_lengths(_autonomies(characters, places < 0))

    spellings, pair_hashes = tokens.spellings(places), tokens.hashes.take(places + 1, mode="clip").tolist()
    found: Counter[tuple[int, bytes]] = Counter()
    for first in np.flatnonzero(lengths > 1).tolist():
        last = first + int(lengths[first])
        found.update((pair, b"".join(spellings[first:last])) for pair in pair_hashes[first : last - 1])
    totals = Counter(tokens.hashes[pairs].tolist())
    return {pair: word for (pair, word), count in found.items() if 2 * count > totals[pair]}


def _autonomies(characters: Ints, is_gap: Bools) -> Floats:
    """`[n - 1, i]` is how well the `n` characters from `i` on stand alone, against others of that length."""
    autonomies = np.full((_LONGEST_WORD, len(characters)), -np.inf)
    gaps = np.append(0, np.cumsum(is_gap))
    grams, after, before = characters, np.zeros(len(characters)), np.zeros(len(characters))
    for length in range(1, min(_LONGEST_WORD, len(characters) - 2) + 1):
        longer = np.unique(grams[:-1] << 32 | characters[length:], return_inverse=True)[1]
        own_after, own_before = (
            np.append(_entropies(grams[:-1], longer), 0),
            np.append(0, _entropies(grams[1:], longer)),
        )
        rises = own_after - after[: len(grams)] + own_before - before[-len(grams) :]
        whole = np.flatnonzero(gaps[length:] == gaps[:-length])
        if len(whole):
            distinct = whole[np.unique(grams[whole], return_index=True)[1]]
            # What occurs once has no entropy to judge it by.
            whole = whole[(np.bincount(grams)[grams[whole]] > 1) | (length == 1)]
            autonomies[length - 1, whole] = rises[whole] - rises[distinct].mean()
        grams, after, before = longer, own_after, own_before
    autonomies[0, is_gap] = 0
    return autonomies


def _entropies(grams: Ints, longer: Ints) -> Floats:
    """For each of `grams`, the entropy of the `longer` ones that its occurrences grow into."""
    counts = np.bincount(grams)[grams]
    entropies: Floats = np.bincount(grams, np.log(counts / np.bincount(longer)[longer]))[grams] / counts
    return entropies


@kernel
def _best_lengths(autonomies: Floats) -> Ints:
    """In the division with the most autonomous words, the length of the one that starts at each character, or 0."""
    count = autonomies.shape[1]
    best, choices = np.zeros(count + 1), np.ones(count, np.int64)
    for first in range(count - 1, -1, -1):
        best[first] = -np.inf
        for length in range(1, min(len(autonomies), count - first) + 1):
            total = length * autonomies[length - 1, first] + best[first + length]
            if total > best[first]:
                best[first], choices[first] = total, length
    lengths, first = np.zeros(count, np.int64), 0
    while first < count:
        lengths[first] = choices[first]
        first += choices[first]
    return lengths
