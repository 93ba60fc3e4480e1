"""Room on the disk that is kept for when it is full, since even a delete must first be written to the log."""

import errno
import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

from nearbit.errors import StoreUnavailable
from nearbit.store.sqlite.connection import disk_full
from nearbit.store.sqlite.files import FILE_NAME, DatabaseFiles

_BLOCK_BYTES = 1 << 20
# Enough for a page of deletes, or one step of a drop, in a database of any size.
_MOST_BYTES = 64 << 20


class Reserve:
    """A file that only takes up room. Processes take turns to empty it, write in its place, and fill it again."""

    def __init__(self, directory: Path, files: DatabaseFiles) -> None:
        self._path, self._files = directory / f"{FILE_NAME}-reserve", files

    def covers(self, growth: int) -> bool:
        """Whether it would be large enough after the database has grown by so many bytes."""
        try:
            return self._path.stat().st_size >= self._size_needed(growth)
        except OSError:
            return False

    def extend(self, growth: int) -> None:
        """Make it cover that growth, or raise `StoreFull`."""
        with self._locked() as file:
            if not self._fill(file, growth):
                raise disk_full()

    def lend[Result](
        self, database: sqlite3.Connection, work: Callable[[sqlite3.Connection], Result], growth: int
    ) -> Result:
        """Do `work` in the reserve's room. Any growth must fit in the pages that deletes have left free."""
        if growth and growth > _pragma(database, "freelist_count") * _pragma(database, "page_size"):
            raise disk_full()
        with self._released(), ExitStack() as afterwards:
            _empty_log(database)
            afterwards.callback(_empty_log, database)
            # Some builds zero the pages that they free, which takes as much of the log as the documents were long.
            afterwards.enter_context(_setting(database, "secure_delete", 0))
            if growth:
                afterwards.enter_context(_setting(database, "max_page_count", _pragma(database, "page_count")))
            with database:
                return work(database)

    def lend_to_open(self, work: Callable[[], None]) -> None:
        """Opening the database needs room too, for the log's index."""
        with self._released():
            work()

    @contextmanager
    def _released(self) -> Iterator[None]:
        with self._locked() as file:
            file.truncate(0)
            try:
                yield
            finally:
                self._fill(file, 0)

    def _size_needed(self, growth: int) -> int:
        """No transaction that only deletes can change more pages than there are."""
        return min(_MOST_BYTES, _BLOCK_BYTES + self._files.size() + growth)

    def _fill(self, file: FileIO, growth: int) -> bool:
        """As far as the disk allows. Random bytes take up their room even on a file system that compresses."""
        needed, block = self._size_needed(growth), os.urandom(_BLOCK_BYTES)
        try:
            while file.seek(0, os.SEEK_END) < needed:
                file.write(block)
        except OSError:
            return False
        return True

    @contextmanager
    def _locked(self) -> Iterator[FileIO]:
        try:
            with FileIO(self._path, "a") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield file
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise disk_full() from error
            raise StoreUnavailable(f"Cannot use {self._path.name}: {error.strerror}.") from error


def _empty_log(database: sqlite3.Connection) -> None:
    with suppress(sqlite3.OperationalError):  # the write may fit all the same, and says so if it does not
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def _pragma(database: sqlite3.Connection, statement: str) -> int:
    [(value,)] = database.execute(f"PRAGMA {statement}").fetchall()
    return int(value)


@contextmanager
def _setting(database: sqlite3.Connection, name: str, value: int) -> Iterator[None]:
    usual = _pragma(database, name)
    _pragma(database, f"{name} = {value}")
    try:
        yield
    finally:
        _pragma(database, f"{name} = {usual}")
