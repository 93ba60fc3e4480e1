from itertools import count

import pytest

from nearbit import Client
from tests.support import texts
from tests.support.servers import Service

_serial = count()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """It has keys, and limits that are small enough to meet."""
    directory = tmp_path_factory.mktemp("client")
    with Service(
        directory,
        directory / "data",
        api_key="admin-key-0123456789",
        read_key="reader-key-0123456789",
        max_body_bytes=400_000,
        max_batch=1500,
    ) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="session")
def keys(service):
    return service.environment["NEARBIT_API_KEY"], service.environment["NEARBIT_READ_KEY"]


@pytest.fixture(scope="session")
def client(service, keys):
    with Client(service.url, keys[0], trust_env=False) as connected:
        yield connected


@pytest.fixture
def collection(client):
    fresh = client.collection(f"c{next(_serial)}")
    fresh.create(auto_fit=False)
    return fresh


@pytest.fixture(scope="session")
def topics(client):
    fitted = client.collection("topics")
    fitted.create(auto_fit=False)
    fitted.add(texts.documents(300))
    fitted.fit()
    return fitted
