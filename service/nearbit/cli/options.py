"""Arguments and options that several commands take."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from nearbit.errors import NearbitError
from nearbit.files.rows import Format, ReadOptions
from nearbit.files.sources import STANDARD_STREAM
from nearbit.files.writing import require_folder

if TYPE_CHECKING:
    from nearbit.client import Client

SERVICE, READING = "Reaching the service", "Reading files"

_RETRIES = 2  # a person who forgot to start the service hears so within a second


def connect(url: str | None, api_key: str | None, retries: int = _RETRIES, **options: Any) -> Client:
    from nearbit.client import Client

    return Client(url, api_key, retries=retries, **options)


def _collection_names(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        with connect(ctx.params.get("url"), ctx.params.get("api_key"), retries=0, timeout=1) as client:
            return [info.name for info in client.collections() if info.name.startswith(incomplete)]
    except NearbitError:
        return []


Name = Annotated[str, Argument(metavar="COLLECTION", help="The collection's name.", autocompletion=_collection_names)]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Url = Annotated[
    str | None, Option(help="The service's address.", show_default="http://127.0.0.1:7128", rich_help_panel=SERVICE)
]
ApiKey = Annotated[
    str | None, Option(help="Better set as NEARBIT_API_KEY or NEARBIT_READ_KEY.", rich_help_panel=SERVICE)
]
Language = Annotated[str | None, Option(help="auto, a Snowball language, or none.", show_default="auto")]
Method = Annotated[str | None, Option(help="reflective, or the paper's lsb.", show_default="reflective")]
Bits = Annotated[int | None, Option(help="The length of a code.", show_default="128")]
Seed = Annotated[int | None, Option(help="The same seed and texts give the same model.", show_default="0")]

OnePath = Annotated[Path, Argument(metavar="PATH", help="A file, a folder, or - for standard input.")]
TextFields = Annotated[
    list[str] | None,
    Option(help="The field with the text. Repeat it to join several.", show_default="text", rich_help_panel=READING),
]
TitleField = Annotated[
    str | None, Option(help="The field with the title, which weighs more than the text.", rich_help_panel=READING)
]
IdField = Annotated[str | None, Option(help="The field with the id.", show_default="id", rich_help_panel=READING)]
RowsField = Annotated[
    str | None, Option(help="The JSON array with the rows, if several have texts.", rich_help_panel=READING)
]
FileFormat = Annotated[
    Format | None,
    Option(
        metavar="FORMAT",
        help="csv, tsv, jsonl, json, lines (a text a line) or text (a text a file).",
        show_default="by extension",
        rich_help_panel=READING,
    ),
]
Encoding = Annotated[str, Option(help="Such as cp1252 or utf-16.", rich_help_panel=READING)]
Delimiter = Annotated[
    str | None, Option(help="Between a table's cells.", show_default="as in the header", rich_help_panel=READING)
]
NoQuotes = Annotated[bool, Option("--no-quotes", help="Quotes in a table are plain text.", rich_help_panel=READING)]


def read_options(text_fields: list[str] | None, delimiter: str | None, no_quotes: bool, **others: Any) -> ReadOptions:
    delimiter = "\t" if delimiter in (r"\t", "tab") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '\r\n" '):
        raise typer.BadParameter("Give one character, such as ';', or 'tab'.", param_hint="--delimiter")
    return ReadOptions(text_fields or ReadOptions.text_fields, delimiter=delimiter, quotes=not no_quotes, **others)


def require_new(output: Path | None, option: str, others: list[Path]) -> None:
    """An output is never an input or another output, by whatever name or link."""
    if output is None:
        return
    require_folder(output)
    for other in others:
        if other == STANDARD_STREAM:
            same = output.is_file() and os.path.samestat(output.stat(), os.fstat(0))
        else:
            same = output.resolve() == other.resolve() or (
                output.exists() and other.exists() and output.samefile(other)
            )
        if same:
            raise typer.BadParameter("This command reads or writes that file already. Name another.", param_hint=option)
