"""`nearbit serve`."""

import os
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Option


def serve(
    host: Annotated[str | None, Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(help="The port to listen on.", show_default="7128")] = None,
    data: Annotated[Path | None, Option(help="Keep data here, in SQLite.", show_default="./nearbit-data")] = None,
    redis_url: Annotated[str | None, Option(help="Keep data in Redis: redis://host:6379/0.")] = None,
    workers: Annotated[int | None, Option(help="How many processes serve.", show_default="1")] = None,
) -> None:
    """Run the service. Each option is also a variable, such as NEARBIT_REDIS_URL."""
    if sys.platform == "win32":  # its workers, fits and file locks rely on POSIX
        _refuse("The service runs on Linux and macOS. On Windows, use the container or WSL.")
    from nearbit.api.server import StartupError, run_server

    if data and redis_url:
        raise typer.BadParameter("Give --data or --redis-url, not both.")
    if data:
        os.environ.pop("NEARBIT_REDIS_URL", None)
    # Worker processes read their settings from the environment.
    options = {"host": host, "port": port, "data": data, "redis_url": redis_url, "workers": workers}
    os.environ.update({f"NEARBIT_{name.upper()}": str(value) for name, value in options.items() if value is not None})
    try:
        run_server()
    except StartupError as error:
        _refuse(str(error))


def _refuse(reason: str) -> NoReturn:
    typer.echo(f"nearbit cannot start: {reason}", err=True)
    raise typer.Exit(1) from None
