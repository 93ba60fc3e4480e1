"""Workers share a port, so a scrape reaches any one of them. Each keeps a report in a directory that all can read."""

import asyncio
import logging
import time
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

import msgspec
from prometheus_client import PROCESS_COLLECTOR

from nearbit.api.capacity import Capacity
from nearbit.api.tally import Series, Tally
from nearbit.engine.catalog import Catalog
from nearbit.engine.mirror import Mirror

logger = logging.getLogger(__name__)

_EVERY_SECONDS, _PRESUMED_DEAD_SECONDS = 1, 5


class Held(msgspec.Struct, array_like=True):
    """A collection as one worker has it."""

    epoch: str
    sequence: int
    documents: int
    writes: int
    model_version: int
    fitted_at: int
    fit_failure: str  # its cause, or empty

    @classmethod
    def of(cls, mirror: Mirror) -> Held:
        index, state = mirror.index, mirror.state
        model = index.version, index.stored_model.fitted_at, state.fit_failure.cause if state.fit_failure else ""
        return cls(mirror.address.epoch, mirror.position.sequence, len(index), state.writes, *model)


class Report(msgspec.Struct):
    """A dead worker's requests and losses still count, or the totals would fall. The rest holds while it `is_alive`."""

    requests: list[Series]
    losses: dict[str, int]
    written_at: float
    is_store_safe: bool
    in_flight: int
    buffered_bytes: int
    resident_bytes: float | None
    collections: dict[str, Held]

    @property
    def is_alive(self) -> bool:
        return time.time() < self.written_at + _PRESUMED_DEAD_SECONDS


class Reports:
    def __init__(self, catalog: Catalog, capacity: Capacity, tally: Tally, directory: Path | None) -> None:
        """A lone worker needs no `directory`."""
        self._catalog, self._capacity, self._tally = catalog, capacity, tally
        self._path = directory / f"{token_hex(8)}.json" if directory else None

    def of_all_workers(self) -> list[Report]:
        own = self._own()
        if self._path is None:
            return [own]
        # Saved first, so that no later scrape of another worker shows less of this one.
        with suppress(OSError):  # a full disk is when metrics matter most, and `keep_current` logs it
            self._save(own)
        others = (path for path in self._path.parent.glob("*.json") if path != self._path)
        return [own, *(msgspec.json.decode(path.read_bytes(), type=Report) for path in others)]

    async def keep_current(self) -> None:
        """Until cancelled."""
        has_failed = False
        while self._path:
            try:
                self._save(self._own())
                has_failed = False
            except OSError as error:
                if not has_failed:
                    logger.warning("Could not save this worker's metrics: %s", error)
                has_failed = True
            await asyncio.sleep(_EVERY_SECONDS)

    def _own(self) -> Report:
        process = {family.name: family.samples[0].value for family in PROCESS_COLLECTOR.collect()}  # empty off Linux
        return Report(
            [*self._tally.series.values()],
            self._catalog.monitor.losses,
            time.time(),
            not self._catalog.store.hazard(),
            self._capacity.requests,
            self._capacity.buffered_bytes,
            process.get("process_resident_memory_bytes"),
            {each.name: Held.of(each.replica.serving) for each in self._catalog.in_memory()},
        )

    def _save(self, report: Report) -> None:
        assert self._path
        draft = self._path.with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(report))
        draft.replace(self._path)
