"""Drop a collection in steps, since deleting all its rows at once could need more of the log than the disk has."""

from sqlite3 import Connection as Database

from nearbit.store.contract import REMEMBERED_DROPS

_ROWS_PER_STEP = 4000
_KEYS = {"documents": "number", "buckets": "slot, member", "models": "slot, part", "log": "sequence"}


def unlist(database: Database, name: str) -> bool:
    """The step after which the collection is gone for every reader and writer. Says whether there was one."""
    database.execute("BEGIN IMMEDIATE")
    found = database.execute("SELECT epoch FROM collections WHERE name = ?", [name]).fetchall()
    for (epoch,) in found:
        database.execute("DELETE FROM collections WHERE name = ?", [name])
        record(database, epoch, swept=False)
    return bool(found)


def record(database: Database, epoch: str, swept: bool) -> None:
    database.execute("INSERT INTO drops (epoch, swept) VALUES (?, ?)", [epoch, swept])
    database.execute("DELETE FROM drops WHERE swept AND serial <= last_insert_rowid() - ?", [REMEMBERED_DROPS])


def sweep(database: Database) -> bool:
    """Delete some of the rows that any drop has left. Says whether there was anything to do."""
    if not (found := database.execute("SELECT epoch FROM drops WHERE NOT swept LIMIT 1").fetchall()):
        return False
    [(epoch,)], budget = found, _ROWS_PER_STEP
    database.execute("BEGIN IMMEDIATE")
    for table, key in _KEYS.items():
        some = f"SELECT epoch, {key} FROM {table} WHERE epoch = ? LIMIT ?"
        budget -= database.execute(f"DELETE FROM {table} WHERE (epoch, {key}) IN ({some})", [epoch, budget]).rowcount
    if budget:
        database.execute("UPDATE drops SET swept = 1 WHERE epoch = ?", [epoch])
    return True
