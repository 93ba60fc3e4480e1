"""`nearbit demo`."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from nearbit.cli.docstrings import docstrings
from nearbit.cli.terminal import counted, say
from nearbit.errors import NearbitError

if TYPE_CHECKING:
    from nearbit.client import Client

_HOST, _USUAL_PORT, _COLLECTION = "127.0.0.1", 7128, "python"
_POLL_SECONDS, _QUICK_START_SECONDS = 0.1, 8


def demo(
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port to listen on. 0 takes any free one.")
    ] = _USUAL_PORT,
) -> None:
    """Serve the Python standard library's docstrings, and show what to try.

    The data lives in a temporary folder, which goes when you stop the demo.
    """
    from nearbit.client import Client

    port = _free(port)
    url = f"http://{_HOST}:{port}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        TemporaryDirectory(prefix="nearbit-demo-") as folder,
        _server(Path(folder), port) as server,
        Client(url, api_key="", retries=0, trust_env=False) as client,
    ):
        say("Reading the standard library's docstrings...", err=True)
        documents = [*docstrings()]
        _wait_for(client, server, Path(folder))
        say("Learning from them...", err=True)
        collection = client.collection(_COLLECTION)
        collection.add(documents)
        _print_tour(url, port, collection.fit().documents)
        server.wait()
        raise _stopped(Path(folder))


def _free(port: int) -> int:
    """Or the demo would write into whatever service has the port."""
    try:
        with socket.create_server((_HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        raise typer.BadParameter(f"Port {port} is taken. Give another, or 0 for any.", param_hint="--port") from None


@contextmanager
def _server(folder: Path, port: int) -> Iterator[subprocess.Popen[bytes]]:
    # None of the user's settings, so that the demo cannot reach their store.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("NEARBIT_")}
    command = [sys.executable, "-m", "nearbit", "serve", "--port", str(port), "--data", str(folder / "data")]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as server,
    ):
        try:
            yield server
        finally:
            server.terminate()
            server.wait()


def _wait_for(client: Client, server: subprocess.Popen[bytes], folder: Path) -> None:
    slow_from: float | None = time.monotonic() + _QUICK_START_SECONDS
    while server.poll() is None:
        with suppress(NearbitError):
            client.ready()
            return
        if slow_from and time.monotonic() > slow_from:
            say("Compiling kernels for this CPU. They are cached, so the next start is quick...", err=True)
            slow_from = None
        time.sleep(_POLL_SECONDS)
    raise _stopped(folder)


def _stopped(folder: Path) -> NearbitError:
    last_lines = (folder / "log").read_text(errors="replace").splitlines()[-3:]
    return NearbitError(f"The demo's server stopped. {' '.join(last_lines)}")


def _print_tour(url: str, port: int, documents: int) -> None:
    at = "" if port == _USUAL_PORT and not os.environ.get("NEARBIT_URL") else f" --url {url}"
    tour = {
        "Search in a browser": [url],
        "Or in another terminal": [
            f'nearbit search {_COLLECTION} "shuffle a list randomly"{at}',
            f"nearbit search {_COLLECTION} --id json.loads{at}",
            f"""nearbit search {_COLLECTION} wait for a lock --filter '{{"module": "asyncio"}}'{at}""",
        ],
        "Or over HTTP": [
            f"""curl {url}/collections/{_COLLECTION}/search \\""",
            """  -H 'Content-Type: application/json' -d '{"text": "compress a file"}'""",
            f"{url}/docs",
        ],
        "Try a file of your own": [f"nearbit add tickets tickets.csv --text-field Description{at}"],
    }
    say()
    say(f"Serving {counted(documents, 'docstring')} as the collection '{_COLLECTION}'.", bold=True)
    for heading, lines in tour.items():
        say()
        say(f"{heading}:")
        for line in lines:
            say(f"  {line}", fg="cyan")
    say()
    say("Ctrl-C stops the demo and removes its data, with anything that you added.")
