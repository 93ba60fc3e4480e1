"""Run the application under uvicorn, in this process or in workers that go when it goes."""

import asyncio
import logging
import math
import multiprocessing
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from nearbit.config import Config
from nearbit.errors import NearbitError
from nearbit.logs import log_to_stderr
from nearbit.store import store_at

logger = logging.getLogger(__name__)

_SHARED_VARIABLE = "_NEARBIT_SHARED"  # names the directory that workers share
_SHARED_PARENTS = None, "/dev/shm"  # None is the usual place. A read-only container can still write to the second.
# uvicorn kills a worker that is silent for this long. Its own 5 s is within reach of a busy machine.
_HUNG_SECONDS = 60
# uvloop accepts one connection for each listener and turn of the loop. Under overload turns are long, and new clients
# would queue unseen rather than be refused. Several workers get one each, or the first awake would take a whole burst.
_ACCEPTS_PER_TURN = 32


class StartupError(Exception):
    """Something that the operator must put right, said in a sentence rather than a traceback."""


def run_server() -> None:
    """Serve until a signal, with the settings in the environment."""
    try:
        config = Config()
        log_to_stderr(config)
        logger.info("%s", asyncio.run(_durability(config)))
    except ValidationError as error:
        raise StartupError("; ".join(map(_described, error.errors()))) from None
    except (NearbitError, ValueError) as error:
        raise StartupError(error) from None
    if config.allow_unauthenticated and not config.api_key:
        logger.warning("There is no key: whoever can reach this port can read and delete every document.")
    # Once it has drained, uvicorn raises the signal again. To a service manager, that should look like success.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    options = uvicorn.Config(
        f"{__name__}:{worker_app.__name__}",
        factory=True,
        host=config.host,
        port=config.port,
        workers=config.workers,
        http="nearbit.api.connections:GuardedConnection",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=math.ceil(config.client_timeout_seconds),
        timeout_graceful_shutdown=config.drain_seconds,
        timeout_worker_healthcheck=_HUNG_SECONDS,
    )
    listener = options.bind_socket()
    listener.set_inheritable(False)
    with suppress(KeyboardInterrupt):
        if config.workers == 1:
            uvicorn.Server(options).run([listener, *(listener.dup() for _ in range(_ACCEPTS_PER_TURN - 1))])
        else:
            _Supervisor(options, [listener]).run()


class _Supervisor(Multiprocess):
    def run(self) -> None:
        with _shared_directory() as shared:
            os.environ[_SHARED_VARIABLE] = shared
            super().run()
        if any(worker.exitcode == STARTUP_FAILURE for worker in self.processes):
            raise StartupError("A worker failed as it started. The lines above say why.")

    def terminate_all(self) -> None:
        # Left open, the port would take connections throughout the drain, and nobody would answer them.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


@contextmanager
def _shared_directory() -> Iterator[str]:
    """Empty if there is nowhere to make one, and then each worker does without."""
    for parent in _SHARED_PARENTS:
        try:
            directory = TemporaryDirectory(prefix="nearbit-", dir=parent)
        except OSError:
            continue
        with directory as path:
            yield path
        return
    logger.warning("No temporary folder is writable, so /metrics covers only the worker that answers. Set TMPDIR.")
    yield ""


def worker_app() -> ASGIApp:
    config, shared = Config(), os.environ.get(_SHARED_VARIABLE)
    log_to_stderr(config)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=(parent, shared), daemon=True).start()
    from nearbit.api.app import create_app  # a parent only supervises, and need not load the engine

    return create_app(config, Path(shared) if shared else None)


def _stop_after(parent: BaseProcess, shared: str | None) -> None:
    """A parent that was killed has neither stopped its workers nor tidied up."""
    parent.join()
    if shared:
        shutil.rmtree(shared, ignore_errors=True)
    signal.raise_signal(signal.SIGTERM)


async def _durability(config: Config) -> str:
    store = store_at(config.store_location)
    try:
        await store.open()
        return await store.durability()
    finally:
        await store.close()


def _described(fault: ErrorDetails) -> str:
    message = fault["msg"].removeprefix("Value error, ")
    return f"NEARBIT_{str(fault['loc'][0]).upper()}: {message}" if fault["loc"] else message
