"""The `nearbit` command. Each subcommand imports what it needs when it runs, so that all start quickly."""

import typer

from nearbit.cli.serve import serve

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(serve)


@app.callback()
def main() -> None:
    """Similarity search that learns meaning from your own texts."""
