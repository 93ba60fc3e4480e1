"""Invariant 8: without Redis, queries answer from memory and say so, and all else fails at once."""

import pytest

from tests.support.servers import failure, wait_until
from tests.support.workers import frozen

pytestmark = pytest.mark.parametrize("site", ["redis"], indirect=True)

# Shorter than the time for which the store waits for Redis.
IMPATIENT = {"timeout": 3}


def check_degraded(view):
    for route, body in (("search", {"text": "printer"}), ("neighbors", {"id": "a"}), ("hash", {"texts": ["printer"]})):
        answer = view.call("POST", f"/{route}", json=body, **IMPATIENT)
        assert answer["stale"] is True
        assert answer.get("hits") or answer["codes"]
    for method, route, body in (
        ("POST", "/documents", {"documents": [{"id": "c", "text": "printer"}]}),
        ("PATCH", "/documents/a", {"metadata": {"n": 1}}),
        ("DELETE", "/documents/a", None),
        ("GET", "/documents/a", None),
    ):
        assert failure(view.request(method, route, json=body, **IMPATIENT))[:2] == (503, "store_unavailable")


def check_recovered(view):
    wait_until(lambda: "stale" not in view.post("search", text="printer"))
    assert view.add({"c": "printer"})["added"] == 1


def test_while_redis_is_down(site, here):
    here.add({"a": "printer jams", "b": "printer is out of ink"})
    site.redis.kill()
    try:
        check_degraded(here)
        assert [here.http.get(route).status_code for route in ("/healthz", "/readyz")] == [200, 503]
    finally:
        site.redis.start()
    check_recovered(here)


def test_while_redis_hangs(site, here):
    here.add({"a": "printer jams", "b": "printer is out of ink"})
    with frozen(site.redis.process.pid):
        assert here.post("search", text="printer")["stale"] is True  # this one has to wait out the timeout
        check_degraded(here)
    check_recovered(here)
