import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

from nearbit.files.documents import read_entries
from nearbit.files.rows import FileError, Format, Notes, ReadOptions
from nearbit.files.sources import find_sources

CLEAN = 'id,text,zip,year\n007,"Café, ""closed""\nall day",02134,2020\n8,Late invoice,10001,2021\n'
DOCUMENTS = [
    {"id": "007", "text": 'Café, "closed"\nall day', "metadata": {"zip": "02134", "year": 2020}},
    {"id": "8", "text": "Late invoice", "metadata": {"zip": "10001", "year": 2021}},
]
FLAT = [{"id": document["id"], "text": document["text"], **document["metadata"]} for document in DOCUMENTS]
LINES = "".join(json.dumps(row) + "\n" for row in FLAT)
PAGES = [{"data": {"tickets": rows}, "next": "abc"} for rows in (FLAT[:1], FLAT[1:], [])]


def separated_by(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"Café{delimiter}", "Café,")


def read(content, name="rows.csv", **options):
    """The documents, the problems and the notes."""
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    reading, notes = ReadOptions(**options), Notes()
    entries = [e for source in find_sources([Path(name)], reading, notes) for e in read_entries(source, reading, notes)]
    problems = [f"{entry.place}: {entry.problem}" for entry in entries if entry.problem]
    return [entry.document for entry in entries if not entry.problem], problems, " ".join(notes.sentences())


def column(*cells, **options):
    documents, _, notes = read("id;text;x\n" + "".join(f"1;a;{cell}\n" for cell in cells), **options)
    return [document.get("metadata", {}).get("x") for document in documents], notes


SAVED = {
    "clean.csv": CLEAN,
    "mark.csv": "\ufeff" + CLEAN,
    "semicolons.csv": separated_by(";"),
    "hint.csv": "sep=:\n" + separated_by(":"),
    "tabs.tsv": separated_by("\t"),
    "spaces.csv": separated_by(", "),
    "crlf.csv": CLEAN.replace("\n", "\r\n").replace("\r\nall", "\nall"),
    "cr.csv": CLEAN.replace("\n", "\r").replace("\rall", "\nall"),
    "blank-rows.csv": "\n" + CLEAN.replace("\n8", "\n\n , ,,\n8") + ",,,\n",
    "title.csv": "Text\nExported,Monday\n\n" + CLEAN,
    "case.CSV": CLEAN.replace("id,text", "ID , Text"),
    "joined.csv": CLEAN.replace("\n8", "\nid,text,zip,year\n8"),
    "trailing.csv": CLEAN.replace("year\n", "year,\n").replace("2020\n", "2020,\n"),
    "joined-marks.csv": "\ufeff" + CLEAN.replace("\n8", '\n\ufeff"id",text,zip,year\n8'),
    "joined-titles.csv": "Tickets\n" + CLEAN.replace("\n8", "\n\ufeffTickets\nID,Text,ZIP,Year,\n8"),
    "joined-reordered.csv": CLEAN.replace("8,Late invoice,10001,2021", "year,zip,text,id\n2021,10001,Late invoice,8"),
    "wide-title.csv": "Tickets,from,Monday,on\n" + CLEAN,
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "no-extension": CLEAN,
    "flat.jsonl": LINES,
    "windows.jsonl": "\ufeff\r\n" + LINES.replace("\n", "\r\n \r\n"),
    "lines.json": LINES,
    "array.jsonl": json.dumps(FLAT),
    "indented.json": json.dumps(FLAT, indent=2).replace("}\n]", "},\n]"),
    "one-after-another.json": "".join(json.dumps(row, indent=1) for row in FLAT),
    "reply.json": json.dumps({"count": 2, "tags": ["a"], "tickets": FLAT, "next": None}),
    "request.json": json.dumps({"documents": DOCUMENTS}),
    "joined.jsonl": "\ufeff" + LINES.replace("}\n", "}\n\ufeff"),
    "joined.json": "".join("\ufeff" + json.dumps([row]) for row in FLAT),
    "nested.json": json.dumps({"data": {"page": {"of": 1}, "items": FLAT}}),
    "two-arrays.json": json.dumps({"users": [{"id": 1, "name": "x" * 500}], "tickets": FLAT}),
    "pages.json": "\n".join(map(json.dumps, PAGES)),
    "pages.jsonl": "\n".join(map(json.dumps, PAGES)),
    "array-of-pages.json": json.dumps(PAGES),
    "lists.json": json.dumps(pd.DataFrame(FLAT).to_dict("list")),
    **{f"by-{orient}.json": pd.DataFrame(FLAT).to_json(orient=orient) for orient in ("columns", "index", "split")},
    "table.json": pd.DataFrame(FLAT).to_json(orient="table", index=False),
    "json-without-extension": LINES,
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_they_are_saved_give_the_clean_documents(name):
    assert read(SAVED[name], name)[:2] == (DOCUMENTS, [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_and_never_guessed(encoding):
    with pytest.raises(FileError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert read(None, encoding=encoding)[0] == DOCUMENTS


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        (
            "a.csv",
            "Report\nNo;Subject;Long body\n1;Jam;It jams a lot\n",
            {},
            "'No', 'Subject'.*--text-field 'Long body'",
        ),
        ("a.jsonl", '{"fields": {"summary": "a"}}', {}, "--text-field fields.summary"),
        ("a.csv", CLEAN, {"id_field": "key"}, "no field named 'key'"),
        ("a.csv", 'id,text\n1,a\n2,"never closed\n3,b\n', {}, "line 3: .*quote"),
        ("a.csv", 'id,text\n1,"Hello" she said\n', {}, "line 2: .*--no-quotes"),
        ("a.tsv", 'id\ttext\n1\t"cut\nshort', {}, "line 2: .*quote"),
        ("a.csv", "Body,Kind\nIt jams,html\nLate,text\nLost,html\n", {}, "It has 'Body', 'Kind'"),
        ("a.csv", "No,Kind,Body\n1,text,It jams\n2,html,Late\n", {}, "It has 'No', 'Kind', 'Body'"),
        ("a.csv", "Kind,Body\n\nhtml,It jams\n\ntext,Late\n\nhtml,Lost\n", {}, "It has 'Kind', 'Body'"),
        ("a.csv", "No,Body\n1,a|text|b\n2,Late\n", {}, "It has 'No', 'Body'"),
        ("a.json", '{"data": {"items": [{"body": "It jams again"}]}}', {}, "--text-field body"),
        ("a.json", '{"body": {"0": "It jams"}, "n": {"0": 1}}', {}, "--text-field body"),
        ("a.jsonl", '{"id": 1, "body": "a", "replies": [{"text": "b"}]}\n' * 2, {}, "--text-field body"),
        ("a.json", '{"a": [{"text": "a"}]}', {"rows_field": "b"}, "no array named 'b'"),
        ("a.json", '[{"text": "a"},\n{"text": "b"}\n', {}, "line 3: is not valid JSON"),
        ("a.json", "[" * 100_000, {}, "nested too deeply"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], {}, "not a whole gzip file"),
        ("a.xlsx", b"PK", {}, "Save it as CSV"),
        ("a.dat", CLEAN, {}, "--format"),
        ("a.csv", CLEAN, {"encoding": "ansi-ish"}, "no text encoding named"),
        ("absent.csv", None, {}, "no file or folder"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(name, content, options, cause):
    with pytest.raises(FileError, match=cause):
        read(content, name, **options)


def test_a_bad_row_fails_alone_by_its_line():
    documents, problems, _ = read('id,text\n1,"two\nlines"\n2,no, quotes\n3\n4,fine\n')
    assert [document["id"] for document in documents] == ["1", "4"]
    assert [problem[:28] for problem in problems] == ["rows.csv, line 4: has 3 cell", "rows.csv, line 5: has no 'te"]
    documents, problems, _ = read('{oops\n{"text": "a"}\n7\n{"text": NaN}\n{"text": {"a": 1}}\n', "a.jsonl")
    assert documents == [{"text": "a"}]
    assert [problem.split(":")[0] for problem in problems] == [f"a.jsonl, line {line}" for line in (1, 3, 4, 5)]


@pytest.mark.parametrize("text", ["", None])
def test_a_row_without_words_is_not_taken_for_a_wrapper_of_rows(text):
    documents, problems, _ = read(json.dumps({"id": 1, "text": text, "replies": [{"text": "a"}]}, indent=1), "a.json")
    assert [document["id"] for document in documents] == ([] if problems else [1])
    assert bool(problems) == (text is None)


def test_json_values_are_read_exactly():
    values = {"big": 2**70, "half": 0.1, "odd": "\ud800", "gap": None, "metadata": False}
    rows = [{"text": "a", name: value} for name, value in values.items()]
    documents = read("\n".join(map(json.dumps, rows)).replace("null", "NaN"), "a.jsonl")[0]
    assert [document["metadata"] for document in documents] == [{name: value} for name, value in values.items()]


def test_tables_of_other_shapes():
    assert read("text\nHello, world; again\n")[0] == [{"text": "Hello, world; again"}]
    assert read(",kind,text\n0,text,a\n")[0] == [{"text": "a", "metadata": {"column 1": 0, "kind": "text"}}]
    assert read("text,tag,tag,tag\na,x,,y\n")[0] == [{"text": "a", "metadata": {"tag": ["x", "y"]}}]
    assert read('id\ttext\n1\t"Hi" she said\n', quotes=False)[0] == [{"id": "1", "text": '"Hi" she said'}]
    assert len(read("id,text\n1," + "word " * 1_000_000)[0][0]["text"]) == 4_999_999
    assert "holds no rows" in read("")[2]
    assert "holds no rows" in read("id,text\n")[2]


def texts_in(content, name="rows.csv", **options):
    documents, problems, _ = read(content, name, **options)
    assert not problems
    return [document["text"] for document in documents]


def test_empty_columns_after_the_only_one_are_no_part_of_its_text():
    assert read('text,,\r\nJam,,\r\n"Late, again",,\r\n') == ([{"text": "Jam"}, {"text": "Late, again"}], [], "")


@pytest.mark.parametrize(
    "texts",
    [
        ['"So good', "late", 'a 27"', "fine"],
        ['"Hello" she said', "late"],
        ['"never closed', "late", "fine"],
        ['"one', '"two', 'three"', '"four" five'],
    ],
)
def test_a_tsv_that_never_quotes_keeps_its_rows_and_its_quotes(texts):
    rows = "".join(f"{number}\t{text}\tx\n" for number, text in enumerate(texts))
    assert texts_in("id\ttext\tteam\n" + rows, "a.tsv") == texts


@pytest.mark.parametrize("delimiter", "\t,")
@pytest.mark.parametrize("text", ["code:\n\tindented", "Hi\nthanks,\tBob", 'a "b"\n2\tc', "a\n\nb"])
def test_quoted_lines_stay_one_cell(text, delimiter):
    assert texts_in(pd.DataFrame({"id": [1], "text": [text]}).to_csv(sep=delimiter, index=False)) == [text]


def test_a_quoted_cell_that_looks_like_rows_of_a_csv_is_noted():
    assert "line 2: has a quoted cell whose lines look like rows" in read('id,text\n1,"So good\n2,a 27"\n')[2]


def test_points_in_a_file_of_commas_are_decimal_unless_they_look_like_thousands():
    for cells, values in [(["3.142", "1.250"], [3.142, 1.25]), (["950", "1.250"], ["950", "1.250"])]:
        documents = read("text,x\n" + "".join(f"a,{cell}\n" for cell in cells))[0]
        assert [document["metadata"]["x"] for document in documents] == values


def test_joined_files_may_differ_in_their_columns():
    documents = read("text,tag\na,1\ntext,tag,tag,team\nb,2,3,x\n")[0]
    assert [document["metadata"] for document in documents] == [{"tag": 1}, {"tag": ["2", "3"], "team": "x"}]
    assert texts_in("\ufeffa\n\ufeffb\n", format=Format.LINES) == ["a", "b"]


def test_the_advice_for_several_arrays_of_texts_works(nearbit):
    Path("a.json").write_text(json.dumps({"data": {"open": FLAT[1:], "closed": FLAT[:1]}}))
    advice = nearbit("add", "c", "a.json", "--dry-run", code=1).stderr.partition("as in ")[2].rstrip(".\n")
    assert json.loads(nearbit("add", "c", "a.json", "--dry-run", *advice.split()).stdout) == DOCUMENTS[1]


def test_a_row_that_lacks_its_text_is_not_taken_for_a_page():
    documents, problems, _ = read('{"replies": [{"text": "a"}]}\n{"text": "b"}\n', "a.jsonl")
    assert (documents, len(problems)) == ([{"text": "b"}], 1)


def test_a_frames_own_index_is_a_field():
    frame = pd.DataFrame({"text": ["a", "b"]}, index=[7, 9])
    assert read(frame.to_json(), "a.json", id_field="index")[0] == [{"id": "7", "text": "a"}, {"id": "9", "text": "b"}]


def test_fields_are_chosen_by_name_or_path():
    row = {"Key": 7.0, "Ticket Title": "Jam", "fields": {"body": "It jams", "team": "x"}}
    documents = read(json.dumps(row), "a.json", text_fields=["ticket_title", "fields.body"], id_field="key")[0]
    assert documents == [{"id": 7, "text": "Jam\n\nIt jams", "metadata": {"fields": {"team": "x"}}}]
    assert read("title,body\nJam,Bad\n", text_fields=["title", "body"], id_field="title")[0] == [
        {"id": "Jam", "text": "Jam\n\nBad"}
    ]


@pytest.mark.parametrize(
    ("cells", "options", "values", "note"),
    [
        (["1", "-2.5", "1e3", "1,234.5", "", "n/a", "#DIV/0!"], {}, [1, -2.5, 1000, 1234.5, None, None, None], ""),
        (["9007199254740993"], {}, [9007199254740993], ""),
        (["TRUE", "false"], {}, [True, False], ""),
        (["NA", "EU"], {}, ["NA", "EU"], ""),
        (["+4412345", "4412345"], {}, ["+4412345", "4412345"], ""),
        (["1.10", "1.2"], {"keep_text": ["X"]}, ["1.10", "1.2"], ""),
        (["3", "1,234"], {}, ["3", "1,234"], "line 3: 'x' is kept as text, because of '1,234'"),
        (["950", "1.250"], {}, ["950", "1.250"], "1.25 with --decimal-point, and 1250 with --decimal-comma"),
        (["950", "1.250"], {"decimal_comma": False}, [950, 1.25], ""),
        (["0.5", "1.250"], {}, [0.5, 1.25], ""),
        (["1,250.5", "12,000"], {}, [1250.5, 12000], ""),
        (["１２．５", "−3", "(4.5)", "6-"], {}, [12.5, -3, -4.5, -6], ""),
        (["1", "2", "3-"], {}, ["1", "2", "3-"], "because of '3-'"),
        (["1.234,5", "1 000", "1.234"], {"decimal_comma": True}, [1234.5, 1000, 1234], ""),
        (["01/02/2024"], {}, ["01/02/2024"], "--date-format"),
        (["01/02/2024"], {"date_format": "%d/%m/%Y"}, ["2024-02-01"], ""),
        (["1.2.24 09:30"], {"date_format": "%d.%m.%y %H:%M"}, ["2024-02-01T09:30:00"], ""),
        (["31.01.2024"], {}, ["31.01.2024"], "such as --date-format '%d.%m.%Y'."),
        (["2024/02/01"], {}, ["2024-02-01"], ""),
        (["1 Feb 2024", "31 May 2024"], {}, ["2024-02-01", "2024-05-31"], ""),
        (["2024-02-01"], {}, ["2024-02-01"], ""),
    ],
)
def test_a_column_has_one_type_and_nothing_ambiguous_is_guessed(cells, options, values, note):
    read_values, notes = column(*cells, **options)
    assert read_values == values
    assert note in notes if note else not notes


def test_surprising_cells_are_kept_and_noted():
    values, notes = column(*["5"] * 1000, "02134")
    assert values[-2:] == [5, "02134"]
    assert "line 1002: 'x' is kept as text here" in notes
    assert column(*["5"] * 1000, "1.250")[0][-1] == "1.250"
    assert "'7.0' is not '7'" in read("id,text\n7.0,a\n,b\n")[2]
    assert "day counts" in read("id,text,created\n1,a,45293\n")[2]
    assert "line 3: has an empty text" in read("id,text,n\n1,a,2\nTotal,,2\n")[2]
    assert "line 2: has no id" in read("text,n\na,2\n")[2]


def test_only_the_services_own_shape_sets_an_expiry():
    assert read('{"text": "a", "ttl": 5}', "a.jsonl")[0] == [{"text": "a", "ttl": 5}]
    coupon = [{"text": "a", "metadata": {"expires_at": "2001-01-01", "shop": "x"}}]
    assert read('{"text": "a", "expires_at": "2001-01-01", "shop": "x"}', "a.jsonl")[0] == coupon
    assert read("text,expires_at,shop\na,2001-01-01,x\n")[0] == coupon


def test_a_folder_gives_a_document_for_each_text_file():
    for name in ("notes/a.md", "notes/deep/b.TXT", "notes/c.png", "notes/.git/d.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(b"one\r\ntwo\r\n")
    Path("notes/linked").symlink_to("deep")
    documents, _, notes = read(None, "notes")
    assert "notes/linked: skipped" in notes
    assert documents == [
        {"id": "notes/a.md", "text": "one\ntwo"},
        {"id": "notes/deep/b.TXT", "text": "one\ntwo", "metadata": {"folder": "deep"}},
    ]
    assert "notes/c.png: skipped" in notes
    assert read(None, Path("notes/deep/../a.md").absolute())[0] == documents[:1]
    assert read(None, "notes/a.md", format=Format.LINES)[0] == [{"text": "one"}, {"text": "two"}]
