"""Where the truth is kept: Redis in production, or an embedded SQLite file."""

from pathlib import Path

from nearbit.store.contract import Store


def store_at(location: str) -> Store:
    """The store at a Redis URL or in a directory, not yet opened."""
    if "://" in location:
        from nearbit.store.redis import RedisStore

        return RedisStore(location)
    from nearbit.store.sqlite import SqliteStore

    return SqliteStore(Path(location))
