import os
import signal

import pytest
from playwright.sync_api import expect

from tests.console.driving import Console
from tests.support import texts
from tests.support.servers import Service
from tests.support.workers import children, frozen

LONG = " ".join(map(texts.word, range(60)))


def add(console, text, id="", metadata=""):
    console.page.get_by_label("Text", exact=True).fill(text)
    console.page.get_by_role("textbox", name="Id").fill(id)
    console.page.get_by_role("textbox", name="Metadata").fill(metadata)
    console.press("Add")


def enter_key(console, key):
    console.page.get_by_label("Key", exact=True).fill(key)
    console.press("Unlock")


def test_create_a_collection_fill_it_and_switch(console, topics, service):
    console.open(topics)
    console.press("New collection")
    console.page.get_by_label("Name").fill("notes")
    console.page.get_by_label("Language").fill("klingon")
    console.press("Create")
    expect(console.alert).to_contain_text("language")
    console.page.get_by_label("Language").fill("German")
    console.page.get_by_label("Bits").select_option("64")
    console.press("Create")
    expect(console.page.get_by_label("Text", exact=True)).to_be_focused()
    add(console, "Der Drucker klemmt", "n1", '{"order": 9007199254740993}')
    console.shows("Added n1")
    console.shows("1 document")
    notes = service.collection("notes")
    assert notes.info()["settings"].items() >= {"language": "german", "bits": 64}.items()
    [stored] = notes.documents()
    assert (stored["text"], stored["metadata"]) == ("Der Drucker klemmt", {"order": 9007199254740993})
    console.follow("Search")
    expect(console.ids).to_have_text(["n1"])
    console.page.get_by_label("Collection", exact=True).select_option("topics")
    expect(console.ids.first).to_have_text("d0")


def test_a_title_is_added_and_shown_as_text(console, collection):
    title, page = "<b>Printer</b> jams", console.page
    collection.add([{"id": "first", "title": "Scanner jams", "text": LONG}])
    console.open(collection, view="add")
    title_box = page.get_by_role("textbox", name="Title")
    title_box.fill(title)
    title_box.press("Enter")
    expect(page.get_by_label("Text", exact=True)).to_be_focused()
    add(console, LONG, "copy")
    console.shows("Added copy")
    expect(title_box).to_have_value("")
    title_box.fill("Nothing but a title")
    add(console, "", "bare")
    console.shows("Added bare")
    console.follow("Search")
    expect(page.locator(".hit .title")).to_have_text(["Scanner jams", title, "Nothing but a title"])
    console.search("printers")
    expect(console.hits.first.locator(".title mark")).to_have_text(["Printer"])
    console.follow("More like this")
    expect(page.locator(".source .title")).to_have_text(title)
    console.follow("Duplicates")
    expect(page.locator(".sides .title mark").first).to_have_text("Scanner")


def test_a_text_that_is_not_added_stays_in_the_form(console, collection):
    collection.add({"first": LONG})
    console.open(collection, view="add")
    add(console, LONG, metadata="{team: 1}")
    expect(console.alert).to_contain_text("not JSON")
    add(console, LONG, id="..")
    expect(console.alert).to_contain_text("path segment")
    console.page.get_by_label("Skip it").check()
    add(console, LONG)
    console.shows("Not added: it has 100% overlap with first")
    expect(console.page.get_by_label("Text", exact=True)).to_have_value(LONG)
    assert collection.info()["documents"] == 1


def test_a_5_mb_text_is_added_and_searched_for_without_being_laid_out(console, collection):
    huge = f"{LONG} " * (5_000_000 // len(LONG)) + "and a needle"
    console.open(collection, view="add")
    console.paste(console.page.get_by_label("Text", exact=True), huge)
    console.shows(f"{len(huge):,} characters")
    console.press("Add")
    console.shows("Added")
    assert collection.documents()[0]["text"] == huge
    console.follow("Search")
    console.search("needle")
    expect(console.hits.locator("mark")).to_have_text(["needle"])
    console.query.clear()
    console.paste(console.query, huge)
    console.press("Search")
    expect(console.page.locator(".score")).to_have_text("1.00")
    console.hits.get_by_role("button", name="Show").click()
    assert 10_000 < len(console.page.locator("main").text_content()) < 40_000
    assert len(console.page.url) < 100


def test_duplicates_stand_side_by_side_with_their_differences(console, collection):
    changed = LONG.replace(texts.word(30), "changed")
    collection.add({"first": LONG, "near": changed, "same": LONG, "other": "something else"})
    console.open(collection, view="duplicates")
    sides = console.page.locator(".group article")
    expect(sides.locator(".id")).to_have_text(["first", "near"])
    expect(sides.locator("mark")).to_have_text([texts.word(30), "changed"])
    left, right = (side.bounding_box() for side in sides.all())
    assert left["y"] == right["y"]
    assert left["x"] < right["x"]
    console.press("Next copy")
    expect(sides.locator(".id")).to_have_text(["first", "same"])
    expect(sides.locator("mark")).to_have_count(0)
    console.page.get_by_label("Least overlap").select_option("100%")
    console.shows("1 copy in 1 group")


def test_thousands_of_groups_come_a_page_at_a_time(console, collection):
    collection.add({f"d{number}": texts.word(number // 2) for number in range(6000)})
    console.open(collection, view="duplicates")
    console.shows("3,000 copies in 3,000 groups")
    expect(console.page.locator(".group")).to_have_count(10)
    console.press("Show more")
    expect(console.page.locator(".group .id")).to_have_text([f"d{number}" for number in range(40)])


def test_a_refit_is_seen_from_start_to_finish(console, collection):
    collection.add(texts.documents(60))
    console.open(collection, id="d0")
    expect(console.hits).to_have_count(10)
    status = console.page.locator("#status")
    expect(status).to_contain_text("Not fitted")
    status.click()
    console.press("Refit now")
    expect(status).to_contain_text("Refitting")
    expect(status).to_contain_text("Model 1")
    expect(console.page.locator("dt:text('Fitted on') + dd")).to_have_text("60 documents")
    console.press("Search again")
    expect(console.ids).to_have_text(collection.hit_ids(id="d0", offset=0))


def test_a_failed_refit_is_shown_with_its_cause_until_one_succeeds(console, service, collection):
    collection.fit()  # the fitting process stays for a while
    [child] = children(service)
    with frozen(child):
        collection.post("fit")
        console.open(collection)
        status = console.page.locator("#status")
        expect(status).to_contain_text("Refitting")
        os.kill(child, signal.SIGKILL)
    expect(status).to_contain_text("Refit failed")
    status.click()
    expect(console.page.locator("#model-summary")).to_contain_text("out of memory")
    console.press("Refit now")
    expect(status).to_contain_text("Model 2")
    expect(console.page.locator("#model-summary")).not_to_contain_text("failed")


def test_a_first_visit_to_a_service_with_keys(shared_page, tmp_path):
    with (
        Service(tmp_path, tmp_path / "data", api_key="admin-key", read_key="read-key") as locked,
        Console(shared_page, locked.url) as console,
    ):
        console.open()
        expect(console.page.get_by_label("Key", exact=True)).to_be_focused()
        console.page.keyboard.press("Escape")
        console.press("Enter a key")
        enter_key(console, "wrong-key")
        console.shows("did not accept that key")
        enter_key(console, "read-key")
        console.press("Create a collection")
        console.page.get_by_label("Name").fill("tickets")
        console.press("Create")
        console.shows("Your key can only read")
        console.press("Use the admin key")
        enter_key(console, "admin-key")
        add(console, "The printer jams", "t-1")
        console.shows("Added t-1")
        console.open()
        console.page.reload()
        expect(console.ids).to_have_text(["t-1"])
        console.press("Key")
        console.press("Forget the key")
        expect(console.hits).to_have_count(0)
        console.shows("This service needs a key")


def test_the_policy_lets_no_string_become_markup(shared_page, service):
    shared_page.goto(service.url)
    with pytest.raises(Exception, match="TrustedHTML"):
        shared_page.evaluate("document.body.innerHTML = '<b>markup</b>'")
    shared_page.goto("about:blank")


@pytest.mark.parametrize(("path", "kind"), [("/", "text/html"), ("/console/app.js", "text/javascript")])
def test_files_are_revalidated_on_each_use(service, path, kind):
    headers = service.http.get(path).headers
    assert headers["Content-Type"] == f"{kind}; charset=utf-8"
    assert headers["Cache-Control"] == "no-cache"
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert service.http.get(path, headers={"If-None-Match": headers["ETag"]}).status_code == 304
    assert service.http.get(path, headers={"If-None-Match": '"of-an-older-release"'}).status_code == 200


@pytest.mark.parametrize("file", ["absent.js", "..%2Fconfig.py", ""])
def test_only_the_consoles_files_are_served(service, file):
    assert service.http.get(f"/console/{file}").json()["error"]["code"] == "route_not_found"
