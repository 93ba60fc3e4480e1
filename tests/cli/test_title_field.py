import csv
import json
from pathlib import Path

import pytest

from nearbit.cli.command import ExitCode
from tests.support import texts


@pytest.fixture(autouse=True)
def _tickets(_own_folder_and_variables):
    Path("a.csv").write_text(
        "id,Title,text\n1,=Printer jams,Help\n2,Late invoice,Help\n3,,Help\n4,=Printer jams,help\n"
    )


def stored(collection):
    return [(each.get("title"), each["text"], each["metadata"]) for each in collection.documents()]


def test_a_title_column_is_metadata_unless_it_is_named(nearbit, collection):
    nearbit("add", collection.name, "a.csv")
    assert stored(collection)[1] == (None, "Help", {"Title": "Late invoice"})
    nearbit("add", collection.name, "a.csv", "--title-field", "title")
    assert stored(collection)[1:3] == [("Late invoice", "Help", {}), (None, "Help", {})]
    assert "Late invoice" in nearbit("search", collection.name, "invoice", "-k", 1).stdout
    found = nearbit("search", collection.name, "Help", "--title", "Late invoice", "--json").stdout
    assert json.loads(found)["hits"][0]["id"] == "2"
    refusal = nearbit("add", collection.name, "a.csv", "--title-field", "subject", code=ExitCode.FAILED)
    assert "no field named 'subject'" in refusal.stderr


def test_a_row_with_a_title_needs_no_text(nearbit, collection):
    Path("a.jsonl").write_text('{"issue": {"name": "\\u001b[2JCrash [b]"}, "text": null}')
    assert "empty text" not in nearbit("add", collection.name, "a.jsonl", "--title-field", "issue.name").stderr
    assert stored(collection)[0][:2] == ("\x1b[2JCrash [b]", "")
    assert r"\x1b[2JCrash [b]" in nearbit("search", collection.name, "b").stdout


def test_an_export_keeps_titles_apart_from_metadata_of_that_name(nearbit, collection):
    collection.add(
        [
            {"title": " One\n", "text": "same", "metadata": {"title": "Dr"}, "expires_at": "2999-01-01"},
            {"title": "Two", "text": "same"},
            {"text": "same", "metadata": {"title": "Prof"}},
        ]
    )
    before = collection.documents()
    Path("out.jsonl").write_text(nearbit("export", collection.name).stdout + '{"title": "Mx", "text": "appended"}\n')
    assert json.loads(nearbit("dedup", "out.jsonl", "--json").stdout)["duplicates"] == []
    nearbit("drop", collection.name, "-y")
    nearbit("add", collection.name, "out.jsonl")
    assert [each | {"code": 0, "model_version": 0} for each in collection.documents()[:3]] == [
        each | {"code": 0, "model_version": 0} for each in before
    ]
    assert stored(collection)[3] == (None, "appended", {"title": "Mx"})
    nearbit("add", collection.name, "out.jsonl", "--title-field", "metadata.title")
    assert stored(collection)[2] == ("Prof", "same", {})


def test_dedup_judges_title_and_text(nearbit):
    assert "3 copies" in nearbit("dedup", "a.csv").stdout
    assert "=Printer jams: Help" in nearbit("dedup", "a.csv", "--title-field", "title", "--report", "r.csv").stdout
    [pair] = csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines())
    assert (pair["copy_id"], pair["copy_text"], pair["kept_title"]) == ("4", "help", "'=Printer jams")


def test_eval_reads_titles(nearbit):
    rows = (f"{title},same,{n % texts.TOPICS}\n" for n, title in enumerate(texts.texts(300)))
    Path("b.csv").write_text("subject,text,label\n" + "".join(rows))
    quality = json.loads(nearbit("eval", "b.csv", "--title-field", "subject", "--json").stdout)
    assert quality["precision_at"][0]["search"] > 0.9
