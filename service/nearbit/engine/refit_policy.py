"""When to refit. Each process watches the same log, and the first to begin holds the lease."""

import math
import time

from nearbit.config import Config
from nearbit.engine.mirror import Mirror
from nearbit.engine.records import State
from sketchcore.model.fit import MIN_DOCUMENTS_TO_LEARN

_QUIET_SHARE = 0.1
# While the writes since the last fit grow by a tenth this often, a fit would be outdated before it ended, and would
# only slow the load. At a steady rate that lasts five to eight seconds.
_SURGE_GROWTH, _SURGE_SECONDS = 1.1, 0.5
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 3600


class Stillness:
    """How long a counter has kept its value, by this process's own clock, so that no two clocks need agree."""

    def __init__(self) -> None:
        self._value: int | None = None
        self._since = 0.0

    def seconds(self, value: int) -> float:
        if value != self._value:
            self._value, self._since = value, time.monotonic()
        return time.monotonic() - self._since


def has_open_request(state: State) -> bool:
    return state.fit_requests > max(state.model.fit_requests, state.failed_fit_requests)


class RefitPolicy:
    def __init__(self, loaded: Mirror, config: Config) -> None:
        self._config = config
        self._writes, self._surge, self._heartbeats = Stillness(), Stillness(), Stillness()
        self._pause, self._paused_until = _FIRST_PAUSE_SECONDS, 0.0
        # Judged once, on loading: in a rolling upgrade old and new processes would otherwise refit in turns for ever.
        self._foreign_model = loaded.state.model.key if loaded.index.model.is_outdated else None

    def is_due(self, mirror: Mirror) -> bool:
        writes, changed = mirror.state.writes, mirror.state.writes - mirror.state.model.writes
        quiet = self._writes.seconds(writes) >= self._config.quiet_seconds
        surging = self._surge.seconds(int(math.log(1 + changed, _SURGE_GROWTH))) < _SURGE_SECONDS
        return self._is_due(mirror, quiet, surging)

    def is_coming(self, mirror: Mirror) -> bool:
        """Whether the model will change if nothing more is written."""
        under_way = bool(mirror.state.staged) or not mirror.has_current_model
        return under_way or self._is_due(mirror, quiet=True, surging=False)

    def _is_due(self, mirror: Mirror, quiet: bool, surging: bool) -> bool:
        state, model = mirror.state, mirror.state.model
        silent = self._heartbeats.seconds(state.heartbeats)
        if state.staged:
            return silent > self._config.lease_seconds
        if has_open_request(state):
            return True
        if time.monotonic() < self._paused_until:
            return False
        if model.key == self._foreign_model:
            return True
        if not mirror.settings.auto_fit:
            return False
        # A fit costs time in proportion to the collection, and so do these counts: the cost per write is constant.
        changed, size = state.writes - model.writes, max(model.documents, 1)
        has_doubled = changed >= size and not surging
        if max(len(mirror.index), model.documents) < MIN_DOCUMENTS_TO_LEARN:
            # There is nothing to learn yet, but which language to stem.
            return has_doubled and mirror.index.looks_foreign
        can_now_learn = model.documents < MIN_DOCUMENTS_TO_LEARN and changed > 0
        return has_doubled or (quiet and (changed >= size * _QUIET_SHARE or can_now_learn))

    def record(self, succeeded: bool) -> None:
        """A fit that fails, say for want of memory, would fail again at once."""
        self._paused_until = 0 if succeeded else time.monotonic() + self._pause
        self._pause = _FIRST_PAUSE_SECONDS if succeeded else min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
