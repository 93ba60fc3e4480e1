"""Which languages a collection is written in, and which of them each word and text belongs to.

Only a sample is named, by py3langid. What its words then say is enough to place every other text.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from sketchcore.arrays import Ints
from sketchcore.hash_table import HashTable
from sketchcore.text.languages import common_words, foreign_words
from sketchcore.text.tokens import Tokens

# By ISO 639 code. Any other language keeps its code for a name.
_NAMES = dict(
    pair.split(":")
    for pair in """ar:arabic ary:arabic arz:arabic hy:armenian eu:basque ca:catalan cs:czech da:danish nl:dutch
    en:english eo:esperanto et:estonian fi:finnish fr:french de:german el:greek hi:hindi hu:hungarian
    id:indonesian ms:indonesian ga:irish it:italian lt:lithuanian ne:nepali no:norwegian nb:norwegian
    nn:norwegian fa:persian pl:polish pt:portuguese ro:romanian ru:russian sr:serbian hr:serbian bs:serbian
    st:sesotho es:spanish sv:swedish ta:tamil tr:turkish yi:yiddish ja:japanese ko:korean th:thai vi:vietnamese
    he:hebrew uk:ukrainian bg:bulgarian zh:chinese wuu:chinese yue:chinese""".split()
)
_CHARACTERS = 400  # of each text
_LEAST_CONFIDENCE = 0.5
# Short texts are often misnamed, so a language needs many texts, or a large share of a few.
_LEAST_TEXTS, _LEAST_SHARE, _SURE_SHARE = 50, 0.02, 0.2
_WORD = re.compile(r"[^\W\d_]+")


def looks_foreign(text: str) -> bool:
    """A quick guess that a text is not in English, for deciding whether to load the language identifier.

    >>> looks_foreign("Der Drucker klemmt"), looks_foreign("A café in the van")
    (True, False)
    """
    words = set(_WORD.findall(text[:_CHARACTERS].lower()))
    foreign = words & foreign_words() | {word for word in words if not word.isascii()}
    return len(foreign) > len(words & _english_words())


def name_languages(sample: Sequence[str], texts: int) -> tuple[tuple[str, ...], Ints]:
    """The languages of so many `texts`, commonest first, and each sampled text's place among them, or -1."""
    if sum(map(looks_foreign, sample)) <= _LEAST_SHARE / 2 * len(sample):
        return ("english",), np.zeros(len(sample), np.int64)
    names = [_name(text) for text in sample]
    counts = Counter(filter(None, names))
    least = counts.total() * min(max(_LEAST_SHARE, _LEAST_TEXTS / texts), _SURE_SHARE)
    languages = tuple(name for name, count in counts.most_common() if count >= least) or ("english",)
    return languages, np.array([languages.index(name) if name in languages else -1 for name in names], np.int64)


class WordLanguages:
    """How each word of a named sample divides among the languages, were they all of one size."""

    def __init__(self, sample: Tokens, languages: Ints) -> None:
        named = np.repeat(languages, np.diff(sample.offsets))
        self._words = HashTable()
        words = self._words.intern(sample.hashes[named >= 0])
        # The last column stays empty, for the words that the sample lacks.
        counts = np.zeros((languages.max() + 1, len(self._words) + 1), np.float32)
        np.add.at(counts, (named[named >= 0], words), 1)
        rates = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        self._shares = rates / np.maximum(rates.sum(axis=0), np.finfo(np.float32).tiny)

    def place(self, tokens: Tokens) -> tuple[Ints, Ints]:
        """The language of each text, by a vote of its words, and of each token. A new word goes with its text."""
        words, count = self._words.find(tokens.hashes), len(tokens.offsets) - 1
        texts = np.repeat(np.arange(count), np.diff(tokens.offsets))
        of_texts = np.argmax([np.bincount(texts, shares[words], count) for shares in self._shares], axis=0)
        return of_texts, np.where(words >= 0, self._shares.argmax(axis=0)[words], of_texts[texts])


@cache
def _english_words() -> frozenset[str]:
    return frozenset(common_words("english").split())


def _name(text: str) -> str | None:
    code, confidence = _identifier().classify(text[:_CHARACTERS])
    return _NAMES.get(code, str(code)) if confidence > _LEAST_CONFIDENCE and _WORD.search(text) else None


@cache
def _identifier() -> Any:
    # It takes a second and 100 MB to load, which an English collection never pays.
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
