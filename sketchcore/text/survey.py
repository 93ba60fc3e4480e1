"""What a sample of a collection shows about how to read all of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchcore.counter_hash import Stream
from sketchcore.text.emphasis import learn_boilerplate
from sketchcore.text.identification import WordLanguages, name_languages
from sketchcore.text.languages import AUTO
from sketchcore.text.markup import shown_text
from sketchcore.text.reader import DocumentReader, Reader, read_words
from sketchcore.text.segmentation import words_of_pairs

# So many texts are read, and so many characters at each end of a long one.
_SAMPLE, _END = 4096, 4000


class Survey(NamedTuple):
    reader: Reader
    word_languages: WordLanguages | None = None  # only where there are several
    unspaced_words: dict[int, bytes] | None = None  # how to show the terms of scripts without spaces


def survey(texts: Sequence[str], language: str, stream: Stream) -> Survey:
    """Learn the boilerplate, the languages if `language` leaves them open, and the words of scripts without spaces."""
    sample = [_ends(shown_text(texts[row])) for row in stream.permutation(len(texts))[:_SAMPLE].tolist()]
    languages, named = name_languages(sample, len(texts)) if language == AUTO else ((language,), np.zeros(0, np.int64))
    reader = DocumentReader(language, languages, learn_boilerplate(read_words(sample)))
    tokens = reader.tokenise(sample)
    return Survey(reader, WordLanguages(tokens, named) if len(languages) > 1 else None, words_of_pairs(tokens))


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _END else f"{text[:_END]} {text[-_END:]}"
