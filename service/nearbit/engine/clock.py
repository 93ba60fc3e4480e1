"""The store's time, by which documents expire. A machine's own clock may be wrong, and would delete them for all."""

import math
import time

from nearbit.engine.concurrency import SharedCall
from nearbit.store.contract import Store

_FRESH_SECONDS = 1.0


class StoreClock:
    """Carries a reading of the store's clock forward by the time that has elapsed here.

    Only a caller that has an expiry to set or to act on asks for the time, so other collections never read it.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._shared = SharedCall()
        self._reading = self._monotonic_at = 0.0
        self._wall_at = -math.inf

    @property
    def estimate(self) -> float:
        """The time by the last reading, however old. Without one it is long ago, so that nothing expires."""
        return self._reading and self._reading + time.monotonic() - self._monotonic_at

    def may_have_passed(self, moment: float) -> bool:
        """Whether it is worth asking `now`. This never calls the store."""
        return moment < math.inf and moment <= self._reading + self._age()

    async def now(self) -> float:
        """In Unix seconds. It reads the store about once a second at most."""
        if self._age() > _FRESH_SECONDS:
            await self._shared(self._read)
        return self.estimate

    def _age(self) -> float:
        # The monotonic clock stands still while a machine sleeps, and the wall clock can be set, so both are asked.
        return max(time.monotonic() - self._monotonic_at, abs(time.time() - self._wall_at))

    async def _read(self) -> None:
        asked_at = time.monotonic()
        told = await self._store.now()
        self._monotonic_at, self._wall_at = time.monotonic(), time.time()
        # The reply is up to one round trip old. Within that margin, the local clock is the best guess there is.
        self._reading = min(max(told, self._wall_at), told + self._monotonic_at - asked_at)
