"""Which term each word stands for. A word is a token as written; a term is its stem."""

from collections.abc import Sequence

import numpy as np

from sketchcore.arrays import Bytes, Hashes, Ints, appended, with_room
from sketchcore.compiled import kernel
from sketchcore.hash_table import HashTable, empty_table, interned, number_of
from sketchcore.text.bags import Bags, count_terms
from sketchcore.text.characters import is_unspaced
from sketchcore.text.reader import Reader
from sketchcore.text.stemming import KnownStems
from sketchcore.text.survey import Survey
from sketchcore.text.tokens import Form, Tokens


class Vocabulary:
    """A fixed set of terms. It lists the words known to have them as stems, so only other words need the stemmer."""

    def __init__(
        self, reader: Reader, term_hashes: Hashes, word_hashes: Hashes, word_terms: Ints, spellings: Bytes
    ) -> None:
        self.reader = reader
        self.terms, self.words = HashTable(term_hashes), HashTable(word_hashes)
        self.word_terms = word_terms
        self.spellings = spellings  # each term's most frequent word, if it is one to show, and a space after it
        self._spelling_bounds = np.flatnonzero(np.append(np.uint8(32), spellings) == 32)

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def spelling_lengths(self) -> Ints:
        return np.diff(self._spelling_bounds) - 1

    def spelling(self, term: int) -> str:
        return self.spellings[self._spelling_bounds[term] : self._spelling_bounds[term + 1] - 1].tobytes().decode()

    def hashes_of(self, terms: Ints, new_terms: Hashes) -> Hashes:
        """The hashes of terms numbered as in `Bags`."""
        hashes, is_new = np.empty(len(terms), np.uint64), terms >= len(self)
        hashes[is_new], hashes[~is_new] = new_terms[terms[is_new] - len(self)], self.terms.keys[terms[~is_new]]
        return hashes

    def count(self, texts: Sequence[str], known_stems: KnownStems | None = None) -> Bags:
        tokens = self.reader.tokenise(texts)
        return count_terms(tokens, *self.terms_of(tokens, known_stems), len(self))

    def terms_of(self, tokens: Tokens, known_stems: KnownStems | None = None) -> tuple[Ints, Hashes]:
        """Each token's term, numbered as in `Bags`, and the hashes of the new ones."""
        terms, unlisted, words = _listed_terms(tokens.hashes, self.words.slots, self.words.keys, self.word_terms)
        if not len(words):
            return terms, np.zeros(0, np.uint64)
        stems = known_stems.hashes(tokens, words, self._stem) if known_stems else self._stem(tokens, words)
        return terms, _fill_in_terms(terms, unlisted, stems, self.terms.slots, self.terms.keys)

    def _stem(self, tokens: Tokens, positions: Ints) -> Hashes:
        return self.reader.stem(tokens, positions, self.terms)


class Lexicon:
    """Every word and term of a corpus, gathered as it is read. A vocabulary is a selection from it."""

    def __init__(self, survey: Survey) -> None:
        self._reader, self._word_languages, self._unspaced_words = survey
        self._words, self._terms = HashTable(), HashTable()
        self._spellings: list[bytes] = []
        self._word_terms: Ints = np.zeros(0, np.int32)
        self._word_counts: Ints = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self._terms)

    @property
    def term_hashes(self) -> Hashes:
        return self._terms.keys

    def count(self, texts: Sequence[str], language: str = "") -> tuple[Bags, Ints]:
        """Also each text's language. New words are stemmed in their own languages, unless one is named."""
        tokens = self._reader.tokenise(texts)
        words, known = self._words.find(tokens.hashes), len(self._words)
        unknown = np.flatnonzero(words < 0)
        words[unknown] = self._words.intern(tokens.hashes[unknown])
        occurrences = np.empty(len(self._words) - known, np.int64)
        occurrences[words[unknown] - known] = unknown
        self._spellings += tokens.spellings(occurrences)
        for word in (known + np.flatnonzero(tokens.forms[occurrences] != Form.STEMMED)).tolist():
            self._spellings[word] = b""  # another term shows this word

        if self._word_languages and not language:
            languages, token_languages = self._word_languages.place(tokens)
            stems = np.empty(len(occurrences), np.uint64)
            for number, name in enumerate(self._reader.languages):
                own = token_languages[occurrences] == number
                stems[own] = self._reader.stem(tokens, occurrences[own], None, name)
        else:
            languages, stems = np.zeros(len(texts), np.int64), self._reader.stem(tokens, occurrences, None, language)
        self._word_terms = appended(self._word_terms, known, self._terms.intern(stems))
        self._word_counts = with_room(self._word_counts, len(self._words))
        np.add.at(self._word_counts, words, 1)
        return count_terms(tokens, self._word_terms[words], self._terms.keys[:0], len(self)), languages

    def vocabulary(self, terms: Ints) -> Vocabulary:
        """The vocabulary whose term `i` is this lexicon's `terms[i]`."""
        renumbered = np.full(len(self), -1, np.int32)
        renumbered[terms] = np.arange(len(terms))
        word_terms = renumbered[self._word_terms[: len(self._words)]]
        words = np.flatnonzero(word_terms >= 0)
        # Frequent words first: they get the table's best slots, and the first word of a term is its usual spelling.
        words = words[np.argsort(-self._word_counts[words], kind="stable")]
        shown_first = words[np.argsort([not self._spellings[word] for word in words.tolist()], kind="stable")]
        usual = shown_first[np.unique(word_terms[shown_first], return_index=True)[1]]
        spellings = np.frombuffer(b"".join(self._shown(word) + b" " for word in usual.tolist()), np.uint8)
        return Vocabulary(self._reader, self._terms.keys[terms], self._words.keys[words], word_terms[words], spellings)

    def _shown(self, word: int) -> bytes:
        spelling = self._spellings[word]
        if self._unspaced_words is None or spelling.isascii() or not is_unspaced(spelling.decode()[0]):
            return spelling
        return self._unspaced_words.get(int(self._words.keys[word]), b"")


@kernel
def _listed_terms(hashes: Hashes, slots: Ints, words: Hashes, word_terms: Ints) -> tuple[Ints, Ints, Ints]:
    """Each token's term, the positions of the tokens that are not listed, and one position for each distinct one.

    For those, the term is a place in the last of the three.
    """
    terms, unlisted, count = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int64), 0
    for position in range(np.uint64(len(hashes))):
        word = number_of(slots, words, hashes[position])
        if word >= 0:
            terms[position] = word_terms[np.uint64(word)]
        else:
            unlisted[count] = position
            count += 1
    other_slots, others = empty_table(count)
    occurrences, distinct = np.empty(count, np.int64), 0
    for position in unlisted[:count]:
        occurrences[distinct] = position  # it stays only if the token is new
        terms[position], distinct = interned(other_slots, others, distinct, hashes[position])
    return terms, unlisted[:count], occurrences[:distinct]


@kernel
def _fill_in_terms(terms: Ints, unlisted: Ints, stems: Hashes, slots: Ints, known: Hashes) -> Hashes:
    """Give the unlisted tokens the terms of their stems, in place, and return the hashes of the new terms."""
    new_slots, new_terms = empty_table(len(stems))
    stem_terms, count = np.empty(len(stems), np.int32), 0
    for i in range(len(stems)):
        stem_terms[i] = number_of(slots, known, stems[i])
        if stem_terms[i] < 0:
            number, count = interned(new_slots, new_terms, count, stems[i])
            stem_terms[i] = len(known) + number
    for position in unlisted:
        terms[position] = stem_terms[terms[position]]
    return new_terms[:count]
