import re

import pytest
from playwright.sync_api import expect

from tests.console.driving import Console
from tests.support import texts

QUERY, OTHER_QUERY = (" ".join(texts.topic_words(topic)[:12]) for topic in (0, 1))
MARKUP = "<script>document.title='run'</script><img src=x onerror=alert(1)> &amp; [bold] \x1b[31m"


def test_hits_are_the_services_own_a_page_at_a_time(console, topics):
    hits = topics.post("search", text=QUERY, k=20, offset=0)["hits"]
    console.open(topics)
    expect(console.ids).to_have_text([f"d{number}" for number in range(10)])
    console.search(QUERY)
    expect(console.ids).to_have_text([hit["id"] for hit in hits[:10]])
    console.press("Show more")
    expect(console.ids).to_have_text([hit["id"] for hit in hits])
    drawn = console.hits.locator("path.flipped").evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    assert [path.count("M") for path in drawn] == [hit["distance"] for hit in hits]


def test_back_and_forward_retrace_more_like_this(console, topics):
    first = topics.hit_ids(text=QUERY, k=20, offset=0)
    second = topics.hit_ids(id=first[-1], offset=0)
    console.open(topics, text=QUERY)
    console.press("Show more")
    expect(console.ids).to_have_text(first)
    console.hits.last.get_by_role("link").click()
    expect(console.page.locator(".source .id")).to_have_text(first[-1])
    expect(console.ids).to_have_text(second)
    console.page.go_back()
    expect(console.ids).to_have_text(first)
    expect(console.query).to_have_value(QUERY)
    expect(console.hits.last).to_be_in_viewport()
    console.page.go_forward()
    expect(console.ids).to_have_text(second)


def test_shared_terms_are_marked_as_each_hit_spells_them(console, collection):
    cases = [
        ("printer jams", "The PRINTERS have Jammed, not the sprinter", ["PRINTERS", "Jammed"]),
        ("strasse", "Die Straße ist die STRASSE", ["Straße", "STRASSE"]),
        ("café office", "A cafe\u0301 by the ｏｆﬁｃｅ", ["cafe\u0301", "ｏｆﬁｃｅ"]),
        ("izmir οδός", "😀 İzmir και ΟΔΌΣ", ["İzmir", "ΟΔΌΣ"]),
        ("keyboard", "one key\xadboard", ["key\xadboard"]),
        ("export C++", "The OrderExportWorker in C++", ["OrderExportWorker", "C"]),
        ("hoa don", "Thanh toán hóa đơn", ["hóa đơn"]),
        ("打印机", "我的打印机又卡纸了", ["打印机"]),
        ("データ", "そのﾃﾞｰﾀは", ["ﾃﾞｰﾀ"]),
    ]
    collection.add({query: text for query, text, _ in cases})
    console.open(collection)
    for query, _, marks in cases:
        console.search(query)
        expect(console.ids.first).to_have_text(query)
        expect(console.hits.first.locator("mark")).to_have_text(marks)


def test_the_slider_shows_the_ball_from_its_edge(console, topics):
    console.open(topics, text=QUERY)
    console.page.get_by_role("slider").fill("54")
    console.page.get_by_role("slider").press("ArrowRight")
    ball = topics.post("neighbors", text=QUERY, radius=55)
    assert 10 < ball["total"] < 300
    edge = [hit["id"] for hit in reversed(ball["hits"])][:10]
    expect(console.page).to_have_url(re.compile("radius=55"))
    expect(console.ids).to_have_text(edge)
    expect(console.page.locator(".tally")).to_contain_text(f"{ball['total']} within 55 bits")
    drawn = console.page.locator(".bar.near:not([height='0'])")
    expect(drawn).to_have_count(len({hit["distance"] for hit in ball["hits"]}))
    console.page.reload()
    expect(console.ids).to_have_text(edge)
    console.page.get_by_role("slider").press("Home")
    console.shows("The ball is empty")


def test_users_text_stays_text(console, collection):
    id = "<b>a/b%2F#1&id=票 7</b>"
    metadata = {"<i>k</i>": "<img src=x>", "big": 2**63 - 1}
    collection.add([{"id": each, "text": MARKUP, "metadata": metadata} for each in (id, "copy")])
    console.open(collection)
    console.search(MARKUP)
    expect(console.page.locator(".hit:has(mark) .text")).to_have_text([MARKUP, MARKUP])
    expect(console.hits.first.locator("dt, dd")).to_have_text(["<i>k</i>", "<img src=x>", "big", str(2**63 - 1)])
    console.follow(f"More like this: {id}")
    expect(console.page.locator(".source .id")).to_have_text(id)
    console.follow("Duplicates")
    expect(console.page.locator(".group .text")).to_have_text([MARKUP, MARKUP])
    expect(console.page.locator("main").locator("script, img, b, i")).to_have_count(0)


@pytest.mark.parametrize("slow", ["/neighbors", "/search"])
def test_a_slow_reply_never_overwrites_a_newer_one(console, topics, slow):
    held = []
    console.open(topics)
    console.page.route(f"**{slow}", lambda route: held.append(route), times=1)
    with console.page.expect_request(f"**{slow}"):
        console.search(QUERY)
    expect(console.page.locator("#findings")).to_have_attribute("aria-busy", "true")
    with console.page.expect_event("requestfailed", lambda request: request.url.endswith(slow)):
        console.search(OTHER_QUERY)
    newer = topics.hit_ids(text=OTHER_QUERY, offset=0)
    expect(console.ids).to_have_text(newer)
    held[0].continue_()
    console.settle()
    assert console.ids.all_text_contents() == newer


def test_nothing_found_and_failures_are_explained(console, topics, collection, service):
    console.open(collection)
    console.shows("This collection is empty")
    console.open(service.collection("absent"))
    expect(console.alert).to_contain_text("absent")
    console.open(topics, id="absent-id")
    expect(console.alert).to_contain_text("absent-id")
    console.search("zzqxv")
    console.shows("No matches")
    console.page.route("**/neighbors", lambda route: route.abort(), times=1)
    console.search(QUERY)
    expect(console.alert).to_contain_text("did not answer")
    console.press("Try again")
    expect(console.hits).to_have_count(10)


def test_the_keyboard_alone_is_enough(console, topics):
    best = topics.hit_ids(text=QUERY, offset=0)
    console.open(topics)
    expect(console.hits).to_have_count(10)
    keyboard = console.page.keyboard
    keyboard.press("/")
    keyboard.insert_text(QUERY)
    keyboard.press("Enter")
    expect(console.ids).to_have_text(best)
    for role, name in [("button", "Search"), ("slider", "Radius"), ("button", "Best"), ("button", "In the ball")]:
        keyboard.press("Tab")
        expect(console.page.get_by_role(role, name=name)).to_be_focused()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(console.page.locator(".source .id")).to_have_text(best[0])
    keyboard.press("Tab")
    expect(console.page.get_by_role("slider")).to_be_focused()


def test_it_fits_a_small_phone_in_dark_mode(browser, service):
    wide = service.collection("w" * 128)
    wide.add([{"id": letter * 512, "text": "w" * 900, "metadata": {"w" * 99: "w" * 99}} for letter in "ab"])
    phone = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "color_scheme": "dark"}
    with browser.new_context(**phone) as context, Console(context.new_page(), service.url) as console:
        for route, landmark in [
            ({"id": "a" * 512}, ".hit"),
            ({"view": "duplicates"}, ".group"),
            ({"view": "add"}, "#new-text"),
        ]:
            console.open(wide, **route)
            expect(console.page.locator(landmark)).to_be_visible()
            expect(console.page.locator("#status")).to_be_in_viewport(ratio=1)
            assert console.page.evaluate("document.documentElement.scrollWidth") <= 320
        expect(console.page.locator("html")).to_have_css("background-color", "rgb(13, 16, 24)")
