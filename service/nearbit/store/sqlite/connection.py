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
# Temporary files would need a writable folder with room in it.
_PRAGMAS = "synchronous = FULL", "fullfsync = ON", "journal_size_limit = 16777216", "temp_store = MEMORY"
_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE  # the second is no room for the log's index


def disk_full() -> StoreFull:
    return StoreFull("The disk that holds the data directory is full. Delete documents, or free some space.")


class Connection:
    """Use either `call` or `call_in_thread` with one connection, never both."""

    def __init__(self, path: Path, busy_seconds: float = BUSY_SECONDS, *, creates: bool = False) -> None:
        self._path, self._busy_seconds, self._mode = path, busy_seconds, "rwc" if creates else "rw"
        self._database: sqlite3.Connection | None = None
        self._thread = ThreadPoolExecutor(1, "sqlite")

    def call[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Call `work(database, *arguments)`. If it fails, whatever it began is rolled back."""
        try:
            self._database = self._database or self._connect()
            with self._database:
                return work(self._database, *arguments)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) in _FULL:
                raise disk_full() from error
            raise StoreUnavailable(f"SQLite failed on {self._path.name}: {error}.") from error

    async def call_in_thread[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await self.run_in_thread(self.call, work, *arguments)

    async def run_in_thread[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Call `work(*arguments)` in this connection's thread, where it may use `call`."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        if self._database:
            self._database.close()

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode={self._mode}"
        database = sqlite3.connect(
            uri, uri=True, timeout=self._busy_seconds, isolation_level=None, check_same_thread=False
        )
        try:
            database.executescript("".join(f"PRAGMA {pragma};" for pragma in _PRAGMAS))
        except sqlite3.Error:
            database.close()
            raise
        return database
