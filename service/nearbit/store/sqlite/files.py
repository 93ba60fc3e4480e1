"""The files of the database. SQLite goes on writing to one that has been unlinked, so their names are watched."""

from contextlib import suppress
from pathlib import Path

FILE_NAME = "nearbit.sqlite3"


class DatabaseFiles:
    """The database, its write-ahead log and the log's index. All three stay in place while a connection is open.

    They are never opened here, because closing a file would release every lock that SQLite holds on it.
    """

    def __init__(self, directory: Path) -> None:
        self._paths = [directory / (FILE_NAME + suffix) for suffix in ("", "-wal", "-shm")]
        self._identities: dict[Path, tuple[int, int] | None] = {}

    def remember(self) -> None:
        """Call it once the connections are open."""
        self._identities = {path: _identify(path) for path in self._paths}

    def find_unlinked(self) -> Path | None:
        """A file that has been removed, moved or replaced since `remember`."""
        return next((path for path, identity in self._identities.items() if _identify(path) != identity), None)

    def size(self) -> int:
        """No less than the database's size once the log has been copied into it."""
        total = 0
        for path in self._paths[:2]:
            with suppress(OSError):
                total += path.stat().st_size
        return total


def _identify(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino
