"""`nearbit add`."""

import re
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from nearbit.cli import options
from nearbit.cli.command import ExitCode
from nearbit.cli.options import READING
from nearbit.cli.terminal import remark
from nearbit.files.documents import read_entries
from nearbit.files.rows import Format, Notes, Place
from nearbit.files.sources import STANDARD_STREAM, find_sources

_RETRIES = 8  # about half a minute, so that a long load outlasts a restart of the service


def add(
    name: options.Name,
    paths: Annotated[
        list[Path] | None, Argument(metavar="PATH", help="Files or folders. With none, or -, standard input.")
    ] = None,
    text_field: options.TextFields = None,
    title_field: options.TitleField = None,
    id_field: options.IdField = None,
    rows_field: options.RowsField = None,
    format: options.FileFormat = None,
    encoding: options.Encoding = "utf-8",
    delimiter: options.Delimiter = None,
    no_quotes: options.NoQuotes = False,
    keep_text: Annotated[
        list[str] | None, Option(help="A column that is text, though it looks like numbers.", rich_help_panel=READING)
    ] = None,
    decimal_comma: Annotated[
        bool | None,
        Option(
            "--decimal-comma/--decimal-point",
            help="Numbers are written like 1.234,5, or like 1,234.5.",
            show_default="as each column shows",
            rich_help_panel=READING,
        ),
    ] = None,
    date_format: Annotated[
        str | None, Option(help="Dates are written like this, as in %d/%m/%Y.", rich_help_panel=READING)
    ] = None,
    language: options.Language = None,
    method: options.Method = None,
    bits: options.Bits = None,
    seed: options.Seed = None,
    auto_fit: Annotated[
        bool | None, Option("--auto-fit/--no-auto-fit", help="Learn new models as documents change.", show_default="on")
    ] = None,
    skip_duplicates: Annotated[
        float | None, Option(min=0.5, max=1, metavar="T", help="Leave out near-copies. 0.8 suits most uses.")
    ] = None,
    duplicate_scope: Annotated[str | None, Option(help="A field on which copies must also agree.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the documents as JSONL, and send nothing.")] = False,
    as_json: options.AsJson = False,
    url: options.Url = None,
    api_key: options.ApiKey = None,
) -> None:
    """Add documents from CSV, TSV, JSON, JSONL or text files, or restore an export.

    Fields other than the text, the title and the id become metadata. Adding a file again stores nothing twice.
    A setting such as --language is for a new collection, and wins over an export's.
    """
    from nearbit.cli.loading import Load, preview, progress_bar

    if not paths and sys.stdin.isatty():
        raise typer.BadParameter("Name a file or folder, or pipe documents in.", param_hint="PATH")
    if duplicate_scope and not skip_duplicates:
        raise typer.BadParameter("It goes with --skip-duplicates.", param_hint="--duplicate-scope")
    reading = options.read_options(
        text_field,
        delimiter,
        no_quotes,
        title_field=title_field,
        id_field=id_field,
        rows_field=rows_field,
        format=format,
        encoding=encoding,
        other_fields=keep_text or (),
        keep_text=keep_text or (),
        decimal_comma=decimal_comma,
        date_format=date_format and _checked_date_format(date_format),
    )
    notes = Notes()
    sources = find_sources(paths or [STANDARD_STREAM], reading, notes)
    if len(sources) == 1 and sources[0].format == Format.TEXT and not (format or sources[0].folder):
        notes.add(Place(sources[0].name), "taken as one document. For one a line, give --format lines.")
    entries = (entry for source in sources for entry in read_entries(source, reading, notes))

    if dry_run:
        report = preview(entries)
    else:
        with options.connect(url, api_key) as client:
            client.health()  # a wrong address should not get a long load's patience
        with options.connect(url, api_key, _RETRIES) as client, progress_bar(sources) as show_progress:
            settings = {"language": language, "method": method, "bits": bits, "seed": seed, "auto_fit": auto_fit}
            load = Load(client.collection(name), settings, skip_duplicates, duplicate_scope)
            report = load.run(entries, show_progress)
    report.notes = notes.sentences()
    if as_json and not dry_run:
        report.print_json()
    else:
        if not dry_run:
            report.print_counts(name)
        remark(report.notes)
        report.print_rows(every=as_json)
    if report.errors:
        raise typer.Exit(ExitCode.SOME_ROWS_FAILED if report.accepted else ExitCode.FAILED)


def _checked_date_format(form: str) -> str:
    moment = datetime(2024, 11, 30, tzinfo=UTC)
    with suppress(ValueError, re.error):
        # Without a year, strptime warns on Python 3.14 and refuses on 3.15.
        if re.search("%[YyGcx]", form) and datetime.strptime(moment.strftime(form), form).date() == moment.date():
            return form
    advice = "Name the day, month and year in strptime's codes, such as '%d/%m/%Y' or '%m/%d/%y %H:%M'."
    raise typer.BadParameter(advice, param_hint="--date-format")
