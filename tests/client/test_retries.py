"""A real service, behind a transport that spoils chosen exchanges."""

import time
from email.utils import formatdate

import httpx
import pytest

from nearbit import Client, NearbitError, errors
from nearbit.client import ConnectionFailed, UnexpectedReply, steps
from tests.support.servers import free_port

LOSE_REPLY, REFUSE, PASS = "lose the reply", "refuse the connection", "pass"


class Spoiling(httpx.HTTPTransport):
    def __init__(self, plan):
        super().__init__(verify=False)
        self.plan = plan

    def handle_request(self, request):
        fate = self.plan.pop(0) if self.plan else PASS
        if isinstance(fate, httpx.Response):
            return fate
        if fate == REFUSE:
            raise httpx.ConnectError("refused")
        response = super().handle_request(request)
        if fate == LOSE_REPLY:
            response.close()
            raise httpx.ReadError("reset")
        return response


def refusal(code, status=503, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return httpx.Response(status, headers=headers, json={"error": {"code": code, "message": "No."}})


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    class Clock:
        sleep = (taken := []).append

    monkeypatch.setattr(steps, "time", Clock)
    return Clock.taken


@pytest.fixture
def spoiled(service, keys, collection):
    clients = []

    def connect(*plan):
        clients.append(Client(service.url, keys[0], retries=3, transport=Spoiling([*plan]), trust_env=False))
        return clients[-1].collection(collection.name)

    yield connect
    for client in clients:
        client.close()


def test_a_batch_whose_reply_is_lost_is_stored_once_and_counted_as_resent(spoiled, collection):
    summary = spoiled(PASS, LOSE_REPLY).add(["a", "b", "c", "d", "e"], batch_size=2)
    assert (summary.added, summary.updated, summary.resent) == (3, 0, 2)
    assert sorted(summary.ids) == sorted(document.id for document in collection.documents())


def test_a_resent_document_is_no_duplicate_of_itself(spoiled):
    summary = spoiled(LOSE_REPLY).add([{"id": "1", "text": "yes"}, {"id": "2", "text": "yes"}], skip_duplicates=0.8)
    assert (summary.resent, summary.skipped, summary.duplicates[0].id) == (1, 1, "2")


def test_counts_are_exact_when_earlier_attempts_had_no_effect(spoiled, collection):
    collection.add(["a"])
    summary = spoiled(REFUSE, refusal("overloaded")).add(["a", "b"])
    assert (summary.added, summary.updated, summary.resent) == (1, 1, 0)


def test_a_delete_is_sent_again_only_if_it_had_no_effect(spoiled, collection):
    collection.add({"id": id, "text": id} for id in "ab")
    assert spoiled(REFUSE, refusal("overloaded")).delete_many(["a"]).deleted == 1
    with pytest.raises(ConnectionFailed, match="may have taken effect"):
        spoiled(LOSE_REPLY).delete_many(["b"])


def test_pauses_grow_until_the_retries_run_out(spoiled, pauses):
    with pytest.raises(ConnectionFailed, match="first 2 documents") as failure:
        spoiled(PASS, *[REFUSE] * 4).add(["a", "b", "c"], batch_size=2)
    assert isinstance(failure.value.__cause__, httpx.ConnectError)
    assert len(pauses) == 3
    assert pauses == sorted(pauses)


def test_retry_after_is_honoured(spoiled, pauses):
    later = formatdate(time.time() + 25, usegmt=True)
    spoiled(refusal("overloaded", Retry_After="7"), httpx.Response(429, headers={"Retry-After": later})).info()
    assert 7 < pauses[0] < 8
    assert 10 < pauses[1] < 26


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (refusal("fit_failed"), errors.FitFailed),
        (refusal("store_full", 507), errors.StoreFull),
        (refusal("overloaded", Retry_After="3600"), errors.Overloaded),
        (refusal("from_a_later_release", 418), NearbitError),
        (httpx.Response(200, text="<html>Sign in</html>"), UnexpectedReply),
        (httpx.Response(302, headers={"Location": "/login"}), UnexpectedReply),
    ],
)
def test_what_would_fail_again_is_raised_at_once(spoiled, pauses, response, kind):
    with pytest.raises(NearbitError) as failure:
        spoiled(response).info()
    assert (type(failure.value), pauses) == (kind, [])


def test_a_failure_names_the_address_but_no_password():
    port = free_port()
    client = Client(f"http://me:secret@127.0.0.1:{port}", trust_env=False)
    with client, pytest.raises(ConnectionFailed, match=f"http://127.0.0.1:{port}.*nearbit serve") as failure:
        client.health()
    assert "secret" not in f"{failure.value} {client}"
    with pytest.raises(errors.InvalidRequest, match="http://"):
        Client("127.0.0.1:7128")
