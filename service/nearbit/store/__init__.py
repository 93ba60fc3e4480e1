"""Where the truth is kept: Redis in production, or an embedded SQLite file."""

from pathlib import Path

from nearbit.store.contract import Store


def store_at(location: str) -> Store:
    """The store at a Redis URL or at a directory's absolute path, not yet opened."""
    if not Path(location).is_absolute():
        from nearbit.store.redis.store import RedisStore

        return RedisStore(location)
    from nearbit.store.sqlite.store import SqliteStore

    return SqliteStore(Path(location))
