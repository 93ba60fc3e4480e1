"""From words to the hashes of their stems."""

from collections.abc import Callable, Sequence
from threading import Lock

import numpy as np

from sketchcore.arrays import Bools, Bytes, Hashes, Ints, appended
from sketchcore.compiled import inlined, kernel
from sketchcore.hash_table import HashTable
from sketchcore.text.characters import code_point_at
from sketchcore.text.folding import JOINER, unaccented
from sketchcore.text.languages import AUTO, NO_LANGUAGE, WORDS_PER_CALL, common_words, stems
from sketchcore.text.spellings import is_spelt, span_of, spell
from sketchcore.text.tokens import Form, Tokens
from sketchcore.text.words import hash_spaced

type Stem = Callable[[Tokens, Ints], Hashes]

# Fewer words are stemmed sooner than looked up. Past the most, a new word is seldom met again.
_FEWEST_TO_LOOK_UP, _MOST_REMEMBERED = 64, 1 << 18
_LONGEST_STEMMED = 128  # bytes; some stemmers take quadratic time
# The English stemmer changes no word that ends otherwise, which spares it a third of the new words.
_ENGLISH_ENDINGS = "s e y ed ing al ful ll li ti ci gi er tor ion ism ist ant ent ic".split()

# Each script's code points, under the language that is taken for it until the collection shows another.
_SCRIPTS = {
    "english": ((0x41, 0x2AF), (0x1E00, 0x1EFF)),
    "greek": ((0x370, 0x3FF), (0x1F00, 0x1FFF)),
    "russian": ((0x400, 0x52F),),
    "armenian": ((0x530, 0x58F),),
    NO_LANGUAGE: ((0x590, 0x5FF),),  # Hebrew
    "arabic": ((0x600, 0x6FF),),
    "hindi": ((0x900, 0x97F),),
    "tamil": ((0xB80, 0xBFF),),
}
# Other kinds of word: one that only loses its accents, one that is its own term, and one of Latin letters in ASCII.
_UNSTEMMED, _AS_WRITTEN, _ASCII = range(len(_SCRIPTS), len(_SCRIPTS) + 3)
_UNACCENTED, _LITERAL = int(Form.UNACCENTED), int(Form.LITERAL)
_AT, _UNDERSCORE = b"@_"


def _script_table() -> Bytes:
    scripts = np.full(0x2000, _AS_WRITTEN, np.uint8)
    for script, ranges in enumerate(_SCRIPTS.values()):
        for first, last in ranges:
            scripts[first : last + 1] = script
    return scripts


def _ending_table(endings: Sequence[str]) -> Bools:
    """Whether a word may have one of `endings`, by the low five bits of each of its last three letters."""
    table = np.zeros(32**3, np.bool_)
    for ending in endings:
        letters = sum((letter & 31) << 5 * place for place, letter in enumerate(reversed(ending.encode())))
        table[letters :: 32 ** len(ending)] = True
    return table


_SCRIPT_OF, _ENGLISH_TABLE, _ANY_ENDING = _script_table(), _ending_table(_ENGLISH_ENDINGS), _ending_table([""])


class Stemmers:
    """The stemmers for each script, commonest language first. A word's script chooses, so a query needs no naming."""

    def __init__(self, setting: str, languages: Sequence[str]) -> None:
        self._by_kind = {_UNSTEMMED: [NO_LANGUAGE]}
        scripts = {language: _scripts_of(language) for language in languages}
        for script, usual in enumerate(_SCRIPTS):
            found = [language for language in languages if script in scripts[language]]
            self._by_kind[script] = (found or [usual]) if setting == AUTO else [setting]
        self._by_kind[_ASCII] = self._by_kind[0]
        self._endings = _ENGLISH_TABLE if self._by_kind[_ASCII] == ["english"] else _ANY_ENDING

    def hashes(self, tokens: Tokens, positions: Ints, terms: HashTable | None = None, language: str = "") -> Hashes:
        """The tokens' terms, which have no accents.

        Where languages share a script, `language` wins. Without one, the first stem that is among `terms` does.
        """
        hashes = tokens.hashes[positions]
        kinds, present = _kinds(tokens.utf8, tokens.spans, tokens.forms, positions, self._endings)
        for kind in [kind for kind in self._by_kind if present >> kind & 1]:
            places, languages = (kinds == kind).nonzero()[0], self._by_kind[kind]
            for first in range(0, len(places), WORDS_PER_CALL):
                some = places[first : first + WORDS_PER_CALL]
                words = _spellings(tokens, positions[some])
                if len(languages) > 1 and terms is not None:
                    hashes[some] = _first_known(words, languages, terms)
                else:
                    hashes[some] = _term_hashes(words, [language] if language in languages else languages[:1])
        return hashes


class KnownStems:
    """Words that a model lacks and that have been stemmed before. A young model lacks nearly all of them."""

    def __init__(self) -> None:
        self._words, self._stems, self._lock = HashTable(), np.zeros(0, np.uint64), Lock()

    def hashes(self, tokens: Tokens, positions: Ints, stem: Stem) -> Hashes:
        """As `stem`, for distinct words. A thread that finds another at work here does without."""
        if not (_FEWEST_TO_LOOK_UP <= len(positions) <= _MOST_REMEMBERED and self._lock.acquire(blocking=False)):
            return stem(tokens, positions)
        try:
            words, remembered = tokens.hashes[positions], len(self._words)
            numbers = self._words.find(words)
            new = np.flatnonzero(numbers < 0)
            numbers[new] = np.arange(remembered, remembered + len(new))
            self._stems = appended(self._stems, remembered, stem(tokens, positions[new]))
            self._words.intern(words[new[: _MOST_REMEMBERED - remembered]])
            return self._stems[numbers]
        finally:
            self._lock.release()


def _scripts_of(language: str) -> set[int]:
    return {int(_SCRIPT_OF[ord(word[0])]) for word in common_words(language).split()}


def _spellings(tokens: Tokens, positions: Ints) -> list[bytes]:
    spaced = spell(tokens.utf8, tokens.spans, positions, True).tobytes().lower()
    words = spaced.split()
    if not spaced.isascii():
        for place in np.flatnonzero(tokens.forms[positions] == Form.UNACCENTED).tolist():
            words[place] = unaccented(words[place])
    return words


def _term_hashes(words: list[bytes], languages: Sequence[str]) -> Hashes:
    for language in languages:
        words = words if language == NO_LANGUAGE else stems(words, language)
    return hash_spaced(unaccented(b" ".join(words)), len(words))


def _first_known(words: list[bytes], languages: Sequence[str], terms: HashTable) -> Hashes:
    """A word that no language knows goes through all their stemmers, so that its forms meet whichever is right."""
    hashes = _term_hashes(words, languages)
    for language in reversed(languages):
        own = _term_hashes(words, [language])
        np.copyto(hashes, own, where=terms.find(own) >= 0)
    return hashes


@kernel
def _kinds(utf8: Bytes, spans: Ints, forms: Bytes, positions: Ints, endings: Bools) -> tuple[Bytes, int]:
    """Each token's script or other kind, and a bit for each kind that occurs."""
    kinds, present = np.full(len(positions), _AS_WRITTEN, np.uint8), 0
    for i in range(len(positions)):
        start, end = span_of(spans, positions[i])
        # Scripts from U+3000 on have no stemmer, and Chinese is full of new pairs.
        if forms[positions[i]] != _LITERAL and utf8[start] < 0xE3:
            kinds[i] = _kind(utf8, start, end, endings)
        if forms[positions[i]] == _UNACCENTED and kinds[i] == _AS_WRITTEN:
            kinds[i] = _UNSTEMMED
        present |= 1 << kinds[i]
    return kinds, present


@inlined
def _kind(utf8: Bytes, start: int, end: int, endings: Bools) -> int:
    """A word with a digit or a sign is a name, and has no ending to remove."""
    first, length, ending, is_ascii = start, 0, 0, True
    for at in range(start, end):
        byte = utf8[at]
        if byte > _AT and byte != _UNDERSCORE:
            first, length = first if length else at, length + 1
            ending, is_ascii = (ending << 5 | byte & 31) & 0x7FFF, is_ascii & (byte < 0x80)
        elif byte == JOINER or is_spelt(utf8, at, start, end):
            return _AS_WRITTEN
    if length > _LONGEST_STEMMED:
        return _AS_WRITTEN
    if is_ascii:
        return _ASCII if endings[ending] else _AS_WRITTEN
    point = code_point_at(utf8, np.uint64(first))[0] if utf8[first] >= 0x80 else np.int64(utf8[first])
    return _SCRIPT_OF[point] if point < len(_SCRIPT_OF) else _AS_WRITTEN
