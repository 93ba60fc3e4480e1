"""How a model reads: which tokens a text has, how much each counts, and which term each stands for."""

from collections.abc import Sequence, Sized

import numpy as np

from sketchcore.arrays import Bytes, Hashes, Ints
from sketchcore.compiled import kernel
from sketchcore.hash_table import HashTable
from sketchcore.text.emphasis import word_shares
from sketchcore.text.folding import fold, foldings, standardised
from sketchcore.text.markup import shown_texts
from sketchcore.text.names import read_names
from sketchcore.text.plain import PlainReader
from sketchcore.text.stemming import Stemmers
from sketchcore.text.tokens import Tokens
from sketchcore.text.words import BLOCK, Words, find_words

type Reader = PlainReader | DocumentReader

_PADDING = " " * BLOCK  # so that kernels may look ahead


class DocumentReader:
    """Reads what a page shows, weighs titles up and boilerplate down, and knows names, accents and several languages.

    >>> reader = DocumentReader("auto", ["english"], boilerplate=np.zeros(0, np.uint64))
    >>> tokens = reader.tokenise(["<p>Fix <b>readFile</b> in C++</p>"])
    >>> b" ".join(tokens.spellings(np.arange(6))), (tokens.shares / 32).tolist()
    (b'fix readfile read file in c++', [1.0, 1.0, 0.5, 0.5, 1.0, 1.0])
    """

    def __init__(self, setting: str, languages: Sequence[str], boilerplate: Hashes) -> None:
        self.languages = tuple(languages)
        self.boilerplate = HashTable(boilerplate, least_slots=16 << len(boilerplate).bit_length())
        self.stem = Stemmers(setting, languages).hashes

    def tokenise(self, texts: Sequence[str]) -> Tokens:
        utf8, bounds = _encode(shown_texts(texts))
        return Tokens(*_read(utf8, bounds, foldings().traits, self.boilerplate.slots, self.boilerplate.keys), utf8)


def read_words(texts: Sequence[str]) -> Words:
    """The words that a `DocumentReader` starts from, in texts without markup."""
    return find_words(*_encode(texts))


def _encode(texts: Sequence[str]) -> tuple[Bytes, Ints]:
    """The texts end to end, each after a line break, and where each begins."""
    parts: Sequence[Sized] = texts
    if is_ascii := all(map(str.isascii, texts)):
        joined = "\n".join(["", *texts, _PADDING]).encode()
    else:
        parts = [text.encode() if text.isascii() else standardised(text).encode(errors="replace") for text in texts]
        joined = b"\n".join([b"", *parts, _PADDING.encode()])
    utf8, lengths = np.frombuffer(joined, np.uint8), np.fromiter(map(len, parts), np.int64, len(parts))
    return (utf8, _bounds(lengths)) if is_ascii else fold(utf8, _bounds(lengths))


@kernel
def _bounds(lengths: Ints) -> Ints:
    bounds = np.ones(len(lengths) + 1, np.int64)
    for text in range(len(lengths)):
        bounds[text + 1] = bounds[text] + lengths[text] + 1
    return bounds


@kernel
def _read(
    utf8: Bytes, bounds: Ints, traits: Bytes, slots: Ints, boilerplate: Hashes
) -> tuple[Ints, Hashes, Ints, Bytes, Bytes]:
    words = find_words(utf8, bounds)
    return read_names(words, word_shares(words, slots, boilerplate), traits)
