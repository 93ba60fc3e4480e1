from contextlib import AsyncExitStack
from itertools import count

import pytest

from nearbit.store import store_at
from tests.support.topologies import PROGRAMS, Cluster, Node, Security, SentinelGroup

_serial = count()


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": True}


@pytest.fixture(scope="session")
def security(tmp_path_factory):
    return Security.made_in(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session", params=PROGRAMS)
def program(request):
    return request.param


@pytest.fixture(scope="session")
def running(tmp_path_factory, security):
    """Servers for the tests that leave them as they were. Those of Sentinel and Cluster need TLS and a password."""
    kinds = {
        "single": lambda directory, program: Node(directory, program=program),
        "sentinel": lambda directory, program: SentinelGroup(directory, program=program, security=security),
        "cluster": lambda directory, program: Cluster(directory, program=program, security=security),
    }
    started = {}

    def servers(kind, program=PROGRAMS[0]):
        if (kind, program) not in started:
            started[kind, program] = kinds[kind](tmp_path_factory.mktemp(kind), program).__enter__()
        return started[kind, program]

    yield servers
    for each in started.values():
        each.__exit__()


@pytest.fixture
def node(tmp_path, program):
    """A server to ruin."""
    with Node(tmp_path / "redis", program=program) as server:
        yield server


@pytest.fixture
async def opened():
    """Opens stores, and closes them after the test."""
    async with AsyncExitStack() as stack:

        async def open_store(location):
            store = store_at(str(location))
            stack.push_async_callback(store.close)
            await store.open()
            return store

        yield open_store


@pytest.fixture
def name():
    return f"c{next(_serial)}"
