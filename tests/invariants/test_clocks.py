"""Expiry goes by the store's clock, whatever a worker's own says."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.servers import Service, wait_until

pytestmark = pytest.mark.parametrize("site", ["redis"], indirect=True)  # SQLite's workers share a machine

# Runs nearbit with a wall clock that is off by the seconds in a file, so that a test can set it at any moment.
WITH_WRONG_CLOCK = """
import pathlib, runpy, sys, time
error, true_time = pathlib.Path(sys.argv.pop(1)), time.time
time.time = lambda: true_time() + float(error.readlink().name)
runpy.run_module("nearbit", run_name="__main__")
"""


class SkewedService(Service):
    def __init__(self, directory, store):
        super().__init__(directory, store)
        self.command[1:3] = ["-c", WITH_WRONG_CLOCK, str(directory / "error")]
        self.set_clock_error(0)

    def set_clock_error(self, seconds):
        (draft := self.directory / "draft").symlink_to(str(seconds))
        draft.replace(self.directory / "error")


@pytest.fixture(scope="module")
def skewed(sites, tmp_path_factory):
    with SkewedService(tmp_path_factory.mktemp("skewed"), sites("redis").location) as service:
        yield service


@pytest.mark.parametrize("error", [3600, -3600])
def test_a_worker_with_a_wrong_clock_expires_the_same_documents(skewed, here, stored, error):
    skewed.set_clock_error(error)
    wrong, began = skewed.collection(here.name), datetime.now(UTC)
    here.add([{"id": "theirs", "text": "printer", "ttl": 600}])
    past = (began - timedelta(minutes=10)).isoformat()
    wrong.add([{"id": "own", "text": "printer", "ttl": 600}, {"id": "over", "text": "printer", "expires_at": past}])
    assert wrong.hit_ids(text="printer") == ["theirs", "own"]
    wait_until(lambda: len(stored.documents()) == 2)
    skewed.set_clock_error(-error)
    for view in (wrong, here):
        starts = [datetime.fromisoformat(each["expires_at"]) - timedelta(seconds=600) for each in view.documents()]
        assert [abs(start - began) < timedelta(minutes=5) for start in starts] == [True, True]


def test_requests_do_not_ask_the_store_for_the_time(site, here):
    def readings_during(work):
        """Scripts call TIME too, but each worker's own calls stand apart in Redis's feed of commands."""
        with site.redis.client.monitor() as feed:
            work()
            site.redis.client.echo("end")
            commands = iter(feed.next_command, None)
            count = 0
            while (seen := next(commands))["command"] != "ECHO end":
                count += seen["command"] == "TIME" and seen["client_type"] != "lua"
            return count

    def use(**expiry):
        for _ in range(30):
            here.add([{"id": "a", "text": "printer"} | expiry])
            assert here.hit_ids(text="printer") == ["a"]

    assert readings_during(use) == 0
    began = time.monotonic()
    assert 1 <= readings_during(lambda: use(ttl=600)) <= 2 * (time.monotonic() - began + 1)
