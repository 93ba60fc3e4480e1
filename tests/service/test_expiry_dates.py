"""An `expires_at` is read as the date that was meant, or refused. It never deletes a document by accident."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd

from nearbit import Client
from tests.support.servers import failure

MEANT = {
    "20990131": "2099-01-31T00:00:00Z",
    "2099-01-31": "2099-01-31T00:00:00Z",
    "20990131T1230Z": "2099-01-31T12:30:00Z",
    "2099-01-31 12:30": "2099-01-31T12:30:00Z",
    "2099-01-31t12:30:00z": "2099-01-31T12:30:00Z",
    "2099-01-31T12:30:00.123456789-08:00": "2099-01-31T12:30:00.123456-08:00",
    "9999-12-31T23:59:59Z": "9999-12-31T23:59:59Z",
}
NUMBERS = [3600, "3600", "2030", 2030, 20300101, 0, -1, 1.5, True, "2030010112", 4102444800, "2001010100000"]
NO_DATES = ["", "2030-01", "2030-02-30", "31.01.2030", "01/02/2030", "86400000", "PT1H", [2030, 1, 1]]
UNSET = ["0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "1969-12-31T16:00:00-08:00", "1900-01-01"]


def test_each_iso_spelling_gives_the_meant_date(collection):
    collection.add([{"id": sent, "text": "x", "expires_at": sent} for sent in MEANT])
    assert {each["id"]: each["expires_at"] for each in collection.documents()} == MEANT


def test_anything_else_is_refused_and_leaves_the_document(collection):
    collection.add({"a": "kept"})
    before = collection.documents()
    for values, advice in [(NUMBERS + NO_DATES, '"2030-01-31"'), (UNSET, "send null")]:
        for value in values:
            status, _, message = collection.refusal(
                "documents", documents=[{"id": "a", "text": "x", "expires_at": value}]
            )
            assert status == 422
            assert "expires_at" in message
            assert advice in message
    assert failure(collection.request("PATCH", "/documents/a", json={"metadata": {}, "expires_at": 3600}))[0] == 422
    assert collection.documents() == before


def test_today_or_a_local_time_that_has_passed_only_in_utc_is_refused(collection):
    collection.add({"a": "kept"})
    in_an_hour = datetime.now(timezone(timedelta(hours=-8))) + timedelta(hours=1)
    for value in (datetime.now(UTC).date(), in_an_hour.replace(tzinfo=None)):
        sent = {"id": "a", "text": "x", "expires_at": value.isoformat()}
        status, _, message = collection.refusal("documents", documents=[sent])
        assert (status, "offset" in message) == (422, True)
    assert [each["text"] for each in collection.documents()] == ["kept"]
    collection.add([{"id": "a", "text": "new", "expires_at": in_an_hour.isoformat()}])
    assert [each["text"] for each in collection.documents()] == ["new"]


def test_the_client_sends_every_kind_of_date_as_a_date(service, collection):
    day = "2099-01-31"
    dates = [date(2099, 1, 31), pd.Timestamp(day), np.datetime64(day), np.datetime64(day, "ns")]
    with Client(service.url) as client:
        remote = client.collection(collection.name)
        summary = remote.add({"id": n, "text": "x", "expires_at": value} for n, value in enumerate([*dates, 3600]))
        assert [error.index for error in summary.errors] == [4]
        assert [each.expires_at for each in remote.documents()] == [datetime(2099, 1, 31, tzinfo=UTC)] * 4
