"""The `nearbit` command. httpx, rich, NumPy and the server are imported on use, so that it starts quickly."""

from typing import Annotated

import typer

from nearbit.cli import collections
from nearbit.cli.add import add
from nearbit.cli.command import Command
from nearbit.cli.dedup import dedup
from nearbit.cli.demo import demo
from nearbit.cli.evaluate import evaluate
from nearbit.cli.search import search
from nearbit.cli.serve import serve

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    epilog="Start with `nearbit demo`. A command's options are also variables: --text-field is NEARBIT_TEXT_FIELD.",
)

_RUNNING, _USING, _OFFLINE = "Run a service", "Use a service", "Work on files, with no service"

app.command(rich_help_panel=_RUNNING)(serve)  # the server reads its variables itself
app.command(cls=Command, rich_help_panel=_RUNNING)(demo)
app.command(cls=Command, rich_help_panel=_USING)(add)
app.command(cls=Command, rich_help_panel=_USING)(search)
app.command("list", cls=Command, rich_help_panel=_USING)(collections.list_collections)
app.command(cls=Command, rich_help_panel=_USING)(collections.info)
app.command(cls=Command, rich_help_panel=_USING)(collections.create)
app.command(cls=Command, rich_help_panel=_USING)(collections.fit)
app.command(cls=Command, rich_help_panel=_USING)(collections.export)
app.command(cls=Command, rich_help_panel=_USING)(collections.drop)
app.command(cls=Command, rich_help_panel=_OFFLINE)(dedup)
app.command("eval", cls=Command, rich_help_panel=_OFFLINE)(evaluate)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"nearbit {version('nearbit')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Similarity search that learns meaning from your own texts."""
