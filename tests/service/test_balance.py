"""Busy connections that all began on one worker are spread, and those that write are left together."""

import os
import signal
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from tests.support.family import workers_of
from tests.support.scraping import Scrape
from tests.support.servers import Service, wait_until, worker_of

JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    directory = tmp_path_factory.mktemp("balance")
    with Service(directory, directory / "data", workers=2) as service:
        wait_until(lambda: Scrape(service).total("nearbit_workers") == 2)
        service.collection("main").create(auto_fit=False).add({"1": "printer"})
        yield service


@pytest.fixture
def pool(pair):
    """Eight connections, all to one worker."""
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(HTTPConnection("127.0.0.1", pair.port))) for _ in range(8)]
        os.kill(other := workers_of(pair)[0], signal.SIGSTOP)
        try:
            assert len(workers_reached(connections, "search", '{"text": "printer"}')) == 1
        finally:
            os.kill(other, signal.SIGCONT)
        yield connections


def workers_reached(connections, route, body):
    """Send on all at once."""
    for connection in connections:
        connection.request("POST", f"/collections/main/{route}", body.encode(), JSON)
    responses = [connection.getresponse() for connection in connections]
    assert all(response.status == 200 and response.read() for response in responses)
    return set(map(worker_of, responses))


def test_queries_spread_to_the_idle_worker(pool):
    wait_until(lambda: any(len(workers_reached(pool, "search", '{"text": "printer"}')) == 2 for _ in range(200)))


def test_writers_keep_their_connections(pool):
    sockets = [connection.sock for connection in pool]
    for _ in range(300):
        assert len(workers_reached(pool, "documents", '{"documents": [{"id": "1", "text": "printer"}]}')) == 1
    assert [connection.sock for connection in pool] == sockets
