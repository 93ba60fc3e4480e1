"""Spread busy connections over the workers. Whichever wakes first accepts a client's whole pool, and would keep it."""

import time
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

_PERIOD_SECONDS, _STALE_SECONDS = 0.1, 0.3
_BUSY_QUERIES = 20  # in a period, that each arrived while another request was being served


class Balance:
    """A busy worker posts how many connections keep it so, and closes some if another worker has fewer.

    Their clients connect again, most likely to a worker with time to accept them.
    """

    def __init__(self, directory: Path, workers: int) -> None:
        self._path, self._workers = directory / f"{token_hex(8)}.busy", workers
        self._connections: set[Hashable] = set()
        self._queries = self._excess = 0
        self._period_end = 0.0

    def should_close(self, connection: Hashable) -> bool:
        """Ask for each query that has to share the worker, on a connection that is being kept."""
        if (now := time.monotonic()) > self._period_end:
            self._excess = 0
            if self._queries >= _BUSY_QUERIES and now < self._period_end + _PERIOD_SECONDS:
                with suppress(OSError):  # it costs only speed, and saving the metrics reports the same fault
                    self._excess = self._compare(len(self._connections))
            self._connections, self._queries, self._period_end = set(), 0, now + _PERIOD_SECONDS
        if self._excess > 0:
            self._excess -= 1
            return True
        self._connections.add(connection)
        self._queries += 1
        return False

    def _compare(self, own: int) -> int:
        """How many to close: a part of the difference, as the others' figures are up to a period old."""
        draft, fresh = self._path.with_suffix(".count"), time.time() - _STALE_SECONDS
        draft.write_text(str(own))
        draft.replace(self._path)
        busy = [int(path.read_text()) for path in self._path.parent.glob("*.busy") if path.stat().st_mtime > fresh]
        least = min(busy) if len(busy) >= self._workers else 0
        return (own - least + 2) // 4
