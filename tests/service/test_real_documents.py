"""Hits on documents as people write them, among others and with default settings."""

import random

import pytest

from tests.support import texts
from tests.support.languages import LANGUAGES, nouns, texts_in
from tests.support.servers import wait_until

OTHERS = texts.documents(1000)
FORM = """### Before you start
- [x] I searched the tracker for similar reports
- [x] I agree to follow the code of conduct
### What went wrong?
{}
### Steps that show it
_No response_
### What should happen instead?
_No response_
### Browser and operating system
_No response_"""
CASES = {
    **{name: f"Sort a list in {name}" for name in ("C", "C#", "C++")},
    **{name: f"The app crashes on start in {name}" for name in ("2.6.9", "2.9.6", "9.2.6")},
    **{name: f"Host {name} is unreachable" for name in ("10.4.1.7", "10.4.7.1")},
    "order export worker": "OrderExportWorker stops at night",
    "MailQueueReader": "mail_queue_reader hangs",
    "hoa don": "Thanh toán hóa đơn",
    "jalapeno puree": "jalapeño purée",
    **{word: f"{word} today" for word in ("résumé", "resume")},
}


def fitted(collection, documents):
    collection.create(auto_fit=False)
    collection.add(documents)
    collection.fit()
    return collection


def settled(collection):
    wait_until(lambda: not collection.info()["model"]["fitting"])
    return collection.info()["model"]


def test_names_and_spellings_find_their_own_text_strictly_first(collection):
    fitted(collection, OTHERS + [{"id": f"case {query}", "text": text} for query, text in CASES.items()])
    for query, text in CASES.items():
        for asked in (query, text):
            first, second = collection.post("search", text=asked, k=2)["hits"]
            assert (first["id"], first["score"] > second["score"]) == (f"case {query}", True)


def test_a_ticket_on_a_form_finds_the_one_that_predates_it(collection):
    on_form = [{**each, "text": FORM.format(each["text"])} for each in texts.documents(100, seed=1, first=1000)]
    fitted(collection, [*OTHERS, *on_form, {"id": "blank", "text": FORM.format("")}])
    for old in OTHERS[:20]:
        assert collection.hit_ids(text=FORM.format(" ".join(old["text"].split()[::2])), k=1) == [old["id"]]
    assert collection.hit_ids(text=FORM.format(""), k=1) == ["blank"]


def test_html_is_found_as_its_text_and_returned_as_it_came(collection):
    wrapped = '<div><p class="MsoNormal"><span style="font-family: Calibri">{}</span></p></div>'
    pages = [{"id": f"page {each['id']}", "text": wrapped.format(each["text"])} for each in OTHERS[:20]]
    fitted(collection, OTHERS + pages)
    page, bare = collection.post("fetch", ids=["page d3", "d3"])["documents"]
    assert (page["text"], page["code"]) == (pages[3]["text"], bare["code"])
    assert collection.hit_ids(text="span calibri") == []


@pytest.mark.parametrize("as_field", [True, False])
def test_a_word_in_the_title_outweighs_one_in_the_text(collection, as_field):
    pairs = {"text": ("late invoice", "paper jam"), "title": ("paper jam", "late invoice")}
    documents = [{"id": id, "title": title, "text": text} for id, (title, text) in pairs.items()]
    collection.add(documents if as_field else {id: "\n".join(pair) for id, pair in pairs.items()})
    assert collection.hit_ids(text="jam") == ["title", "text"]


def test_a_stray_common_word_does_not_win_a_question(collection):
    filler = texts.texts(400)
    pages = {f"page {n}": " ".join(filler[20 * n : 20 * n + 20]) for n in range(20)}
    pages["page 0"] += " find duplicates, how do I"
    pages["page 1"] += " find" + " duplicates" * 8
    fitted(collection, pages)
    assert collection.hit_ids(text="how do I find duplicates", k=1) == ["page 1"]


def test_languages_share_a_collection(collection):
    documents = {f"{language} {n}": text for language in LANGUAGES for n, text in enumerate(texts_in(language, 120))}
    fitted(collection, documents | {"plural": "Wo sind die Katzen und die Hunde?", "past": "It was jamming"})
    assert sorted(collection.info()["model"]["languages"]) == sorted(LANGUAGES)
    assert [collection.hit_ids(text=word, k=1) for word in ("Katze", "jammed")] == [["plural"], ["past"]]
    collection.post("delete", ids=["plural", "past"])
    for language in LANGUAGES:
        for topic, text in enumerate(texts_in(language, 2, seed=1)):
            by_code, by_score = (collection.hit_ids(route, text=text, k=10) for route in ("neighbors", "search"))
            assert {id.split()[0] for id in by_code + by_score} == {language}
            assert int(by_score[0].split()[1]) % 2 == topic


def test_any_language_is_sensible_from_the_first_document(collection):
    collection.create(auto_fit=False)
    collection.add(
        {"printer": "Drucker klemmt", "filler": "Das ist nicht der und auch nicht eine", "book": "Новые книги"}
    )
    assert collection.hit_ids(text="ist das nicht der Drucker", k=1) == ["printer"]
    assert collection.hit_ids(text="книга", k=1) == ["book"]


def test_a_few_foreign_documents_get_their_stemmer(collection):
    collection.add({"cats": "Wo sind denn die beiden Katzen geblieben?"})
    assert settled(collection)["languages"] == ["german"]
    assert collection.hit_ids(text="Katze") == ["cats"]


def test_a_few_english_documents_cause_no_fit(collection):
    collection.add([{"text": text} for text in [*texts_in("english", 10), "A café in the van"]])
    assert settled(collection)["version"] == 0


def test_similar_chinese_terms_are_words(collection):
    chance, words = random.Random(0), [nouns("chinese", topic) for topic in (0, 1)]
    fitted(collection, {str(n): "".join(chance.sample(words[n % 2], 4)) for n in range(400)})
    similar = [each["term"] for each in collection.post("terms/similar", term="墨盒", k=5)["terms"]]
    assert sorted(similar) == sorted({*words[0]} - {"墨盒"})


@pytest.mark.parametrize(
    ("one", "other", "are_copies"),
    [
        ({"text": "Don’t pay “late” fees – ever"}, {"text": 'Don\'t pay "late" fees - ever'}, True),
        ({"text": '<p class="a">Paper <b>jam</b></p>'}, {"text": "Paper jam"}, True),
        ({"title": "Paper jam", "text": "It stops"}, {"text": "Paper jam\nIt stops"}, True),
        ({"title": "Paper jam", "text": "It stops"}, {"title": "Late fee", "text": "It stops"}, False),
        ({"text": '<a href="/one">See this</a>'}, {"text": '<a href="/two">See this</a>'}, False),
        ({"text": '<p>Photo <img src="1.png"></p>'}, {"text": '<p>Photo <img src="2.png"></p>'}, False),
        ({"text": "A <div> overflows"}, {"text": "A <span> overflows"}, False),
        ({"text": "má"}, {"text": "ma"}, False),
        ({"text": "orderExport"}, {"text": "order_export"}, False),
    ],
)
def test_what_counts_as_a_copy(collection, one, other, are_copies):
    collection.add([{"id": "one", **one}])
    assert bool(collection.post("duplicates", **other)["hits"]) == are_copies
