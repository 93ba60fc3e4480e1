"""Prometheus metrics, made afresh from the workers' reports at each scrape, so that no series outlives its subject."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from nearbit.api.reports import Held, Report
from nearbit.api.tally import BOUNDS, Series
from nearbit.errors import NearbitError, UnreadableCollection
from nearbit.store.contract import Store

_STORE_SECONDS = 2

Copies = dict[str, list[Held]]


@dataclass
class _Collected:
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


async def exposition(reports: list[Report], store: Store, most_collections: int) -> bytes:
    alive = [report for report in reports if report.is_alive]
    copies: Copies = defaultdict(list)
    for report in alive:
        for name, held in report.collections.items():
            copies[name].append(held)
    lags: dict[str, int] | None
    try:
        async with asyncio.timeout(_STORE_SECONDS):
            copies = {name: copies[name] for name in await store.names() if name in copies}
            lags = await _lags(copies, _largest(copies, most_collections), store)
    except NearbitError, TimeoutError:
        lags = None
    families = [
        *_requests([series for report in reports for series in report.requests]),
        *_workers(alive),
        *_store(reports, is_up=lags is not None),
        *_collections(copies, _largest(copies, most_collections), lags or {}),
        *_failed_fits(copies, most_collections),
    ]
    return generate_latest(_Collected(families))


def _newest(copies: list[Held]) -> Held:
    return max(copies, key=lambda held: (held.sequence, held.model_version))


def _largest(copies: Copies, most: int) -> list[str]:
    return sorted(copies, key=lambda name: (-_newest(copies[name]).documents, name))[:most]


async def _lags(copies: Copies, names: list[str], store: Store) -> dict[str, int]:
    """How far the slowest worker is behind each log. Copies of a dropped namesake are taken out of `copies`."""
    lags = {}
    for name in names:
        try:
            now = await store.describe(name)
        except UnreadableCollection:
            continue
        if now and (current := [held for held in copies[name] if held.epoch == now.address.epoch]):
            copies[name] = current
            lags[name] = max(0, now.newest.position.sequence - min(held.sequence for held in current))
        else:
            del copies[name]
    return lags


def _requests(all_series: list[Series]) -> Iterator[Metric]:
    totals: Counter[tuple[str, str, str]] = Counter()
    by_route: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in all_series:
        totals[series.method, series.route, str(series.status)] += sum(series.counts)
        by_route[series.method, series.route].append(series)

    requests = CounterMetricFamily("nearbit_requests", "Requests answered.", labels=["method", "route", "status"])
    for labels, total in sorted(totals.items()):
        requests.add_metric(labels, total)
    yield requests

    latency = HistogramMetricFamily("nearbit_request_seconds", "Time taken to answer.", labels=["method", "route"])
    for route, group in sorted(by_route.items()):
        counts = accumulate(map(sum, zip(*(series.counts for series in group), strict=True)))
        buckets = [*zip([*map(str, BOUNDS), "+Inf"], counts, strict=True)]
        latency.add_metric(route, buckets, sum(series.seconds for series in group))
    yield latency


def _workers(alive: list[Report]) -> Iterator[Metric]:
    in_flight, buffered = sum(each.in_flight for each in alive), sum(each.buffered_bytes for each in alive)
    yield GaugeMetricFamily("nearbit_workers", "Workers that are running.", len(alive))
    yield GaugeMetricFamily("nearbit_requests_in_flight", "Requests being served.", in_flight)
    yield GaugeMetricFamily("nearbit_buffered_bytes", "Memory set aside for large bodies and answers.", buffered)
    if resident := sum(each.resident_bytes or 0 for each in alive):
        yield GaugeMetricFamily("nearbit_resident_memory_bytes", "Resident memory of all workers.", resident)


def _store(reports: list[Report], is_up: bool) -> Iterator[Metric]:
    is_safe = all(report.is_store_safe for report in reports if report.is_alive)
    yield GaugeMetricFamily("nearbit_store_up", "Whether the store answered this scrape.", int(is_up))
    yield GaugeMetricFamily("nearbit_store_safe", "0 while writes are refused, as they could be lost.", int(is_safe))
    losses = CounterMetricFamily("nearbit_store_losses", "Losses of data that workers have noticed.", labels=["kind"])
    for kind in reports[0].losses:
        losses.add_metric([kind], sum(report.losses[kind] for report in reports))
    yield losses


def _collections(copies: Copies, labelled: list[str], lags: dict[str, int]) -> Iterator[Metric]:
    newest = {name: _newest(held) for name, held in copies.items()}
    yield GaugeMetricFamily("nearbit_collections", "Collections that are loaded.", len(newest))
    yield GaugeMetricFamily("nearbit_documents", "Documents in them.", sum(held.documents for held in newest.values()))

    label = ["collection"]
    documents = GaugeMetricFamily("nearbit_collection_documents", "Documents.", labels=label)
    writes = CounterMetricFamily("nearbit_collection_writes", "Documents added, replaced or deleted.", labels=label)
    version = GaugeMetricFamily("nearbit_collection_model_version", "The model in use.", labels=label)
    age = GaugeMetricFamily("nearbit_collection_model_age_seconds", "Time since it was fitted.", labels=label)
    lag = GaugeMetricFamily("nearbit_collection_log_lag", "Entries that the slowest worker lacks.", labels=label)
    for name in labelled:
        held = newest[name]
        documents.add_metric([name], held.documents)
        writes.add_metric([name], held.writes)
        version.add_metric([name], held.model_version)
        age.add_metric([name], max(0, int(time.time()) - held.fitted_at))
        if name in lags:
            lag.add_metric([name], lags[name])
    yield from (documents, writes, version, age, lag)


def _failed_fits(copies: Copies, most: int) -> Iterator[Metric]:
    failed = {name: held for name, held in copies.items() if _newest(held).fit_failure}
    yield GaugeMetricFamily("nearbit_failed_fits", "Collections whose latest refit failed.", len(failed))
    causes = GaugeMetricFamily("nearbit_collection_fit_failed", "1 for each of them.", labels=["collection", "cause"])
    for name in _largest(failed, most):
        causes.add_metric([name, _newest(failed[name]).fit_failure], 1)
    yield causes
