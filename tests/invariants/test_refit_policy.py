"""Invariant 6: a surge of writes puts a refit off, but only for seconds. The clock is the test's own."""

from types import SimpleNamespace

import pytest

from nearbit.config import Config
from nearbit.engine import refit_policy
from nearbit.engine.records import State, StoredModel

TICK_SECONDS = 0.2


class Documents(list):
    model = SimpleNamespace(is_outdated=False)


@pytest.mark.parametrize(("load_seconds", "earliest", "latest"), [(0.2, 0.4, 1), (2, 2, 3), (60, 5, 8)])
def test_the_first_fit_waits_for_the_end_of_a_surge(load_seconds, earliest, latest, monkeypatch):
    now, model = 0, StoredModel.begun(version=0, documents=0)
    monkeypatch.setattr(refit_policy, "time", SimpleNamespace(monotonic=lambda: now))
    mirror = SimpleNamespace(
        state=State(model), index=Documents(), settings=SimpleNamespace(auto_fit=True), has_current_model=True
    )
    policy = refit_policy.RefitPolicy(mirror, Config(quiet_seconds=3600))
    while not policy.is_due(mirror) and now < 100:
        now += TICK_SECONDS
        mirror.index += range(1000 if now <= load_seconds else 0)
        mirror.state = State(model, writes=len(mirror.index))
        assert policy.is_coming(mirror)
    assert earliest <= now <= latest
