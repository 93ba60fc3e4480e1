"""A loaded collection: its replica, its writer, and the upkeep that they need."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from nearbit.config import Config
from nearbit.engine.adding import Adder
from nearbit.engine.duplicates.fingerprints import Fingerprints
from nearbit.engine.editing import reap
from nearbit.engine.fitter import Fitter
from nearbit.engine.index import Index
from nearbit.engine.mirror import Mirror, not_found
from nearbit.engine.refit import Refit, state_change
from nearbit.engine.refit_policy import RefitPolicy, has_open_request
from nearbit.engine.replica import Replica
from nearbit.engine.runtime import trim_heap
from nearbit.engine.writer import Change, Writer
from nearbit.errors import CollectionNotFound, FitFailed, NearbitError, UnreadableCollection
from nearbit.results import CollectionInfo, ModelStatus
from nearbit.store.contract import Store

logger = logging.getLogger(__name__)

# Queries check the head themselves. Upkeep holds an idle process near it, the less often the longer nothing changes.
_LONGEST_REST_SECONDS = 10
_FIT_POLL_SECONDS, _RETRY_SECONDS, _QUICK_COUNT = 0.02, 2, 2000


class Collection:
    def __init__(self, store: Store, loaded: Mirror, fitter: Fitter, config: Config) -> None:
        self.store, self.config, self.name = store, config, loaded.address.name
        self.replica = Replica(store, loaded)
        self.writer = Writer(self.replica)
        self.fingerprints = Fingerprints(self.replica)
        self.adder = Adder(self.replica, self.writer, self.fingerprints)
        self.retired = False  # dropped or found damaged; whoever asks for the name now starts from the store
        self._fitter = fitter
        self._policy = RefitPolicy(loaded, config)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._failures: dict[str, str] = {}
        self._seen, self._changed_at, self._tidied_at = loaded.position, time.monotonic(), 0.0

    async def refresh(self) -> None:
        """Take in every write that was acknowledged before this call."""
        try:
            await self.replica.sync()
        except CollectionNotFound, UnreadableCollection:
            self.retired = True
            raise

    async def info(self) -> CollectionInfo:
        mirror = self.replica.serving
        fitting = self._policy.is_coming(mirror)

        def describe(index: Index) -> CollectionInfo:
            vocabulary, failure = index.model.vocabulary, mirror.state.fit_failure
            languages = [*vocabulary.reader.languages]
            model = ModelStatus(index.version, index.model.documents, len(vocabulary), fitting, failure, languages)
            return CollectionInfo(self.name, len(index), index.bucket_count(), mirror.settings, model)

        return await mirror.read(describe, slow=len(mirror.index) > _QUICK_COUNT)

    async def fit(self, wait: bool) -> None:
        """The request goes in the log, so whichever process is free takes it up, even after a restart."""
        request = 0

        async def plan(mirror: Mirror) -> Change:
            nonlocal request
            request = mirror.state.fit_requests + 1
            return state_change(mirror, replace(mirror.state, fit_requests=request))

        await self.writer.transact(plan)
        address = self.replica.serving.address
        self.tick()
        while wait and self.replica.serving.index.stored_model.fit_requests < request:
            state = self.replica.serving.state
            if state.model.fit_requests < request and not has_open_request(state):
                why = state.fit_failure.message if state.fit_failure else "The server's log says why."
                raise FitFailed(f"The fit failed, and the old model still serves. {why}")
            await asyncio.sleep(_FIT_POLL_SECONDS)
            await self.replica.sync()
            if self.replica.serving.address != address:
                raise not_found(self.name)

    def tick(self) -> None:
        """Start whatever upkeep is due. This is called several times a second, and is cheap when none is."""
        mirror, now = self.replica.serving, time.monotonic()
        changing_model = mirror.state.staged or not mirror.has_current_model
        if mirror.position != self._seen or changing_model:
            self._seen, self._changed_at = mirror.position, now
        rest = min(self._tidied_at - self._changed_at, _LONGEST_REST_SECONDS)
        expiring = mirror.index.expired or mirror.clock.may_have_passed(mirror.index.next_deadline)
        if now > self._tidied_at + rest or expiring:
            self._start("upkeep", self._tidy)
        if changing_model:
            self._start("change of model", self.replica.successor)
        if self._policy.is_due(mirror):
            self._start("refit", self._refit)

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        self._tasks.clear()
        self.replica.close()

    def _start(self, job: str, work: Callable[[], Awaitable[object]]) -> None:
        if not self.retired and (job not in self._tasks or self._tasks[job].done()):
            self._tasks[job] = asyncio.create_task(self._logging_failure(job, work))

    async def _logging_failure(self, job: str, work: Callable[[], Awaitable[object]]) -> None:
        """A failure is logged when it is news, so that an outage does not bring a line for each retry."""
        last_failure = self._failures.pop(job, None)
        try:
            await work()
        except CollectionNotFound:
            self.retired = True
        except Exception as error:
            self._failures[job] = repr(error)
            if self._failures[job] != last_failure:
                logger.warning(
                    "The %s of '%s' failed: %s", job, self.name, error, exc_info=not isinstance(error, NearbitError)
                )
            self.retired |= isinstance(error, UnreadableCollection)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _tidy(self) -> None:
        self._tidied_at = time.monotonic()
        await self.replica.sync()
        if self.replica.serving.index.next_deadline < math.inf:
            await self.replica.serving.clock.now()  # so that the reading cannot drift far before the deadline
        await reap(self.writer, self.replica.serving)
        if self.replica.serving.index.is_wasteful:
            await self.replica.serving.compact()
            await asyncio.to_thread(trim_heap)
        await self.fingerprints.tidy()

    async def _refit(self) -> None:
        refit = Refit(self.replica, self.writer, self._fitter, self.config.lease_seconds)
        try:
            await refit.run(lambda: self._policy.is_due(self.replica.serving))
        except Exception:
            self._policy.record(succeeded=False)
            raise
        self._policy.record(succeeded=True)
