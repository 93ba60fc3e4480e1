"""The commands that list, inspect, create, fit, export and drop collections."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from nearbit.cli import options
from nearbit.cli.terminal import counted, json_line, print_json, print_table, say
from nearbit.files.exports import export_records
from nearbit.files.sources import STANDARD_STREAM
from nearbit.files.writing import written
from nearbit.results import CollectionInfo


def list_collections(as_json: options.AsJson = False, url: options.Url = None, api_key: options.ApiKey = None) -> None:
    """List the collections."""
    with options.connect(url, api_key) as client:
        infos = client.collections()
    if as_json:
        print_json({"collections": infos})
    elif infos:
        rows = ([info.name, f"{info.documents:,}", _language(info), _model(info)] for info in infos)
        print_table(["Collection", "Documents", "Language", "Model"], rows, right=["Documents"])
    else:
        say("There are no collections yet. `nearbit add NAME FILE` makes one.", err=True)


def info(
    name: options.Name, as_json: options.AsJson = False, url: options.Url = None, api_key: options.ApiKey = None
) -> None:
    """Show a collection's size, settings and model."""
    with options.connect(url, api_key) as client:
        _show(client.collection(name).info(), as_json)


def create(
    name: options.Name,
    language: options.Language = None,
    method: options.Method = None,
    bits: options.Bits = None,
    seed: options.Seed = None,
    no_auto_fit: Annotated[bool, Option("--no-auto-fit", help="Learn a new model only on `nearbit fit`.")] = False,
    as_json: options.AsJson = False,
    url: options.Url = None,
    api_key: options.ApiKey = None,
) -> None:
    """Make a collection with settings of your own. Otherwise `add` makes it."""
    settings: dict[str, Any] = {"language": language, "method": method, "bits": bits, "seed": seed}
    with options.connect(url, api_key) as client:
        _show(client.collection(name).create(**settings, auto_fit=False if no_auto_fit else None), as_json)


def fit(
    name: options.Name, as_json: options.AsJson = False, url: options.Url = None, api_key: options.ApiKey = None
) -> None:
    """Learn a new model now, and wait until it serves."""
    with options.connect(url, api_key) as client:
        _show(client.collection(name).fit(), as_json)


def export(
    name: options.Name,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Where to write. A name in .gz is compressed.")
    ] = STANDARD_STREAM,
    url: options.Url = None,
    api_key: options.ApiKey = None,
) -> None:
    """Write a collection as JSONL, which `add` restores with its settings, ids, titles, metadata and expiry."""
    with options.connect(url, api_key) as client:
        collection = client.collection(name)
        count = 0
        with written(output) as file:
            for record in export_records(collection.info(), collection.documents()):
                file.write(json_line(record))
                count += "id" in record
    if output != STANDARD_STREAM:
        say(f"Wrote {counted(count, 'document')} to {output}.", err=True)


def drop(
    name: options.Name,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    url: options.Url = None,
    api_key: options.ApiKey = None,
) -> None:
    """Remove a collection and all its documents."""
    with options.connect(url, api_key) as client:
        collection = client.collection(name)
        if not yes:
            if not sys.stdin.isatty():
                raise typer.BadParameter("Give it to drop a collection with nobody to ask.", param_hint="--yes")
            typer.confirm(f"Drop '{name}' and its {counted(collection.info().documents, 'document')}?", abort=True)
        collection.drop()
    say(f"Dropped '{name}'.")


def _language(info: CollectionInfo) -> str:
    setting = info.settings.language
    return f"auto ({', '.join(info.model.languages)})" if setting == "auto" else setting


def _model(info: CollectionInfo) -> str:
    model = info.model
    state = f"version {model.version}, from {counted(model.documents, 'document')}" if model.documents else "not fitted"
    return state + ("; fitting now" if model.fitting else "")


def _show(info: CollectionInfo, as_json: bool) -> None:
    if as_json:
        print_json(info)
        return
    settings = info.settings
    rows = {
        "Collection": info.name,
        "Documents": f"{info.documents:,}, in {counted(info.buckets, 'bucket')}",
        "Model": _model(info),
        "Terms": f"{info.model.terms:,}",
        "Language": _language(info),
        "Method": f"{settings.method}, {settings.bits} bits, seed {settings.seed}",
        "Refits": "by itself" if settings.auto_fit else "only on `nearbit fit`",
    }
    print_table(["", ""], rows.items())
