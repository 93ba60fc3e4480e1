"""While the store could lose a write, writes stop and the operator is told. Queries go on."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.scraping import Scrape
from tests.support.servers import Service, failure, wait_until


@contextmanager
def redis_setting(site, name, unsafe, safe):
    site.redis.client.config_set(name, unsafe)
    try:
        yield
    finally:
        site.redis.client.config_set(name, safe)
        wait_until(lambda: all(worker.is_ready() for worker in site.workers))


def check_writes_stop(worker, view, cause):
    wait_until(lambda: any("ERROR" in line and cause in line for line in worker.log.read_text().splitlines()))
    for response in (
        view.request("POST", "/documents", json={"documents": [{"text": "printer"}]}),
        view.request("DELETE", "/documents/a"),
        view.request("DELETE"),
        worker.http.get("/readyz"),
    ):
        status, code, message = failure(response)
        assert (status, code, cause in message) == (503, "store_unavailable", True)
    assert Scrape(worker).total("nearbit_store_safe") == 0
    assert view.hit_ids(text="printer") == [each["id"] for each in view.documents()] == ["a"]


@pytest.mark.parametrize("site", ["redis"], indirect=True)
@pytest.mark.parametrize("setting", [("maxmemory-policy", "allkeys-lru", "noeviction"), ("appendonly", "no", "yes")])
def test_a_redis_that_is_reconfigured(site, here, setting):
    here.add({"a": "printer"})
    with redis_setting(site, *setting):
        check_writes_stop(site.workers[0], here, setting[0])
    assert here.add({"b": "printer"})["added"] == 1
    assert Scrape(site.workers[0]).total("nearbit_store_safe") == 1


def test_a_data_directory_that_is_removed(tmp_path):
    with Service(tmp_path, tmp_path / "data") as service:
        collection = service.collection("c")
        collection.add({"a": "printer"})
        shutil.rmtree(service.store)
        check_writes_stop(service, collection, "nearbit.sqlite3 was removed")
        assert not Path(service.store).exists()
