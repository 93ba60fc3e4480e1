"""Which term each word stands for. A word is a token as written; a term is its stem."""

from collections.abc import Sequence

import numpy as np

from sketchcore.arrays import Bytes, Hashes, Ints, with_room
from sketchcore.compiled import kernel
from sketchcore.hash_table import HashTable
from sketchcore.text.bags import Bags, count_terms
from sketchcore.text.languages import NO_LANGUAGE, stems
from sketchcore.text.tokens import Tokens, hash_words, tokenise

_WORDS_PER_STEMMING = 4096  # the stemmer holds the GIL for a whole call


class Vocabulary:
    """A fixed set of terms. It lists the words known to have them as stems, so only other words need the stemmer."""

    def __init__(
        self, stemmer: str, term_hashes: Hashes, word_hashes: Hashes, word_terms: Ints, spellings: Bytes
    ) -> None:
        self.stemmer = stemmer
        self.terms, self.words = HashTable(term_hashes), HashTable(word_hashes)
        self.word_terms = word_terms
        self.spellings = spellings  # each term's most frequent word, and a space after it
        self._spelling_bounds = np.flatnonzero(np.append(np.uint8(32), spellings) == 32)

    def __len__(self) -> int:
        return len(self.terms)

    def spelling(self, term: int) -> str:
        return self.spellings[self._spelling_bounds[term] : self._spelling_bounds[term + 1] - 1].tobytes().decode()

    def hashes_of(self, terms: Ints, new_terms: Hashes) -> Hashes:
        """The hashes of terms numbered as in `Bags`."""
        hashes, is_new = np.empty(len(terms), np.uint64), terms >= len(self)
        hashes[is_new], hashes[~is_new] = new_terms[terms[is_new] - len(self)], self.terms.keys[terms[~is_new]]
        return hashes

    def count(self, texts: Sequence[str]) -> Bags:
        tokens = tokenise(texts)
        return count_terms(tokens.offsets, *self.terms_of(tokens), len(self))

    def terms_of(self, tokens: Tokens) -> tuple[Ints, Hashes]:
        """Each token's term, numbered as in `Bags`, and the hashes of the new ones."""
        terms = self.words.find(tokens.hashes)
        unknown = _words_to_terms(terms, self.word_terms)
        if not len(unknown):
            return terms, tokens.hashes[:0].copy()
        words, occurrences = _meet(HashTable(), tokens, unknown)
        hashes = _stem_hashes(tokens, occurrences, self.stemmer)
        word_terms, new_terms = self.terms.find(hashes), HashTable()
        is_new = word_terms < 0
        word_terms[is_new] = len(self) + new_terms.intern(hashes[is_new])
        terms[unknown] = word_terms[words]
        return terms, new_terms.keys


class Lexicon:
    """Every word and term of a corpus, gathered as it is read. A vocabulary is a selection from it."""

    def __init__(self, stemmer: str) -> None:
        self._stemmer = stemmer
        self._words, self._terms = HashTable(), HashTable()
        self._spellings: list[bytes] = []
        self._word_terms: Ints = np.zeros(0, np.int32)
        self._word_counts: Ints = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self._terms)

    @property
    def term_hashes(self) -> Hashes:
        return self._terms.keys

    def count(self, texts: Sequence[str]) -> Bags:
        tokens = tokenise(texts)
        words, known = self._words.find(tokens.hashes), len(self._words)
        unknown = np.flatnonzero(words < 0)
        words[unknown], occurrences = _meet(self._words, tokens, unknown)
        self._spellings += tokens.spellings(occurrences)
        self._word_terms = with_room(self._word_terms, len(self._words))
        self._word_terms[known : len(self._words)] = self._terms.intern(
            _stem_hashes(tokens, occurrences, self._stemmer)
        )
        self._word_counts = with_room(self._word_counts, len(self._words))
        np.add.at(self._word_counts, words, 1)
        return count_terms(tokens.offsets, self._word_terms[words], self._terms.keys[:0], len(self))

    def vocabulary(self, terms: Ints) -> Vocabulary:
        """The vocabulary whose term `i` is this lexicon's `terms[i]`."""
        renumbered = np.full(len(self), -1, np.int32)
        renumbered[terms] = np.arange(len(terms))
        word_terms = renumbered[self._word_terms[: len(self._words)]]
        words = np.flatnonzero(word_terms >= 0)
        # Frequent words first: they get the table's best slots, and the first word of a term is its usual spelling.
        words = words[np.argsort(-self._word_counts[words], kind="stable")]
        usual = words[np.unique(word_terms[words], return_index=True)[1]]
        spellings = np.frombuffer(b"".join(self._spellings[word] + b" " for word in usual.tolist()), np.uint8)
        return Vocabulary(self._stemmer, self._terms.keys[terms], self._words.keys[words], word_terms[words], spellings)


def _meet(words: HashTable, tokens: Tokens, unknown: Ints) -> tuple[Ints, Ints]:
    """Add the tokens at `unknown` to a table that lacks them. Returns their numbers, and a token for each new word."""
    known = len(words)
    numbers = words.intern(tokens.hashes[unknown])
    an_occurrence = np.empty(len(words) - known, np.int64)
    an_occurrence[numbers - known] = unknown
    return numbers, an_occurrence


def _stem_hashes(tokens: Tokens, positions: Ints, stemmer: str) -> Hashes:
    hashes = tokens.hashes[positions]
    if stemmer != NO_LANGUAGE:
        alphabetic = _alphabetic(tokens.utf8, tokens.spans, positions)
        for first in range(0, len(alphabetic), _WORDS_PER_STEMMING):
            some = alphabetic[first : first + _WORDS_PER_STEMMING]
            hashes[some] = hash_words(stems(tokens.spellings(positions[some]), stemmer))
    return hashes


@kernel
def _alphabetic(utf8: Bytes, spans: Ints, positions: Ints) -> Ints:
    """Which tokens start below U+3000. No stemmer knows a later script, and Chinese is full of new pairs."""
    some, count = np.empty(len(positions), np.int64), 0
    for i in range(len(positions)):
        some[count] = i
        count += utf8[spans[positions[i], 0]] < 0xE3
    return some[:count]


@kernel
def _words_to_terms(words: Ints, word_terms: Ints) -> Ints:
    """Replace each word by its term, in place, and return the positions of the unknown ones."""
    unknown, count = np.empty(len(words), np.int64), 0
    for position in range(len(words)):
        if words[position] >= 0:
            words[position] = word_terms[np.uint64(words[position])]
        else:
            unknown[count] = position
            count += 1
    return unknown[:count]
