import json
import os
import re
from pathlib import Path

import pytest
from typer.main import get_command

from nearbit.cli import app
from nearbit.cli.command import ExitCode
from tests.support.servers import RedisServer, Service, free_port

TICKETS = (
    "No;Subject;Zip;Year\n007;The printer jams;02134;2020\n8;Printer jammed again;10001;2021\n9;Late invoice;;2022\n"
)
FIELDS = "--text-field", "subject", "--id-field", "no"
KEY = "admin-key-0123456789"


@pytest.fixture
def tickets(nearbit, collection):
    Path("tickets.csv").write_text(TICKETS)
    assert "3 added" in nearbit("add", collection.name, "tickets.csv", *FIELDS).stdout
    return collection.name


@pytest.fixture(scope="module")
def on_redis(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cli-redis")
    with RedisServer(directory) as redis, Service(directory, redis.url, api_key=KEY) as service:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        yield service


def test_a_table_can_be_searched_and_filtered(nearbit, tickets):
    def ids(*arguments):
        return [hit["id"] for hit in json.loads(nearbit("search", tickets, *arguments, "--json").stdout)["hits"]]

    assert sorted(ids("the", "printer", "is", "jammed", "-k", 2)) == ["007", "8"]
    assert ids("printer", "--filter", '{"Year": {"$lt": 2021}, "Zip": "02134"}') == ["007"]
    assert ids("--id", "007", "-k", 1) == ["8"]
    assert re.search(r"1\.000 +9 +Late invoice\n +Year: 2022", nearbit("search", tickets, "late invoice").stdout)
    assert "No hits" in nearbit("search", tickets, "zzqxv").stderr
    assert "passes --min-score." in nearbit("search", tickets, "--id", "9", "--min-score", 1).stderr
    assert "0 added, 3 updated" in nearbit("add", tickets, "tickets.csv", *FIELDS).stdout


def test_the_summary_gives_each_fields_type(nearbit, collection):
    Path("a.csv").write_text("id;text;zip;hours;opened\n1;a;02134;1,5;31.01.2024\n")
    summary = nearbit("add", collection.name, "a.csv", "--decimal-comma", "--date-format", "%d.%m.%Y").stdout
    assert "Metadata: zip (text), hours (number), opened (date)" in summary


def test_the_summary_names_each_row_across_batches(nearbit, collection):
    lines = [json.dumps({"id": n, "text": f"text {n}"}) for n in range(5200)]
    lines[10], lines[5100] = "{oops", '{"id": "..", "text": "a"}'
    lines[5150], lines[5160] = '{"id": 3, "text": "again"}', '{"id": "copy", "text": "text 4"}'
    Path("a.jsonl").write_text("\n".join(lines))
    collection.create(auto_fit=False)
    arguments = "add", collection.name, "a.jsonl", "--skip-duplicates", 0.8
    report = json.loads(nearbit(*arguments, "--json", code=ExitCode.SOME_ROWS_FAILED).stdout)
    assert [report[count] for count in ("added", "updated", "skipped", "failed")] == [5196, 1, 1, 2]
    named = [[row["line"] for row in report[rows]] for rows in ("errors", "shared_ids", "duplicates")]
    assert named == [[11, 5101], [5151], [5161]]
    assert collection.info()["documents"] == 5196
    assert "a.jsonl, line 11: is not valid JSON" in nearbit(*arguments, code=ExitCode.SOME_ROWS_FAILED).stderr


def test_standard_input_and_an_ascii_locale(process, collection):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process("add", collection.name, input="id,text\n1,Café printer\n".encode(), env=ascii_only)
    assert collection.documents()[0]["text"] == "Café printer"
    assert rb"Caf\xe9 printer" in process("search", collection.name, "-", input=b"printer", env=ascii_only).stdout


def test_nothing_is_made_by_a_dry_run_or_a_wrong_field(nearbit, collection):
    Path("a.csv").write_text("Body\nHallo\n")
    assert "--text-field Body" in nearbit("add", collection.name, "a.csv", "--language", "german", code=1).stderr
    arguments = "add", collection.name, "a.csv", "--text-field", "Body", "--language", "german"
    assert "names no field" in nearbit(*arguments, "--skip-duplicates", 1, "--duplicate-scope", "x", code=1).stderr
    assert nearbit(*arguments, "--dry-run").stdout == '{"text":"Hallo"}\n'
    assert collection.request("GET").status_code == 404
    nearbit(*arguments)
    assert collection.info()["settings"]["language"] == "german"


def test_a_dry_run_lists_every_failed_row_when_asked_as_it_advises(nearbit):
    Path("a.jsonl").write_text('{"text": "good"}\n' + '{"text": broken}\n' * 30)
    assert "which --json lists" in nearbit("add", "c", "a.jsonl", "--dry-run", code=3).stderr
    assert nearbit("add", "c", "a.jsonl", "--dry-run", "--json", code=3).stderr.count("a.jsonl") == 30


def test_users_text_stays_text(nearbit, collection, monkeypatch):
    text = "printer [bold]x[/bold] :smile: <script> \x1b]0;title\x07 \x9b2J \u202eend"
    collection.add([{"id": "[red]\x1b[2J", "text": text, "metadata": {"[/]": "\x1b[31m"}}])
    shown = nearbit("search", collection.name, "printer").stdout
    assert r"[bold]x[/bold] :smile: <script> \x1b]0;title\x07 \x9b2J \u202eend" in shown
    assert r"[red]\x1b[2J" in shown
    assert r"[/]: \x1b[31m" in shown
    as_json = nearbit("search", collection.name, "printer", "--json").stdout
    assert json.loads(as_json)["hits"][0]["text"] == text
    assert not re.search("[\x1b\x07\x9b]", shown + as_json + nearbit("export", collection.name).stdout)


def test_a_long_text_is_shown_where_it_matches(nearbit, collection):
    collection.add({"1": "filler " * 200 + "the zorblax broke " + "filler " * 200})
    assert "the zorblax broke" in nearbit("search", collection.name, "zorblax").stdout


def test_collections_are_created_listed_inspected_and_dropped(nearbit, collection):
    name = collection.name
    assert "lsb, 64 bits" in nearbit("create", name, "--method", "lsb", "--bits", 64, "--no-auto-fit").stdout
    assert re.search(rf"{name} +0 +auto \(english\) +not fitted", nearbit("list").stdout)
    info = collection.info()
    info["model"]["failure"] = None  # HTTP leaves out a field that has its default, and --json spells it out
    assert json.loads(nearbit("info", name, "--json").stdout) == info
    assert "already has bits=64" in nearbit("create", name, "--bits", 32, code=ExitCode.FAILED).stderr
    nearbit("drop", name, code=ExitCode.USAGE)
    nearbit("drop", name, "--yes")
    assert "nearbit list" in nearbit("info", name, code=ExitCode.NOT_FOUND).stderr


def test_exit_codes_tell_failures_apart(nearbit, tickets, on_redis):
    nearbit("search", tickets, code=ExitCode.USAGE)
    nearbit("search", tickets, "a", "--filter", "{year: 1}", code=ExitCode.USAGE)
    for form in ("DD/MM/YYYY", "%d%d"):
        nearbit("add", tickets, "tickets.csv", "--date-format", form, code=ExitCode.USAGE)
    nearbit("search", tickets, "--id", "nobody", code=ExitCode.NOT_FOUND)
    nearbit("list", "--url", f"http://127.0.0.1:{free_port()}", code=ExitCode.UNAVAILABLE)
    assert "NEARBIT_API_KEY" in nearbit("list", "--url", on_redis.url, code=ExitCode.KEY_REFUSED).stderr


def test_an_export_restores_a_collection_whole_on_either_store(nearbit, collection, on_redis, monkeypatch):
    def contents(restored):
        return restored.info()["settings"], [{**document, "model_version": 0} for document in restored.documents()]

    odd_metadata = {"id": 1, "text": 2, "ttl": 3, "metadata": {"a": [None, 1.0, 2**70]}, "nearbit_export": 1}
    collection.create(bits=64, language="german", seed=5, auto_fit=False)
    collection.add(
        [
            {"id": "007", "text": "  spaces \r\n\u2028 and \x00\x85 票 ", "metadata": odd_metadata},
            {"id": "a/b", "text": "", "expires_at": "2099-01-02T03:04:05.678901Z"},
            {"text": "no id", "ttl": 5000},
            *({"id": n, "text": f"wort{n % 7} wort{n % 11}"} for n in range(1100)),
        ]
    )
    collection.fit()
    monkeypatch.setenv("NEARBIT_API_KEY", KEY)

    assert "1,103 documents" in nearbit("export", collection.name, "-o", "a.jsonl.gz").stderr
    nearbit("add", "moved", "a.jsonl.gz", "--url", on_redis.url)
    assert contents(on_redis.collection("moved")) == contents(collection)

    Path("b.jsonl").write_bytes(nearbit("export", "moved", "--url", on_redis.url).stdout_bytes)
    original = contents(collection)
    nearbit("drop", collection.name, "-y")
    nearbit("add", collection.name, "b.jsonl")
    assert contents(collection) == original


def test_an_export_that_is_empty_cut_short_or_at_odds(nearbit, collection, tickets):
    lines = nearbit("export", tickets).stdout.splitlines(keepends=True)
    Path("cut.jsonl").write_text("".join(lines[:-2]))
    assert "cut short" in nearbit("add", tickets, "cut.jsonl", code=ExitCode.SOME_ROWS_FAILED).stderr

    nearbit("create", f"{tickets}-empty", "--bits", 32)
    nearbit("export", f"{tickets}-empty", "-o", "empty.jsonl")
    nearbit("add", f"{tickets}-copy", "empty.jsonl")
    assert "32 bits" in nearbit("info", f"{tickets}-copy").stdout
    assert "already has bits=128" in nearbit("add", tickets, "empty.jsonl", code=ExitCode.FAILED).stderr


def test_options_win_over_an_exports_settings(nearbit, collection):
    settings = collection.create(seed_entries=7, auto_fit=False).info()["settings"]
    collection.add({"a": "Die Drucker klemmen"})
    nearbit("export", collection.name, "-o", "a.jsonl")
    for arguments, changes in [
        (["--language", "german"], {"language": "german"}),
        (["--method", "lsb", "--bits", 64], {"method": "lsb", "bits": 64}),
        (["--seed", 3, "--auto-fit"], {"seed": 3, "auto_fit": True}),
    ]:
        nearbit("drop", collection.name, "-y")
        assert "1 added" in nearbit("add", collection.name, "a.jsonl", *arguments).stdout
        assert collection.info()["settings"] == settings | changes


def test_a_restore_that_stores_nothing_leaves_no_collection(nearbit, collection, tickets):
    opening, *documents, closing = nearbit("export", tickets).stdout.splitlines(keepends=True)
    whole = [opening, *documents, closing]
    nearbit("drop", tickets, "-y")
    for lines, arguments in [
        (whole, ["--language", "klingon"]),
        (whole, ["--skip-duplicates", 1, "--duplicate-scope", "misspelt"]),
        ([*whole, opening.replace('"auto"', '"german"'), closing], []),
        ([opening], []),
        ([opening, '{"id": "..", "text": "a"}\n', closing], []),
        (['{"id": "..", "text": "a"}\n'], ["--language", "german"]),
    ]:
        Path("a.jsonl").write_text("".join(lines))
        nearbit("add", tickets, "a.jsonl", *arguments, code=ExitCode.FAILED)
        assert collection.request("GET").status_code == 404


def test_a_document_that_expired_after_the_export_stays_gone(nearbit, collection, tickets):
    export = nearbit("export", tickets).stdout.replace('"id":"8",', '"id":"8","expires_at":"2001-01-01T00:00:00Z",')
    Path("old.jsonl").write_text(export)
    nearbit("drop", tickets, "-y")
    nearbit("add", tickets, "old.jsonl")
    assert [document["id"] for document in collection.documents()] == ["007", "9"]


def test_a_file_with_a_number_for_an_expiry_deletes_nothing(nearbit, collection, tickets):
    before = collection.documents()
    Path("rows.jsonl").write_text('{"id": "8", "text": "new", "expires_at": 2030}')
    assert "ISO 8601" in nearbit("add", tickets, "rows.jsonl", code=ExitCode.FAILED).stderr
    assert collection.documents() == before


def test_a_failed_export_leaves_the_last_one(nearbit, collection):
    Path("backup.jsonl").write_text("the last good one")
    nearbit("export", collection.name, "-o", "backup.jsonl", code=ExitCode.NOT_FOUND)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("backup.jsonl", "the last good one")]


def test_options_are_also_variables(nearbit, tickets, monkeypatch):
    for name, value in {"K": "1", "JSON": "1", "TEXT_FIELD": "zip subject", "DRY_RUN": "true"}.items():
        monkeypatch.setenv(f"NEARBIT_{name}", value)
    assert len(json.loads(nearbit("search", tickets, "printer").stdout)["hits"]) == 1
    assert len(json.loads(nearbit("search", tickets, "printer", "-k", 2).stdout)["hits"]) == 2
    assert r'"02134\n\nThe printer jams"' in nearbit("add", tickets, "tickets.csv").stdout


def test_every_command_and_option_is_documented():
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
    commands = {name: command for name, command in get_command(app).commands.items() if name != "serve"}
    options = {name for command in commands.values() for each in command.params for name in each.opts if name[0] == "-"}
    assert not [name for name in [*options, *commands] if not re.search(rf"[` ]{name}\b", manual)]


def test_the_shell_completes_collections(process, tickets):
    asking = {"_NEARBIT_COMPLETE": "complete_bash", "COMP_WORDS": "nearbit search c", "COMP_CWORD": "2"}
    assert tickets in process(env=os.environ | asking).stdout.decode().split()


@pytest.mark.parametrize("arguments", [("search", "printer"), ("add", "tickets.csv", *FIELDS), ("export",)])
def test_client_commands_load_nothing_heavy(process, tickets, arguments):
    timings = process(arguments[0], tickets, *arguments[1:], python=["-X", "importtime"]).stderr.decode()
    loaded = {*re.findall(r"\| +(\w+)", timings)}
    assert "httpx" in loaded
    assert not loaded & {"numba", "numpy", "scipy", "sklearn", "fastapi", "uvicorn", "redis", "pygments"}
