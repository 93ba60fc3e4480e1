"""What a language supplies: a Snowball stemmer, and a list of its most common words."""

import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

import Stemmer

NO_LANGUAGE = "none"
LANGUAGES: tuple[str, ...] = (*Stemmer.algorithms(), NO_LANGUAGE)
# Codes depend on these, so a model records them.
TEXT_RULES = {"unicode": unicodedata.unidata_version, "stemmer": Stemmer.version()}

_SAME_WORDS = {"porter": "english", "dutch_porter": "dutch"}


def stems(words: list[bytes], language: str) -> list[bytes]:
    # A stemmer must not be shared between threads, and with no cache of its own it is cheap to make.
    stemmed: list[bytes] = Stemmer.Stemmer(language, 0).stemWords(words)
    return stemmed


@cache
def common_words(language: str) -> str:
    """Words that say little about any text, separated by spaces."""
    lists: dict[str, str] = tomllib.loads(files(__package__).joinpath("common_words.toml").read_text("utf-8"))
    return lists.get(_SAME_WORDS.get(language, language), "")
