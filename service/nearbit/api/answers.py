"""Refuse an answer that would be too large before it is written out: a short query can ask for gigabytes."""

from typing import Any

from nearbit.config import Config
from nearbit.engine.records import encoded
from nearbit.errors import LimitExceeded

_BYTES_PER_HIT = 100  # a score and a distance, in memory and as JSON
_FEW_HITS = 20


class Allowance:
    """What one request may be answered with."""

    def __init__(self, config: Config) -> None:
        self._config, self._left = config, config.max_answer_bytes

    def spend(self, result: object) -> None:
        """Count the hits or documents of `result`. Until they are written out, they share their metadata's memory."""
        for item in _items(result):
            self._left -= _BYTES_PER_HIT + len(item.id) + len(getattr(item, "text", None) or "")
            self._left -= len(getattr(item, "title", None) or "")
            if metadata := getattr(item, "metadata", None):
                self._left -= len(encoded(metadata))
            if self._left < 0:
                raise LimitExceeded(
                    f"The answer would be over the limit of {self._config.describe('max_answer_bytes')} bytes. "
                    "Ask for fewer hits or documents at a time."
                )


def check_size(result: object, config: Config) -> None:
    """The usual handful of hits is let through unweighed, as the limits on each document bound it."""
    if len(_items(result)) > _FEW_HITS:
        Allowance(config).spend(result)


def _items(result: object) -> list[Any]:
    items = getattr(result, "hits", None) or getattr(result, "documents", None)
    return items if isinstance(items, list) else []
