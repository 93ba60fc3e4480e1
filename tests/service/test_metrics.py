"""Metrics of two workers on Redis, whichever of them is scraped."""

import os
import signal
from pathlib import Path

import pytest

from tests.support import texts
from tests.support.family import workers_of
from tests.support.scraping import Scrape
from tests.support.servers import RedisServer, Service, wait_until, worker_of

SEARCH = {"method": "POST", "route": "/collections/{name}/search"}
LABELLED = 2


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def pair(redis):
    with Service(redis.directory, redis.url, workers=2, metric_collections=LABELLED) as service:
        service.http.headers["Connection"] = "close"
        wait_until(lambda: Scrape(service).total("nearbit_workers") == 2)
        service.collection("main").create(auto_fit=False).add(texts.documents(50))
        yield service


def on_both_workers(send):
    """How many requests that took."""
    workers = []

    def reached_both():
        response = send()
        assert response.is_success
        workers.append(worker_of(response))
        return len(set(workers)) == 2

    wait_until(reached_both)
    return len(workers)


def search_on_both_workers(service):
    return on_both_workers(lambda: service.http.post("/collections/main/search", json={"id": "d1"}))


def searches(service):
    return Scrape(service).total("nearbit_requests_total", status="200", **SEARCH) or 0


def test_requests_are_summed_over_workers_and_never_fall(pair):
    sent = searches(pair) + search_on_both_workers(pair)
    seen = []
    wait_until(lambda: seen.append(searches(pair)) or seen[-10:] == [sent] * 10)
    assert seen == sorted(seen)
    scrape = Scrape(pair)
    assert scrape.total("nearbit_request_seconds_count", **SEARCH) == sent
    assert scrape.total("nearbit_request_seconds_bucket", le="60.0", **SEARCH) == sent
    assert 0 < scrape.total("nearbit_request_seconds_sum", **SEARCH) < 60 * sent


def test_a_collection_is_counted_once_though_each_worker_holds_it(pair):
    def main(name):
        return Scrape(pair).total(f"nearbit_collection_{name}", collection="main")

    pair.collection("main").post("delete", ids=["d8", "d9"])
    search_on_both_workers(pair)
    wait_until(lambda: main("log_lag") == 0)
    assert (main("documents"), main("writes_total"), main("model_version")) == (48, 52, 0)
    assert 0 <= main("model_age_seconds") < 600


def test_memory_is_that_of_both_workers(pair):
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in workers_of(pair))
    resident = Scrape(pair).total("nearbit_resident_memory_bytes")
    assert resident == pytest.approx(pages * os.sysconf("SC_PAGE_SIZE"), rel=0.25)


def test_a_worker_that_falls_behind_shows_as_lag(pair):
    search_on_both_workers(pair)
    on_both_workers(lambda: pair.http.get("/metrics"))  # so that each has saved a report of the collection
    assert Scrape(pair).total("nearbit_collection_log_lag", collection="main") == 0
    behind = workers_of(pair)[0]
    os.kill(behind, signal.SIGSTOP)
    try:
        for number in range(3):
            pair.collection("main").add({f"late{number}": "late"})
        assert Scrape(pair).total("nearbit_collection_log_lag", collection="main") == 3
    finally:
        os.kill(behind, signal.SIGCONT)


def test_labels_are_bounded_and_a_dropped_collection_leaves_no_series(pair):
    for size in (1, 2, 3):
        pair.collection(f"tenant{size}").add(texts.documents(size))
    for number in range(5):
        pair.http.get(f"/probe{number}")
        pair.http.request("PROPFIND", f"/collections/probe{number}/documents/{number}")
    wait_until(lambda: Scrape(pair).total("nearbit_requests_total", method="other") == 5)
    wait_until(lambda: Scrape(pair).values_of("collection") == {"main", "tenant3"})
    scrape = Scrape(pair)
    assert "probe" not in scrape.text
    assert scrape.total("nearbit_collections") == 4
    assert scrape.total("nearbit_documents") == pair.collection("main").info()["documents"] + 6
    pair.collection("tenant3").call("DELETE")
    assert Scrape(pair).values_of("collection") == {"main", "tenant2"}


def test_every_metric_is_documented(pair):
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text("utf-8")
    assert not [family.name for family in Scrape(pair).families if f"`{family.name}" not in manual]


def test_a_dead_worker_keeps_its_requests_and_loses_its_gauges(pair):
    sent = searches(pair) + search_on_both_workers(pair)
    wait_until(lambda: all(searches(pair) >= sent for _ in range(10)))
    before = searches(pair)
    os.kill(workers_of(pair)[0], signal.SIGKILL)
    sent = before + search_on_both_workers(pair)
    wait_until(lambda: searches(pair) >= sent)
    wait_until(lambda: all(Scrape(pair).total("nearbit_workers") == 2 for _ in range(10)))


def test_metrics_answer_while_the_store_is_down(pair, redis):
    assert Scrape(pair).total("nearbit_store_up") == 1
    redis.kill()
    scrape = Scrape(pair)
    assert scrape.total("nearbit_store_up") == 0
    assert scrape.total("nearbit_collection_documents", collection="main")
    assert pair.http.get("/readyz").status_code == 503
    assert pair.http.get("/healthz").is_success
