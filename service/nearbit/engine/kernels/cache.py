"""Feature maps and running sums are costly to build, so a process keeps the latest, within one budget of bytes."""

from collections.abc import Hashable
from functools import cache
from threading import Lock
from typing import Any, Protocol

from cachetools import LRUCache

from nearbit.config import MIB, Config

_lock = Lock()


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


@cache
def _entries(budget: int) -> LRUCache[Hashable, Any]:
    # However small an entry is, it has a cost: every delete tells each running sum.
    return LRUCache(budget, lambda entry: max(entry.nbytes, MIB))


def recall(key: Hashable, config: Config) -> Any:
    with _lock:
        return _entries(config.sketch_cache_bytes).get(key)


def remember(key: Hashable, entry: Sized, config: Config) -> None:
    """Call it again when the entry has grown."""
    with _lock:
        entries = _entries(config.sketch_cache_bytes)
        entries.pop(key, None)
        if entries.getsizeof(entry) <= entries.maxsize:
            entries[key] = entry
