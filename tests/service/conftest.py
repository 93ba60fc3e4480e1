from itertools import count

import pytest

from nearbit.engine.warm_up import warm_up
from tests.support import texts
from tests.support.servers import RedisServer, Service

STORES = ["sqlite", "redis"]
_serial = count()


@pytest.fixture(scope="session")
def warm_kernels():
    """As at a service's start. A call that compiles holds on to its arguments, and a column cannot grow while held."""
    warm_up()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), "--databases", "1024") as server:
        yield server


def _new_store(kind, request, directory):
    return (
        f"{request.getfixturevalue('redis_server').url}/{next(_serial)}" if kind == "redis" else str(directory / "data")
    )


@pytest.fixture(params=STORES)
def store_location(request, tmp_path):
    """An empty store of each kind."""
    return _new_store(request.param, request, tmp_path)


@pytest.fixture(scope="session", params=STORES)
def service(request, tmp_path_factory):
    """A service on each kind of store, shared by the tests that need no more than a collection of their own."""
    directory = tmp_path_factory.mktemp("service")
    with Service(directory, _new_store(request.param, request, directory), quiet_seconds=0.2) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="session")
def second_service(service):
    """Another process on the store of `service`."""
    with Service(service.directory, service.store, quiet_seconds=0.2) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def collection(service):
    """A name that no collection has yet."""
    fresh = service.collection(f"c{next(_serial)}")
    yield fresh
    fresh.request("DELETE")


@pytest.fixture(scope="session")
def topics(service):
    """1,200 documents on six topics, fitted. Tests only read it."""
    fitted = service.collection("topics").create(auto_fit=False)
    fitted.add(texts.documents(1200))
    fitted.fit()
    return fitted
