"""How work on one event loop shares an index with threads, and shares a check of the store."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any


async def run[Result](work: Callable[..., Result], *arguments: Any, slow: bool) -> Result:
    """Slow work would hold up the event loop, and quick work costs less than the hand-over to a thread."""
    return await uninterrupted(asyncio.to_thread(work, *arguments)) if slow else work(*arguments)


async def uninterrupted[Result](work: Awaitable[Result]) -> Result:
    """A cancellation takes effect once `work` is over. A thread cannot be stopped, so its locks must outlast it."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    finally:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])


class Gate:
    """Many readers or one writer. A quick reader runs on the event loop, so it waits only for a writer in a thread."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._no_readers = asyncio.Event()
        self._no_readers.set()
        self._readers = 0
        self._writing = False

    async def read[Result](self, work: Callable[[], Result], *, slow: bool) -> Result:
        if not (slow or self._writing):
            return work()
        async with self._queue:
            self._readers += 1
            self._no_readers.clear()
        try:
            return await run(work, slow=slow)
        finally:
            self._readers -= 1
            if not self._readers:
                self._no_readers.set()

    async def write[Result](self, work: Callable[[], Result], *, slow: bool) -> Result:
        async with self._queue:
            await self._no_readers.wait()
            self._writing = True
            try:
                return await run(work, slow=slow)
            finally:
                self._writing = False


class SharedCall:
    """Runs one job for many callers at once, a run at a time. A caller gets only a run that began after it called."""

    def __init__(self) -> None:
        self._waiting: list[asyncio.Future[None]] = []
        self._runner: asyncio.Task[None] | None = None

    def __call__(self, work: Callable[[], Awaitable[None]]) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        self._waiting.append(done := loop.create_future())
        self._runner = self._runner or loop.create_task(self._serve(work))
        return done

    async def _serve(self, work: Callable[[], Awaitable[None]]) -> None:
        while self._waiting:
            served, self._waiting = self._waiting, []
            await answer(served, work(), lambda *_: None)
        self._runner = None


async def answer(futures: list[asyncio.Future[Any]], work: Awaitable[Any], share: Callable[[Any, int], Any]) -> None:
    """Give each future its `share(result, position)` of the work's result, or the work's error."""
    try:
        result = await work
    except Exception as error:
        for future in futures:
            if not future.done():
                future.set_exception(error)
    else:
        for position, future in enumerate(futures):
            if not future.done():
                future.set_result(share(result, position))
