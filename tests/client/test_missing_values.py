from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from nearbit import errors

MISSING = [
    *(float("nan"), Decimal("NaN"), Decimal("sNaN"), pd.NaT, pd.NA),
    *(np.float64("nan"), np.float32("nan"), np.datetime64("NaT", "ns"), np.timedelta64("NaT", "s"), np.ma.masked),
]
each_missing_value = pytest.mark.parametrize("missing", MISSING, ids=repr)


@each_missing_value
def test_a_missing_value_is_absent(collection, missing):
    metadata = {"gap": missing, "none": None, "word": "NaN", "inner": {"gap": missing, "list": (1, missing, 2)}}
    gaps = dict.fromkeys(["id", "ttl", "expires_at", "metadata"], missing)
    summary = collection.add([{"id": "a", "text": "a", "metadata": metadata}, {"text": "b", **gaps}, {"text": missing}])
    assert collection.get("a").metadata == {"none": None, "word": "NaN", "inner": {"list": [1, None, 2]}}
    assert summary.ids[1] == collection.add(["b"]).ids[0]
    assert [(error.index, error.message) for error in summary.errors] == [
        (2, "text: is required, unless the document has a title.")
    ]
    assert collection.patch("a", {"word": missing, "inner": {"list": missing}}).metadata == {"none": None, "inner": {}}


@each_missing_value
def test_a_missing_value_never_widens_a_filter(collection, missing):
    collection.add([{"text": "a", "metadata": {"team": "x"}}])
    with pytest.raises((errors.InvalidFilter, errors.InvalidRequest)):
        collection.delete_many(filter={"team": "x", "closed": missing})
    assert collection.info().documents == 1


@pytest.mark.parametrize("text_column", ["text", "Ticket's body"])
@pytest.mark.parametrize("nullable", [False, True])
def test_the_advice_for_a_data_frame_runs(collection, text_column, nullable):
    frame = pd.DataFrame(
        {
            "id": [7, None],
            "team": ["hw", None],
            text_column: ["The printer jams", "Late invoice"],
            "hours": [1.5, None],
            "closed": pd.to_datetime(["2020-01-02", None]),
            "took": pd.to_timedelta(["90s", None]),
        }
    )
    frame = frame.convert_dtypes() if nullable else frame
    with pytest.raises(TypeError) as refusal:
        collection.add(frame)
    summary = eval(str(refusal.value).partition(": ")[2], {"collection": collection, "frame": frame})
    assert (summary.added, summary.ids[0]) == (2, "7")
    assert [(each.text, each.metadata) for each in collection.documents()] == [
        ("The printer jams", {"team": "hw", "hours": 1.5, "closed": "2020-01-02T00:00:00", "took": "PT90S"}),
        ("Late invoice", {}),
    ]
