"""Make a file ready for use, which several workers may try at once."""

import sqlite3
import time
from importlib.resources import files

from nearbit.errors import StoreUnavailable
from nearbit.store.sqlite.connection import BUSY_SECONDS

SCHEMA = 1


def prepare(database: sqlite3.Connection) -> None:
    [(found,)] = database.execute("PRAGMA user_version").fetchall()
    if found > SCHEMA:
        raise StoreUnavailable(
            f"The data directory has schema {found}, and this nearbit reads up to schema {SCHEMA}. Upgrade nearbit."
        )
    _enter_wal_mode(database)  # a restored backup may be in another
    # Release 0.1.0 has no table of drops, and ignores one, so adding it takes no new schema.
    has_drops = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'drops'").fetchall()
    if found < SCHEMA or not has_drops:
        tables = files(__package__).joinpath("schema.sql").read_text("utf-8")
        database.executescript(f"BEGIN IMMEDIATE; {tables} PRAGMA user_version = {SCHEMA}; COMMIT;")


def _enter_wal_mode(database: sqlite3.Connection) -> None:
    """This upgrades a read lock, so when another process is at it too, SQLite fails at once rather than wait."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            database.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
