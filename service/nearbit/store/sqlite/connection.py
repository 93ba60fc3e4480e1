"""A connection to the SQLite file, for use from an event loop."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from nearbit.errors import StoreFull, StoreUnavailable

BUSY_SECONDS = 30
# macOS syncs to the disk itself only with fullfsync. Without a limit, the WAL stays as large as it ever was.
_PRAGMAS = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216"


class Connection:
    """Use either `call` or `call_in_thread` with one connection, never both."""

    def __init__(self, path: Path, busy_seconds: float = BUSY_SECONDS) -> None:
        self._path, self._busy_seconds = path, busy_seconds
        self._database: sqlite3.Connection | None = None
        self._thread = ThreadPoolExecutor(1, "sqlite")

    def call[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Call `work(database, *arguments)`. If it fails, whatever it began is rolled back."""
        try:
            self._database = self._database or self._connect()
            with self._database:
                return work(self._database, *arguments)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise StoreFull("The disk that holds the data directory is full. Free some space.") from error
            raise StoreUnavailable(f"SQLite failed on {self._path.name}: {error}.") from error

    async def call_in_thread[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self.call, work, *arguments)

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        if self._database:
            self._database.close()

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(
            self._path, timeout=self._busy_seconds, isolation_level=None, check_same_thread=False
        )
        database.executescript(_PRAGMAS)
        return database
