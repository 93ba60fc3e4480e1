import csv
import json
from pathlib import Path

import pytest

from nearbit.cli.command import ExitCode
from tests.support.texts import word

LONG = " ".join(map(word, range(60)))


def pairs(nearbit, *arguments, **options):
    found = json.loads(nearbit("dedup", *arguments, "--json", **options).stdout)["duplicates"]
    return [(pair["copy_id"], pair["kept_id"]) for pair in found]


@pytest.mark.parametrize(
    ("name", "before", "copy", "after", "encoding"),
    [
        (
            "a.csv",
            '\ufeffTitle\r\n\r\nID;Text\r\n007; "é\nyes" \r\n'.replace('" \r', '"\r'),
            '8;"É\nYES"\r\n',
            "9;no",
            "utf-8",
        ),
        ("a.csv", "id,text\n1,café\n", "2,café\n", '3,"=1+1"\n', "cp1252"),
        ("a.jsonl", '{"text":"yes",  "n": 1.10}\n\n', '{"text": "yes"}\n', '{"text": "no"}\n', "utf-8"),
        (
            "a.json",
            '{"n": 1e3, "rows": [\n {"text": "yes"},\n {"text": "no"}',
            ',\n {"text": "yes"}',
            "\n]}\n",
            "utf-8",
        ),
    ],
)
def test_the_output_is_the_input_with_its_copies_cut_out(nearbit, name, before, copy, after, encoding):
    Path(name).write_bytes(original := (before + copy + after).encode(encoding))
    assert "1 copy of 1 earlier row" in nearbit("dedup", name, "-o", "kept", "--encoding", encoding).stdout
    assert Path("kept").read_bytes() == (before + after).encode(encoding)
    assert Path(name).read_bytes() == original


@pytest.mark.parametrize(
    ("second", "kept"), [('["a", "b"]', ["b"]), ('[ "a" , "a", "b", "a", "c"]', ["b", "c"]), ('["a", "a",]', [])]
)
def test_an_array_that_loses_its_first_rows_is_still_json(nearbit, second, kept):
    Path("pages.json").write_text(f'["a"]\n{second}')
    assert [*map(json.loads, nearbit("dedup", "pages.json", "-o", "-").stdout.splitlines())] == [["a"], kept]


def test_an_export_of_nothing_has_no_copies(nearbit):
    Path("a.jsonl").write_text('{"nearbit_export": 1}\n{"nearbit_export_end": true}\n')
    assert pairs(nearbit, "a.jsonl") == []


def test_what_counts_as_a_copy(nearbit):
    order = "we have not yet received the parcel for our order"
    texts = ["yes", "no", "yes", "", "", f"{order} 10041", f"{order} 10042", LONG, f"{LONG} thanks", LONG]
    Path("a.csv").write_text("id,text,shop\n" + "".join(f"{n},{text},{n % 2}\n" for n, text in enumerate(texts)))
    assert pairs(nearbit, "a.csv") == [("2", "0"), ("8", "7"), ("9", "7")]
    assert pairs(nearbit, "a.csv", "--threshold", 1) == [("2", "0"), ("9", "7")]
    assert pairs(nearbit, "a.csv", "--match-field", "Shop") == [("2", "0"), ("9", "7")]
    assert "no field named 'team'" in nearbit("dedup", "a.csv", "--match-field", "team", code=1).stderr


def test_a_row_that_cannot_be_read_stays_in(nearbit):
    Path("a.jsonl").write_text('{"text": "a"}\n{oops\n{oops\n{"text": "a"}\n')
    result = nearbit("dedup", "a.jsonl", "-o", "-", code=ExitCode.SOME_ROWS_FAILED)
    assert result.stdout == '{"text": "a"}\n{oops\n{oops\n'
    assert "line 3: is not valid JSON" in result.stderr


def test_the_report_is_safe_to_open_in_a_spreadsheet(nearbit):
    Path("a.csv").write_text('id,text\n@a,=SUM(A1) x\x1b[2J\n-2,"\t=SUM(A1) x\x1b[2J"\n')
    assert "\x1b" not in nearbit("dedup", "a.csv", "--report", "pairs.csv").stdout
    with Path("pairs.csv").open(encoding="utf-8-sig", newline="") as file:
        [pair] = csv.DictReader(file)
    text = r"'=SUM(A1) x\x1b[2J"
    assert [*pair.values()] == ["a.csv, line 3", "'-2", "a.csv, line 2", "'@a", "1.0", text, text]


def test_the_input_is_never_overwritten(nearbit, process):
    Path("a.csv").write_text(content := "text\nyes\nyes\n")
    Path("soft.csv").symlink_to("a.csv")
    Path("hard.csv").hardlink_to("a.csv")
    for outputs in ("-o ./a.csv", "-o soft.csv", "--report hard.csv", "-o b.csv --report b.csv"):
        nearbit("dedup", "a.csv", *outputs.split(), code=ExitCode.USAGE)
    with Path("a.csv").open() as file:
        process("dedup", "-", "-o", "a.csv", stdin=file, code=ExitCode.USAGE)
    assert Path("a.csv").read_text() == content


def test_the_files_of_a_folder_are_compared(nearbit):
    Path("notes").mkdir()
    for name, text in {"a.txt": LONG, "b.txt": "other", "c.md": LONG}.items():
        Path("notes", name).write_text(text)
    assert pairs(nearbit, "notes") == [("notes/c.md", "notes/a.txt")]
    nearbit("dedup", "notes", "-o", "kept", code=ExitCode.USAGE)
    Path("notes/d.csv").write_text("text\nother\n")
    assert "drop notes/d.csv, line 2" in nearbit("dedup", "notes").stdout


def test_copies_are_cut_out_of_pages_and_joined_files_but_not_out_of_columns(nearbit):
    for name, whole, copy in [
        ("a.jsonl", '{"d": {"r": [{"text": "a"}]}}\n{"d": {"r": [{"text":"a"},{"text": "b"}]}}\n', '{"text":"a"},'),
        ("a.tsv", '\ufeffid\ttext\n1\t"a\n2\tb"\n\ufeffid\ttext\n3\t"a\n4\tc\n', '3\t"a\n'),
    ]:
        Path(name).write_bytes(whole.encode())
        nearbit("dedup", name, "-o", "kept")
        assert Path("kept").read_bytes() == whole.replace(copy, "").encode()
    Path("a.json").write_text('{"text": {"0": "a", "1": "a"}}')
    assert "orient='records'" in nearbit("dedup", "a.json", "-o", "kept", code=1).stderr
