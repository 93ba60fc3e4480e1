"""`nearbit dedup`."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer import Option

from nearbit.cli import options
from nearbit.cli.command import ExitCode
from nearbit.cli.terminal import counted, excerpt, print_json, print_table, remark, say, say_some
from nearbit.files.rows import Format, Notes, ReadOptions, Row, value_of

_PAIRS_SHOWN, _SHOWN_LENGTH, _REPORTED_LENGTH = 5, 100, 1000


class _Text(NamedTuple):
    row: Row
    text: str
    id: str


class _Pair(NamedTuple):
    copy: _Text
    kept: _Text
    similarity: float


def dedup(
    path: options.OnePath,
    text_field: options.TextFields = None,
    match_field: Annotated[
        list[str] | None, Option(help="A field on which copies must also agree. It can be repeated.")
    ] = None,
    threshold: Annotated[
        float, Option(min=0.5, max=1, metavar="T", help="The share of three-word runs that copies have in common.")
    ] = 0.8,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the input without its copies.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write what matched what, as CSV.")] = None,
    id_field: options.IdField = None,
    format: options.FileFormat = None,
    encoding: options.Encoding = "utf-8",
    delimiter: options.Delimiter = None,
    no_quotes: options.NoQuotes = False,
    as_json: options.AsJson = False,
) -> None:
    """Find the rows of a file that are near-copies of earlier rows. It needs no server.

    The input is never changed. A text of under 20 words matches only its equal, up to case and spacing.
    """
    from nearbit.files.reading import BYTE_ORDER_MARK, read_sheet, require_fields
    from nearbit.files.sources import STANDARD_STREAM, find_sources
    from nearbit.files.writing import written

    reading = options.read_options(
        text_field,
        delimiter,
        no_quotes,
        id_field=id_field,
        other_fields=match_field or (),
        format=format,
        encoding=encoding,
    )
    notes = Notes()
    sources = find_sources([path], reading, notes)
    inputs = [source.path for source in sources]
    options.require_new(output, "--output", inputs)
    options.require_new(report, "--report", [*inputs, output] if output else inputs)
    if output and (sources[0].folder or sources[0].format == Format.TEXT):
        advice = "For a folder, --report lists the copies. For a text a line, give --format lines."
        raise typer.BadParameter(f"It goes with one file of rows. {advice}", param_hint="--output")
    if report == STANDARD_STREAM or (output == STANDARD_STREAM and (as_json or sys.stdout.isatty())):
        raise typer.BadParameter("Name a file. Only --output can be -, into a pipe and without --json.")

    rows: list[Row] = []
    lines = [*sources[0].lines()] if output else None
    for source in sources:
        sheet = read_sheet(source, source.lines() if lines is None else iter(lines), reading, notes)
        require_fields(sheet.sample, reading)
        rows += sheet.rows
    texts, scopes, problems = _texts_of(rows, reading)
    pairs = _pairs_among(texts, scopes, threshold)

    if output and lines is not None:
        whole = "".join(lines)
        with written(output) as file:
            file.write("".join(_without(whole, pairs, whole.startswith(BYTE_ORDER_MARK))).encode(encoding))
    if report:
        with written(report) as file:
            file.write(_as_csv(pairs).encode("utf-8-sig"))  # Excel needs the mark
    counts = {"rows": len(texts) + len(problems), "kept": len(texts) + len(problems) - len(pairs)}
    if as_json:
        print_json(counts | {"duplicates": [*map(_record, pairs)], "errors": problems, "notes": notes.sentences()})
    else:
        _summarise(counts["rows"], pairs, output, report, piped=output == STANDARD_STREAM)
        remark(notes.sentences())
        say_some(f"{counted(len(problems), 'row')} could not be read, and stayed in:", problems, fg="red")
    if problems:
        raise typer.Exit(ExitCode.SOME_ROWS_FAILED)


def _texts_of(rows: Iterable[Row], reading: ReadOptions) -> tuple[list[_Text], list[str], list[str]]:
    """The texts, the scope of each, and the problems of rows that have none."""
    from nearbit.files.exports import is_marker
    from nearbit.files.reading import taken_text

    texts, scopes, problems = [], [], []
    for row in rows:
        if is_marker(row):
            continue
        id = value_of(row.fields, reading.id_field or "id")
        values = [value_of(row.fields, name) for name in reading.other_fields]
        scope = json.dumps(values, sort_keys=True) if values else ""
        try:
            texts.append(_Text(row, taken_text(row, reading), "" if id is None else str(id)))
            scopes.append(scope)
        except ValueError as error:
            problems.append(f"{row.place}: {error}")
    return texts, scopes, problems


def _pairs_among(texts: list[_Text], scopes: list[str], threshold: float) -> list[_Pair]:
    from sketchcore.copies import find_copies

    originals, similarities = find_copies([text.text for text in texts], threshold, scopes)
    found = zip(texts, originals.tolist(), similarities.tolist(), strict=True)
    return [_Pair(text, texts[original], similarity) for text, original, similarity in found if original >= 0]


def _without(whole: str, pairs: list[_Pair], offset: int) -> Iterator[str]:
    """Cutting the copies out leaves every other cell, quote, line end and title as it was."""
    kept_from = 0
    for pair in pairs:
        yield whole[kept_from : offset + pair.copy.row.start]
        kept_from = offset + pair.copy.row.end
    yield whole[kept_from:]


def _record(pair: _Pair) -> dict[str, Any]:
    copy, kept = pair.copy, pair.kept
    places = {"copy": str(copy.row.place), "copy_id": copy.id, "kept": str(kept.row.place), "kept_id": kept.id}
    return places | {"similarity": round(pair.similarity, 4)}


def _as_csv(pairs: list[_Pair]) -> str:
    from nearbit.files.writing import spreadsheet_cell

    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    writer.writerow(["copy", "copy_id", "kept", "kept_id", "similarity", "copy_text", "kept_text"])
    for pair in pairs:
        cells = [*map(str, _record(pair).values()), pair.copy.text, pair.kept.text]
        writer.writerow([spreadsheet_cell(excerpt(cell, _REPORTED_LENGTH)) for cell in cells])
    return table.getvalue()


def _summarise(rows: int, pairs: list[_Pair], output: Path | None, report: Path | None, piped: bool) -> None:
    originals = len({pair.kept.row.place for pair in pairs})
    found = f"{counted(len(pairs), 'copy', 'copies')} of {counted(originals, 'earlier row')}" if pairs else "no copies"
    say(f"{counted(rows, 'row')}: {found}.", err=piped, bold=True)
    if piped:
        return
    if pairs:
        # The least alike are the ones to check before trusting a threshold.
        shown = sorted(pairs, key=lambda pair: pair.similarity)[:_PAIRS_SHOWN]
        lines = []
        for pair in shown:
            lines += [[f"{pair.similarity:.2f}", *_shown("keep", pair.kept)], ["", *_shown("drop", pair.copy)]]
        say()
        print_table(["Similarity", "Row", "The least alike pairs"], lines, right=["Similarity"])
        say()
    if output:
        say(f"Wrote {counted(rows - len(pairs), 'row')} to {output}.")
    if report:
        say(f"Wrote {counted(len(pairs), 'pair')} to {report}.")
    if pairs and not (output or report):
        say("--output FILE writes the rows that are kept, and --report FILE.csv lists every pair.")


def _shown(verdict: str, text: _Text) -> list[str]:
    place = text.row.place
    name = f"{place.unit} {place.number}" if place.number else place.file
    return [f"{verdict} {name}", excerpt(text.text, _SHOWN_LENGTH)]
