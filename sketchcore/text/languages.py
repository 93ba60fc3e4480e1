"""What a language supplies: a Snowball stemmer, and a list of its most common words."""

import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

import Stemmer

AUTO, NO_LANGUAGE = "auto", "none"
LANGUAGES: tuple[str, ...] = (AUTO, *Stemmer.algorithms(), NO_LANGUAGE)
# Codes depend on these, so a model records them.
TEXT_RULES = {"unicode": unicodedata.unidata_version, "stemmer": Stemmer.version()}

WORDS_PER_CALL = 4096  # the stemmer holds the GIL for a whole call

_SAME_WORDS = {"porter": "english", "dutch_porter": "dutch"}
# These are common words elsewhere, but in English they mean something.
_ENGLISH_TOO = """ale bat ben bet bio c care chi co com come comment con dan dat den die din dos e ed era est
eta eu go ha han hat ini io j k ma mar med men met min mint n non op os par per pro sig sin son ten till u v van
var vi volt w war y yang z zen""".split()


def stems(words: list[bytes], language: str) -> list[bytes]:
    # A stemmer must not be shared between threads, and with no cache of its own it is cheap to make.
    stemmed: list[bytes] = Stemmer.Stemmer(language, 0).stemWords(words)
    return stemmed


def common_words(language: str) -> str:
    """Words that say little about any text, separated by spaces. Not every language has a list."""
    return _lists().get(_SAME_WORDS.get(language, language), "")


@cache
def foreign_words() -> frozenset[str]:
    """The other languages' common words, less those that an English text may hold."""
    return frozenset(" ".join(_lists().values()).split()) - {*common_words("english").split(), *_ENGLISH_TOO}


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath("common_words.toml").read_text("utf-8"))
