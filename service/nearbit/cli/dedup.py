"""`nearbit dedup`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from nearbit.cli import options
from nearbit.cli.command import ExitCode
from nearbit.cli.dedup_report import pair_record, pairs_as_csv, print_summary
from nearbit.cli.terminal import counted, print_json, remark, say_some
from nearbit.files.copies import pairs_among, texts_of, without_copies
from nearbit.files.reading import read_sheet, require_fields
from nearbit.files.rows import Format, Notes, Row
from nearbit.files.sources import STANDARD_STREAM, find_sources
from nearbit.files.writing import written


def dedup(
    path: options.OnePath,
    text_field: options.TextFields = None,
    title_field: options.TitleField = None,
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
    rows_field: options.RowsField = None,
    format: options.FileFormat = None,
    encoding: options.Encoding = "utf-8",
    delimiter: options.Delimiter = None,
    no_quotes: options.NoQuotes = False,
    as_json: options.AsJson = False,
) -> None:
    """Find the rows of a file that are near-copies of earlier rows. It needs no server.

    The input is never changed. A text of under 20 words matches only its equal, up to case and spacing.
    """
    reading = options.read_options(
        text_field,
        delimiter,
        no_quotes,
        title_field=title_field,
        id_field=id_field,
        other_fields=match_field or (),
        rows_field=rows_field,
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
    texts, problems = texts_of(rows, reading)
    pairs, total = pairs_among(texts, threshold), len(texts) + len(problems)

    if output and lines is not None:
        with written(output) as file:
            file.write("".join(without_copies("".join(lines), pairs)).encode(encoding))
    if report:
        with written(report) as file:
            file.write(pairs_as_csv(pairs).encode("utf-8-sig"))  # Excel needs the mark
    if as_json:
        found = {"rows": total, "kept": total - len(pairs), "duplicates": [*map(pair_record, pairs)]}
        print_json(found | {"errors": problems, "notes": notes.sentences()})
    else:
        print_summary(total, pairs, output, report)
        remark(notes.sentences())
        say_some(f"{counted(len(problems), 'row')} could not be read, and stayed in:", problems, fg="red")
    if problems:
        raise typer.Exit(ExitCode.SOME_ROWS_FAILED)
