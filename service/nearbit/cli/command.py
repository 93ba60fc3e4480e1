"""What every command shares: a variable for each option, and failures as a sentence and an exit code."""

import atexit
import gc
import sys
from enum import IntEnum
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from nearbit.cli.terminal import complain
from nearbit.errors import CollectionNotFound, NearbitError
from nearbit.files.rows import FileError


class ExitCode(IntEnum):
    FAILED = 1
    USAGE = 2
    SOME_ROWS_FAILED = 3
    NOT_FOUND = 4
    UNAVAILABLE = 5
    KEY_REFUSED = 6


_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_BY_STATUS = {404: ExitCode.NOT_FOUND, 502: ExitCode.UNAVAILABLE, 503: ExitCode.UNAVAILABLE}
_BY_STATUS |= dict.fromkeys([401, 403], ExitCode.KEY_REFUSED)


class Command(TyperCommand):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Typer's own prefix would take in the command's name, so NEARBIT_URL could not serve them all.
        for option in self.params:
            if isinstance(option, TyperOption) and not option.envvar:
                option.envvar = "NEARBIT_" + max(option.opts, key=len).lstrip("-").replace("-", "_").upper()
                option.show_envvar = False

    def invoke(self, ctx: Any) -> Any:
        _shed_weight()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # as under `| head`; Typer ends quietly
        except (NearbitError, FileError, OSError) as error:
            complain(_sentence(error, ctx.params.get("name")))
            raise typer.Exit(_BY_STATUS.get(getattr(error, "status", 0), ExitCode.FAILED)) from None


def _shed_weight() -> None:
    """For a process that is ours alone, and short-lived."""
    # httpx loads its own command line, with click and pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Rows and modules leave few cycles to find, and looking for them slows start, reading and exit alike.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _sentence(error: Exception, collection: str | None) -> str:
    """The service's advice is for HTTP, so some is put in the command line's terms."""
    if isinstance(error, CollectionNotFound):
        return f"There is no collection named {collection!r}. `nearbit list` shows those that exist."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    advice = ["Give --api-key, or set NEARBIT_API_KEY."] if getattr(error, "status", 0) == 401 else []
    return " ".join([str(error), *getattr(error, "__notes__", ()), *advice])
