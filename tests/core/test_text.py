import math
import unicodedata
from collections import Counter
from functools import reduce
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchcore.hash_table import HashTable
from sketchcore.text import stemming
from sketchcore.text.characters import LETTER, MARK, UNSPACED, character_roles, normalised
from sketchcore.text.corpus import read_corpus
from sketchcore.text.languages import LANGUAGES, common_words
from sketchcore.text.plain import PlainReader
from sketchcore.text.survey import Survey
from sketchcore.text.tokens import in_chunks
from sketchcore.text.weights import PRIOR_DOCUMENTS, weighted
from tests.support import texts

quick = settings(derandomize=True, deadline=None, max_examples=200)
mixed_texts = st.text(
    st.sampled_from("aB_9 -\n\0éß\u0301\u200dᾈ打印のก\u0e31कि한😀\ud800") | st.characters(), max_size=30
)


tokenise = PlainReader("none", "none").tokenise


def hash_words(words):
    """The stored format's hash, in plain Python."""
    return np.array(
        [reduce(lambda state, byte: (state ^ byte) * 0x9E3779B97F4A7C55 % 2**64, word, 0) for word in words], np.uint64
    )


def plain_corpus(some, language, stemmer):
    return read_corpus(some, Survey(PlainReader(stemmer, language)))


def words(text):
    tokens = tokenise([text])
    return [word.decode() for word in tokens.spellings(np.arange(len(tokens.hashes)))]


def plain_words(text):
    """The tokeniser's rules, a character at a time."""
    clusters = []
    for character in normalised(text):
        role = LETTER if character == "_" else character_roles()[ord(character)]
        if role == MARK and clusters:
            clusters[-1][1] += character
        else:
            clusters.append([role, character])
    found = []
    for role, run in groupby(clusters, lambda cluster: cluster[0]):
        parts = [part for _, part in run]
        if role == LETTER:
            found.append("".join(parts))
        elif role == UNSPACED:
            for place, part in enumerate(parts):
                found += [part, parts[place - 1] + part] if place else [part]
    return found if "".join(found).strip("_") else []


@quick
@given(st.lists(mixed_texts, max_size=4))
def test_the_compiled_tokeniser_follows_the_rules(some):
    tokens, expected = tokenise(some), [plain_words(text) for text in some]
    assert np.diff(tokens.offsets).tolist() == [*map(len, expected)]
    spelt = [word.encode() for each in expected for word in each]
    assert tokens.spellings(np.arange(len(spelt))) == spelt
    assert tokens.hashes.tolist() == hash_words(spelt).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't e-mail x_1, 3.5!", ["don", "t", "e", "mail", "x_1", "3", "5"]),
        (unicodedata.normalize("NFD", "Café") + " café", ["café", "café"]),
        ("STRASSE straße ＳＴＲＡẞＥ", ["strasse"] * 3),
        ("ΟΔΟΣ οδος", ["οδοσ", "οδοσ"]),
        ("İstanbul ﬁle co\u00adop", ["istanbul", "file", "coop"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("GPU打印。机", ["gpu", "打", "印", "打印", "机"]),
        ("กัน", ["กั", "น", "กัน"]),
        ("a\0b\ud800c\u00a0d😀e", ["a", "b", "c", "d", "e"]),
        ("?! ___ … \u0301", []),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected


def test_the_densest_texts_fit_the_buffers():
    assert len(tokenise(["打" * 1000, *"a" * 1000, "a " * 1000]).hashes) == 1999 + 1000 + 1000


def test_an_absurd_run_of_marks_is_broken_up():
    runs = groupby(normalised("a" + "\u0301\u0316" * 100_000), lambda character: unicodedata.combining(character) > 0)
    assert max(len([*run]) for _, run in runs) <= 32


def test_hashes_never_change():
    """Stored models name their terms by these."""
    assert tokenise(["printer 打"]).hashes.tolist() == [15983815486228701402, 2063969339697867440]


def test_distinct_words_have_distinct_hashes():
    many = [texts.word(number) + suffix for number in range(100_000) for suffix in ("", "s", "0")]
    assert len(np.unique(tokenise(many).hashes)) == len(many)


@quick
@given(st.lists(st.lists(st.integers(0, 20) | st.integers(0, 2**64 - 1))))
def test_a_hash_table_numbers_keys_as_a_dict_would(batches):
    table, twin = HashTable(), {}
    for keys in batches:
        assert table.find(np.array(keys, np.uint64)).tolist() == [twin.get(key, -1) for key in keys]
        assert table.intern(np.array(keys, np.uint64)).tolist() == [twin.setdefault(key, len(twin)) for key in keys]
    assert table.keys.tolist() == [*twin]


@pytest.mark.parametrize("given_as", [list, iter])
def test_chunks_keep_every_text_in_order(given_as):
    some = ["x" * 1_500_000, "y" * 1_500_000, *map(str, range(20_000))]
    chunks = [*in_chunks(given_as(some))]
    assert [len(chunk) for chunk in chunks if len(chunk[0]) > 9] == [2]
    assert len(chunks) == 4
    assert [text for chunk in chunks for text in chunk] == some


def test_the_vocabulary_holds_terms_of_two_or_more_documents():
    corpus = plain_corpus(["Jammed jams jams lonely lonely", "jam paper", "papers"], "none", "english")
    vocabulary = corpus.vocabulary
    assert [vocabulary.spelling(term) for term in range(len(vocabulary))] == ["jams", "paper"]
    counts = vocabulary.count(["zorblaxes jamming paper zorblax quux jam", ""])
    assert (counts.offsets.tolist(), counts.terms.tolist()) == ([0, 4, 4], [2, 0, 1, 3])
    assert counts.values.tolist() == pytest.approx([1 + math.log(2), 1 + math.log(2), 1, 1])
    assert counts.new_terms.tolist() == hash_words([b"zorblax", b"quux"]).tolist()


@pytest.mark.parametrize("most", [800, 10**6])
def test_remembered_stems_change_nothing(most, monkeypatch):
    monkeypatch.setattr(stemming, "_MOST_REMEMBERED", most)
    vocabulary, known = plain_corpus([], "english", "english").vocabulary, stemming.KnownStems()
    for seed in range(4):
        some = [f"{text}ing {text}s jams" for text in texts.texts(60, seed=seed)]
        for found, expected in zip(vocabulary.count(some, known), vocabulary.count(some), strict=True):
            assert len(expected) > 60
            np.testing.assert_array_equal(found, expected)


def test_weights_are_unit_tf_idf():
    some = [*texts.texts(40), "rare " * 300 + texts.word(0)]
    corpus = plain_corpus(some, "none", "none")
    frequencies = Counter(word for text in some for word in set(text.split()))
    offsets, _, values, _ = weighted(corpus.vocabulary.count(some), corpus.term_weights, corpus.new_term_weight)
    for number, text in enumerate(some):
        expected = [
            (1 + math.log(count)) * math.log((len(some) + PRIOR_DOCUMENTS) / frequencies[word])
            for word, count in Counter(text.split()).items()
        ]
        found = values[offsets[number] : offsets[number + 1]]
        np.testing.assert_allclose(found, expected / np.linalg.norm(expected), rtol=1e-5)


@pytest.mark.parametrize("language", [language for language in LANGUAGES if language not in ("auto", "none")])
def test_every_language_weighs_its_common_words_down(language):
    corpus = plain_corpus([], language, language)
    assert len(corpus.vocabulary) >= 10
    assert corpus.term_weights.max() < corpus.new_term_weight / 4
    assert not len(corpus.vocabulary.count([common_words(language)]).new_terms)


def test_stemming_follows_the_language():
    counts = [plain_corpus([], "none", stemmer).vocabulary.count(["Katze Katzen"]) for stemmer in ("german", "none")]
    assert [len(each.terms) for each in counts] == [1, 2]
