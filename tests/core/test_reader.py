"""What becomes of a word between writer and searcher. test_ranking_cases.py shows the effect on hits."""

import random
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchcore import with_title
from sketchcore.counter_hash import Stream
from sketchcore.hash_table import HashTable
from sketchcore.model.fit import fit_model
from sketchcore.model.model import Model
from sketchcore.model.settings import ModelSettings
from sketchcore.text import stemming
from sketchcore.text.languages import stems
from sketchcore.text.reader import DocumentReader, read_words
from sketchcore.text.survey import survey
from sketchcore.text.tokens import FULL_SHARE, Form
from sketchcore.text.words import hash_short, hash_spaced
from tests.support import texts

quick = settings(derandomize=True, deadline=None, max_examples=300)
PIECES = [
    *"aB_9 -.@:,/+#\n\0\x1e\x1féÉßİ\u0301\u200d\u200b\xad´ᾈ打印のก\u0e31कि한😀\ud800",
    "Subject: ",
    "word" * 9,
    "<b>",
]
awkward_texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=40).map("".join)
NO_BOILERPLATE = np.zeros(0, np.uint64)
READER = DocumentReader("auto", ["english"], NO_BOILERPLATE)


def read(text, reader=READER):
    """Each token as written and its share, without the further forms of words with accents."""
    tokens = reader.tokenise([text])
    places = np.flatnonzero(tokens.forms == Form.STEMMED)
    return [
        (word.decode(), share / FULL_SHARE)
        for word, share in zip(tokens.spellings(places), tokens.shares[places], strict=True)
    ]


def words(text):
    return " ".join(word for word, _ in read(text))


def terms(text, reader=READER, known=None):
    tokens = reader.tokenise([text])
    return set(reader.stem(tokens, np.arange(len(tokens.hashes)), known).tolist())


def hash_of(word):
    """The stored format's hash, in plain Python."""
    state = 0
    for first in range(0, len(word), 8):
        state = (state ^ int.from_bytes(word[first : first + 8], "little")) * 0x9E3779B97F4A7C55 % 2**64
        state ^= state >> 32
    return state


@quick
@given(st.lists(st.text("abXY09_ .\n\x1e\t", max_size=150), max_size=4))
def test_words_and_lines_are_those_of_a_plain_split(some):
    found = read_words(some)
    lines = [[line.replace(".", " ").split() for line in text.replace("\x1e", "\n").split("\n")] for text in some]
    spelt = [word.encode() for text in lines for line in text for word in line]
    assert [found.utf8[start:end].tobytes() for start, end in found.spans] == spelt
    assert found.hashes.tolist() == [hash_of(word.lower().replace(b"_", b"\2")) for word in spelt]
    assert np.diff(found.offsets).tolist() == [sum(map(len, text)) for text in lines]
    assert np.diff(found.line_starts).tolist() == [len(line) for text in lines for line in text if line]


@quick
@given(st.lists(awkward_texts, max_size=5))
def test_a_text_reads_the_same_among_others(some):
    def rows(chunk):
        tokens = READER.tokenise(chunk)
        every = np.arange(len(tokens.hashes))
        columns = tokens.spellings(every), tokens.hashes, READER.stem(tokens, every), tokens.shares, tokens.forms
        return [[*zip(*columns, strict=True)][first:last] for first, last in pairwise(tokens.offsets)]

    assert rows(some) == [rows([text])[0] for text in some]


@quick
@given(st.lists(awkward_texts, min_size=1, max_size=5))
def test_tokens_with_one_hash_have_one_term(some):
    """A vocabulary looks words up by their hashes, and stems only one token of each."""
    tokens = READER.tokenise(some)
    pairs = set(zip(tokens.hashes, READER.stem(tokens, np.arange(len(tokens.hashes))), strict=True))
    assert len(pairs) == len(set(tokens.hashes))


@settings(quick, max_examples=60)
@given(st.lists(awkward_texts, max_size=6), st.sampled_from([1, 20]), st.sampled_from(["auto", "turkish", "none"]))
def test_any_texts_give_a_model_that_can_be_stored(some, repeats, language):
    model = fit_model(some * repeats, ModelSettings(language=language))
    assert np.isfinite(model.vectors(some)).all()
    assert len(model.is_telling) == len(model.vocabulary)
    np.testing.assert_array_equal(Model.from_bytes(model.to_bytes()).codes(some), model.codes(some))


def test_hashes_never_change():
    """Stored models name their terms by these."""
    spelt = [b"printer", b"printers", b"printerss", b"sixteenletterssss" * 2, b"c++", "é".encode()]
    assert hash_spaced(b" ".join(spelt), len(spelt)).tolist() == [*map(hash_of, spelt)]
    assert READER.tokenise(["Printer", "prin_ter", "C++"]).hashes[[0, 1, -1]].tolist() == [hash_of(b"printer")] * 2 + [
        hash_of(b"c++")
    ]
    assert hash_short(b"printer") == hash_of(b"printer")
    assert READER.tokenise(["打印"]).hashes[1] == 4301754728395218729


def test_distinct_words_have_distinct_hashes():
    many = [prefix + texts.word(number) for number in range(100_000) for prefix in ("", "ab", "abcdefghijkl")]
    assert len(np.unique(READER.tokenise(many).hashes)) == len(many)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("OrderExportWorker", "orderexportworker order export worker"),
        ("order_export and order-export", "order_export order export and order export order-export"),
        ("HTTPServer URLs utf8", "httpserver http server urls utf8 utf 8"),
        ("größeÄnderung", "grösse_änderung grösse änderung"),
        ("C, C# and C++.", "c c# and c++"),
        ("a+b, 1+2, item #3, .NET", "a b 1 2 item 3 net .net"),
        ("AT&T I/O usr/b a&bc", "at t at&t i o i/o usr b a bc"),
        ("2.6.9.", "2 6 9 2.6.9"),
        ("hadoop-2.6.jar", "hadoop 2 6 jar hadoop-2.6.jar 2.6"),
        ("ann@example.org", "ann example org ann@example.org"),
        ("docu-\nment", "docu ment docu-ment"),
        ("d41d8cd98f00b204e9800998ecf8427e", "d41d8cd98f00b204e9800998ecf8427e"),
        ("Don’t, donʼt, don´t", "don t don t don t"),
        ("Acme™ co\xad\nop na¨ıve ﬁle", "acme coop naïve file"),
        ("GPU打印。机a", "gpu 打 打印 印 机 a"),
        ("กัน हिन्दी", "กั กัน น हिन्दी"),
        ("a\0b\ud800c\xa0d😀e", "a b c d e"),
        ("?! ___ … \u0301", ""),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        *[
            (name, "order export worker")
            for name in ("OrderExportWorker", "ORDER_EXPORT_WORKER", "order.export.Worker")
        ],
        *[(name, "orderexportworker") for name in ("OrderExportWorker", "order-export-worker", "order_export_worker")],
        ("e‑mail", "e-mail email"),
        ("C♯", "c#"),
        ("1,250", "1250"),
        ("٢٠٢٧", "2027"),
        ("hóa đơn", "hoa don"),
        ("jalapeño purée", "jalapeno puree"),
        ("Łódź smørrebrød cœur", "lodz smorrebrod coeur"),
        ("STRASSE", "straße"),
        ("ırmak İzmir", "IRMAK izmir"),
        ("οδός", "ΟΔΟΣ"),
        ("ёлки", "ЕЛКА"),
        ("كِتَاب أحمد", "كتاب احمد"),
        ("שָׁלוֹם", "שלום"),
        (unicodedata.normalize("NFD", "Café"), "café"),
        ("manage-\r\n  ment", "management"),
        ("caf&eacute; R&amp;D", "café r&d"),
    ],
)
def test_a_text_holds_every_term_of_the_query(written, asked):
    assert terms(written) >= terms(asked) > set()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("C#", "C++"),
        ("C++", "C"),
        (".NET", "net"),
        ("2.6.9", "2.9.6"),
        ("1.25", "12.5"),
        ("10:30", "30:10"),
        ("má", "mã"),
    ],
)
def test_names_that_differ_have_terms_that_differ(one, other):
    assert terms(one) - terms(other)


def test_the_densest_texts_fit_the_buffers():
    for unit, count in (("打", 1999), ("a ", 1000), ("é.", 3375), ("éé_éé ", 9000), ("ΐ", 3), ("1.é ", 7000)):
        assert len(READER.tokenise([unit * 1000]).hashes) == count


def test_no_ending_that_english_changes_is_passed_over():
    chance, endings = (
        random.Random(0),
        "ational ness ful li ogi biliti ation ator ism ist able ement ic ed ing l s e y er",
    )
    letters = [*"aeioubcdfghjklmnpqrstvwxyz", *endings.split()]
    made = [f"{texts.word(n)}{''.join(chance.choices(letters, k=chance.randint(1, 3)))}" for n in range(30_000)]
    tokens, spelt = READER.tokenise(made), [word.encode() for word in made]
    assert not stemming._ENGLISH_TABLE.all()
    assert READER.stem(tokens, np.arange(len(made))).tolist() == [*map(hash_of, stems(spelt, "english"))]


def test_a_named_language_is_forced_on_every_script():
    assert terms("книги") == terms("книга")
    for language in ("english", "none"):
        reader = DocumentReader(language, [language], NO_BOILERPLATE)
        assert terms("книги", reader) != terms("книга", reader)
        assert (terms("jams", reader) == terms("jam", reader)) == (language == "english")


def test_languages_of_one_script_find_the_known_stem():
    both = DocumentReader("auto", ["english", "german"], NO_BOILERPLATE)
    known = HashTable(np.array([hash_of(b"printer"), hash_of(b"katz")], np.uint64))
    assert terms("printers Katzen", both, known) == set(known.keys.tolist())
    assert terms("Hunden", both, known) == terms("Hunde", both, known)


BODY = " ".join(map(texts.word, range(40)))


@pytest.mark.parametrize(
    ("text", "raised"),
    [
        (with_title("Paper jam", BODY), "paper jam"),
        (with_title(BODY, "paper jam"), BODY),
        (f"\n# Paper jam\r\n{BODY}\nmore", "paper jam"),
        (f"<html><head><title>Paper jam</title></head><p>{BODY}</p></html>", "paper jam"),
        (f"From: Ann\nX-Via: one\n\ttwo\nSubject: Paper jam\n\n{BODY}", "paper jam"),
        (f"---\nlayout: post\ntitle: Paper jam\n---\n{BODY}", "paper jam"),
        (f"Bug: paper jam\n{BODY}", "bug paper jam"),
        (f"{BODY}\nmore", ""),
        ("Paper jam\n", ""),
    ],
)
def test_a_title_counts_more(text, raised):
    assert " ".join(word for word, share in read(text) if share > 1) == raised


def test_a_title_counts_double_unless_it_would_drown_its_text():
    assert read(with_title("Paper jam", BODY))[0] == ("paper", 2)
    assert 1.3 < read(with_title("Paper jam", "It stops"))[0][1] < 1.4


FOOTER = "This message is private and meant only for those it names"


@pytest.mark.parametrize(
    ("common", "damped"),
    [
        (f" {FOOTER}", FOOTER.lower()),
        ("\nSent from my phone", "sent from my phone"),
        (" out of memory error in", ""),
        (" 中华人民共和国国务院", ""),
    ],
)
def test_long_runs_and_whole_lines_that_many_texts_share_are_boilerplate(common, damped):
    reader = survey([text + common * (n < 10) for n, text in enumerate(texts.texts(100))], "english", Stream(0)).reader
    assert " ".join(word for word, share in read(f"A new text{common}", reader) if share < 0.2) == damped


def test_copies_of_one_text_are_not_boilerplate():
    assert not len(survey([FOOTER] * 50 + texts.texts(50), "english", Stream(0)).reader.boilerplate)


def test_a_first_line_that_many_texts_share_is_no_title():
    reader = survey([f"Dear team,\n{text}" for text in texts.texts(20)], "english", Stream(0)).reader
    assert {share for _, share in read(f"Dear team,\n{BODY}", reader)} == {1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<div><p class="a"><span style="color: red">Pa</span>per<br>jam</p></div>', "paper jam"),
        ("<!DOCTYPE html><style>p {}</style><script>if (a<b) go()</script><p>Jam<!-- note -->", "jam"),
        (
            '<p hidden>no</p><div style="display:none"><div>no</div></div><img alt="a jam" src="x.png"><p>here</p>',
            "a jam here",
        ),
        ("<table><tr><td>one</td><td>two</td></tr></table>", "one two"),
        ('See <a href="https://example.org">the guide</a> first', "see the guide first"),
        ("<p>Use a &lt;div&gt; here</p>", "use a div here"),
        ('<p class="open">never <b>closed', "never closed"),
        ("A <div> ignores its <span>", "a div ignores its span"),
        ("<select> does not open", "select does not open"),
        ('<input type="file"> does not open', "input type file does not open"),
        ("A <b>bad</b> List<String> in <script>go()</script> now", "a bad list string in script go now"),
        ("Why is <span>this</span> wide?", "why is span this wide"),
        ('Hello <span style="color: red">world</span>', "hello world"),
        ("Writing `<b>bold</b>` fails", "writing b bold b fails"),
        ("List<String> if a < b and c > d", "list string if a b and c d"),
        ("<property><name>port</name></property>", "property name port name property"),
    ],
)
def test_html_is_read_as_it_is_shown_and_a_quoted_tag_is_a_word(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "unit",
    [
        "<div>",
        "<a ",
        "<!--",
        '<p x="',
        "</",
        "&#9",
        "`<b>x</b>",
        "{code}</p>",
        "a",
        "é",
        "aB",
        "a-",
        "\u0301\u0316",
        "_",
    ],
)
def test_a_large_broken_text_is_read(unit):
    """At this size, a step that took quadratic time would never end."""
    text = '<p class="a">jam</p> ' + unit * (300_000 // len(unit))
    assert hash_of(b"jam") in terms(text)
