"""SIGTERM drains requests, and nothing outlives the service."""

import pytest

from tests.support import texts
from tests.support.family import descendants, is_running, workers_of
from tests.support.scraping import Scrape
from tests.support.servers import Service, failure, wait_until
from tests.support.sockets import Caller

BODY = b'{"documents": [{"id": "last", "text": "sent after the signal"}]}'


def new_service(directory, **settings):
    service = Service(directory, directory / "data", **settings)
    (directory / "tmp").mkdir()
    service.environment["TMPDIR"] = str(directory / "tmp")
    return service


def refuses_connections(service):
    try:
        with Caller(service):
            return False
    except ConnectionError:
        return True


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_closes_the_port_and_finishes_requests(tmp_path, workers):
    with new_service(tmp_path, workers=workers) as service:
        wait_until(lambda: Scrape(service).total("nearbit_workers") == workers)
        with Caller(service) as finishing:
            finishing.hold("/collections/c/documents", len(BODY))
            children = descendants(service.process.pid)
            service.process.terminate()
            wait_until(lambda: refuses_connections(service))
            assert finishing.send(BODY).response().json()["added"] == 1
        assert service.process.wait(60) == 0
    wait_until(lambda: not any(map(is_running, children)))
    assert "Traceback" not in service.log.read_text()
    assert not [*(tmp_path / "tmp").iterdir()]


def test_workers_and_fit_children_do_not_outlive_a_killed_parent(tmp_path):
    with new_service(tmp_path, workers=2, drain_seconds=1) as service:
        collection = service.collection("c").create(auto_fit=False)
        collection.add(texts.documents(300))
        collection.call("POST", "/fit")
        wait_until(lambda: any("fitter" in command for command in descendants(service.process.pid).values()))
        children = descendants(service.process.pid)
        assert len(workers_of(service)) == 2
        with Caller(service) as lingering:
            lingering.hold("/collections/c/documents", len(BODY))
            service.kill()
            assert failure(lingering.response())[:2] == (503, "not_ready")
        wait_until(lambda: not any(map(is_running, children)))
    assert not [*(tmp_path / "tmp").iterdir()]
