from contextlib import ExitStack
from itertools import count

import pytest

from tests.support.proxy import LossyProxy
from tests.support.servers import RedisServer
from tests.support.stored import Stored
from tests.support.workers import running_workers

_serial = count()


class Site:
    """Two workers on one store. They reach Redis through a proxy, and tests reach it at `location`."""

    def __init__(self, kind, directory, stack):
        self.redis = self.proxy = None
        self.location = url = str(directory / "data")
        if kind == "redis":
            self.redis = stack.enter_context(RedisServer(directory))
            self.proxy = stack.enter_context(LossyProxy(self.redis.port))
            self.location, url = self.redis.url, self.proxy.url
        self.workers = stack.enter_context(running_workers(2, directory, url, quiet_seconds=0.3))


@pytest.fixture(scope="package")
def sites(tmp_path_factory):
    """Starts the site of a kind when it is first asked for."""
    started = {}
    with ExitStack() as stack:

        def site_of(kind):
            if kind not in started:
                started[kind] = Site(kind, tmp_path_factory.mktemp(kind), stack)
            return started[kind]

        yield site_of


@pytest.fixture(params=["sqlite", "redis"])
def site(request, sites):
    return sites(request.param)


@pytest.fixture
def name(site):
    """Of a collection that does not exist yet."""
    fresh = f"c{next(_serial)}"
    yield fresh
    site.workers[0].collection(fresh).request("DELETE")


@pytest.fixture
def here(site, name):
    """The collection on one worker, where only a request refits it."""
    return site.workers[0].collection(name).create(auto_fit=False)


@pytest.fixture
def there(site, name):
    """The same on the other worker, which loads it at its first request."""
    return site.workers[1].collection(name)


@pytest.fixture
def stored(site, name):
    with Stored(site.location, name) as inspected:
        yield inspected
