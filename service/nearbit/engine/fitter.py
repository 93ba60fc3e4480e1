"""The child process that fits models, so that a fit neither holds the server's GIL nor leaves its memory behind.

The parent writes one JSON line for each job. The child reads the texts from the store and writes back a JSON line,
then the model. After a failure it reports the cause and exits.
"""

import asyncio
import logging
import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NoReturn

import msgspec

from nearbit.config import Config
from nearbit.engine.fit_failures import RefitError, diagnose_error, diagnose_exit, is_out_of_memory
from nearbit.engine.loading import PAGE_DOCUMENTS, read_page
from nearbit.errors import NearbitError
from nearbit.logs import log_to_stderr
from nearbit.results import Settings
from nearbit.store import store_at
from nearbit.store.contract import Address
from sketchcore.model.fit import fit_model
from sketchcore.model.settings import ModelSettings

logger = logging.getLogger("nearbit.engine.fitter")  # in the child, __name__ is __main__

# Starting takes a second, so the child stays for the next fit, though not for long.
_IDLE_SECONDS = 10
_NICENESS = 5


class Job(msgspec.Struct):
    store_location: str  # may hold a password, so it goes through the pipe and not the command line
    address: Address
    settings: Settings


class Report(msgspec.Struct):
    model_bytes: int = 0
    documents: int = 0
    failure: tuple[str, str] | None = None  # the cause and its message


class Fitter:
    def __init__(self, store_location: str) -> None:
        self.turn = asyncio.Lock()  # held for the whole of a refit: one at a time in a process
        self._store_location = store_location
        self._child: asyncio.subprocess.Process | None = None
        self._dismissal: asyncio.TimerHandle | None = None

    async def fit(self, address: Address, settings: Settings) -> tuple[bytes, int]:
        """The stored form of a model of the collection's texts, and how many there were."""
        if self._dismissal:
            self._dismissal.cancel()
        try:
            if self._child is None or self._child.returncode is not None:
                pipe = asyncio.subprocess.PIPE
                self._child = await asyncio.create_subprocess_exec(
                    sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe
                )
            assert self._child.stdin
            assert self._child.stdout
            self._child.stdin.write(msgspec.json.encode(Job(self._store_location, address, settings)) + b"\n")
            report = msgspec.json.decode(await self._child.stdout.readuntil(), type=Report)
            model = await self._child.stdout.readexactly(report.model_bytes)
        except asyncio.IncompleteReadError:
            assert self._child
            raise diagnose_exit(await self._child.wait()) from None
        except BaseException:
            await self.close()
            raise
        if report.failure:
            await self.close()
            raise RefitError(*report.failure)
        self._dismissal = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._dismiss)
        return model, report.documents

    async def close(self) -> None:
        if child := self._dismiss():
            await child.wait()

    def _dismiss(self) -> asyncio.subprocess.Process | None:
        child, self._child = self._child, None
        if child:
            with suppress(ProcessLookupError):
                child.kill()
        return child


def _texts(job: Job) -> Iterator[str]:
    """Nothing is closed after a failure. Closing needs memory and threads, and the process is about to exit."""
    store, runner = store_at(job.store_location), asyncio.Runner()
    runner.get_loop().set_exception_handler(lambda _, context: _exit_if_out_of_memory(context.get("exception")))
    numbers, done = runner.run(store.numbers(job.address)), 0
    while done < len(numbers):
        page = runner.run(read_page(store, job.address, numbers[done : done + PAGE_DOCUMENTS]))
        done += page.covered
        yield from (document.content for document in page.documents.values())
    runner.run(store.close())
    runner.close()


def _fitted(job: Job) -> list[bytes]:
    options = {name: value for name, value in asdict(job.settings).items() if name != "auto_fit"}
    model = fit_model(_texts(job), ModelSettings(**options))
    stored = model.to_bytes()
    return [msgspec.json.encode(Report(len(stored), model.documents)), b"\n", stored]


def _failure_line(error: BaseException) -> bytes:
    failure = diagnose_error(error)
    return msgspec.json.encode(Report(failure=(failure.cause, str(failure)))) + b"\n"


_OUT_OF_MEMORY = _failure_line(MemoryError())  # made while there is memory to make it


def _exit_with(report: bytes) -> NoReturn:
    """The interpreter's own shutdown would run finalizers, whose errors would bury the real one in the log."""
    os.write(1, report)
    os._exit(1)


def _exit_if_out_of_memory(error: BaseException | None) -> None:
    if is_out_of_memory(error):
        _exit_with(_OUT_OF_MEMORY)


def _watch_threads() -> None:
    """A thread that dies for want of memory would leave the fit waiting for it for ever.

    It may be unable even to call a Python function, so the hook is a built-in one, and a thread that already runs acts.
    """
    failures: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def watch() -> None:
        while True:
            error = failures.get().exc_value
            _exit_if_out_of_memory(error)
            logger.warning("The fitting process ignored %s.", error)

    threading.excepthook = sys.unraisablehook = failures.put
    threading.Thread(target=watch, daemon=True).start()


def _serve_jobs() -> None:
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with open(0, "rb", closefd=False) as lines:
            for line in lines:
                jobs.put(line)
        os._exit(0)  # the parent has gone, perhaps by kill -9

    log_to_stderr(Config())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group; the parent decides
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    try:
        _watch_threads()
        threading.Thread(target=listen, daemon=True).start()
        while True:
            sys.stdout.buffer.writelines(_fitted(msgspec.json.decode(jobs.get(), type=Job)))
            sys.stdout.buffer.flush()
    except Exception as error:
        _exit_if_out_of_memory(error)
        if not isinstance(error, NearbitError):
            logger.exception("The fit failed.")
        _exit_with(_failure_line(error))


if __name__ == "__main__":
    _serve_jobs()
