"""Filters on columns, against literal cases and a plain evaluator that reads one document at a time."""

import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nearbit.engine.metadata import Columns, parse_filter, values_at
from nearbit.engine.metadata.kernels import is_among, mark_rows
from nearbit.errors import InvalidFilter
from tests.support.filters import DATES, ORDERINGS, found_at, passes, tagged

pytestmark = pytest.mark.usefixtures("warm_kernels")

TEXTS = ["", "a", "a\0", "b", "é", "\ud800", "20200101", "2020-02-30"]
INTEGERS = [sign * (2**bits + step) for sign in (1, -1) for bits in (0, 31, 53, 63, 64, 1100) for step in (-1, 0, 1)]
FLOATS = [-0.0, 0.0, 1.0, 1.5, -1.5, 2.0**31, 2.0**53, 2.0**63, -(2.0**63), 2.0**64, 1.7976931348623157e308]
SCALARS = [None, True, False, *DATES, *TEXTS, *INTEGERS, *FLOATS]


def parse(filter, **options):
    return parse_filter(filter, **{"max_depth": 16, "max_terms": 1000} | options)


def columns_of(documents):
    columns = Columns(documents.__getitem__)
    columns.append(documents)
    return columns


def passing(columns, filter):
    return np.flatnonzero(columns.mask(parse(filter))).tolist()


def mistyped(documents, filter, path=None):
    def wrong(name, operand):
        if name in ("$and", "$or", "$not"):
            return any(mistyped(documents, part, path) for part in ([operand] if name == "$not" else operand))
        if path is None:
            return mistyped(documents, operand, name)
        held = {tagged(value)[0] for value in found_at(documents, path)} - {type(None), list}
        if name not in ORDERINGS and held & {str, datetime}:
            held |= {str, datetime}
        given = {tagged(value)[0] for value in (operand if isinstance(operand, list) else [operand])} - {type(None)}
        return name != "$exists" and bool(held) and not given <= held

    return any(wrong(*item) for item in filter.items())


def assert_agrees(columns, live, filter):
    if mistyped(list(live.values()), filter):
        with pytest.raises(InvalidFilter, match="holds"):
            passing(columns, filter)
    else:
        expected = [row for row, document in live.items() if passes(document, filter)]
        assert [row for row in passing(columns, filter) if row in live] == expected, filter


names = st.sampled_from(["a", "b", "a.b"])
scalars = st.sampled_from(SCALARS)
json_values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner), max_leaves=4
)
metadatas = st.dictionaries(names, json_values)
comparisons = st.one_of(
    st.tuples(st.sampled_from(["$eq", "$ne"]), scalars),
    st.tuples(st.sampled_from(["$in", "$nin"]), st.lists(scalars, max_size=8)),
    st.tuples(st.sampled_from(list(ORDERINGS)), st.sampled_from(SCALARS[3:])),
    st.tuples(st.just("$exists"), st.booleans()),
)
conditions = st.lists(comparisons, min_size=1, max_size=2).map(dict)
filters = st.recursive(
    st.dictionaries(names, conditions | st.fixed_dictionaries({"$not": conditions}), max_size=2),
    lambda inner: (
        st.fixed_dictionaries({"$not": inner})
        | st.dictionaries(st.sampled_from(["$and", "$or"]), st.lists(inner, max_size=3))
    ),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, max_examples=120, database=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_columns_agree_with_the_plain_evaluator_through_any_history(data):
    live = {}
    columns = Columns(live.__getitem__)
    for action in ["append", *data.draw(st.lists(st.sampled_from(["append", "remove", "replace"]), max_size=6))]:
        if action == "append" or not live:
            batch = data.draw(st.lists(metadatas, min_size=1, max_size=5))
            live.update(enumerate(batch, len(columns)))
            columns.append(batch)
        elif action == "remove":
            rows = data.draw(st.lists(st.sampled_from(list(live)), unique=True, max_size=3))
            columns.remove(rows, [live.pop(row) for row in rows])
        else:
            row, new = data.draw(st.sampled_from(list(live))), data.draw(metadatas)
            columns.replace(row, live[row], new)
            live[row] = new
        assert_agrees(columns, live, data.draw(filters))


def test_every_value_compares_exactly_with_every_operand():
    live = dict(enumerate({"a": value} for value in SCALARS))
    columns = columns_of(list(live.values()))
    for position, operand in enumerate(SCALARS):
        for name in ["$eq", "$ne", *(ORDERINGS if position >= 3 else ())]:
            assert_agrees(columns, live, {"a": {name: operand}})
        assert_agrees(columns, live, {"a": {"$in": [*SCALARS[position::2], 7, 8, 9, 10, 11]}})


def test_a_history_long_enough_to_rewrite_columns():
    random = np.random.default_rng(0)

    def some(most):
        return [SCALARS[i] for i in random.integers(len(SCALARS), size=random.integers(most + 1))]

    live = {}
    columns = Columns(live.__getitem__)
    for _ in range(25):
        batch = [{"a": some(5)} for _ in range(30)]
        live.update(enumerate(batch, len(columns)))
        columns.append(batch)
        for row in random.choice(list(live), 150):
            new = {"a": some(5)}
            columns.replace(row, live[row], new)
            live[row] = new
        rows = random.choice(list(live), 20, replace=False)
        columns.remove(rows, [live.pop(row) for row in rows])
        for condition in ({"$in": some(30)}, {"$nin": some(3)}, {"$lt": 1}, {"$lte": "a"}, {"$gt": 2**64}):
            assert_agrees(columns, live, {"a": condition})


DOCUMENTS = [
    {"lang": "en", "year": 2020, "tags": ["x", "y"], "by": {"name": "ann"}, "at": "2020-01-01", "open": True},
    {"lang": "de", "year": 2021.0, "tags": [], "by": [{"name": "bo"}, {}], "at": "2019-12-31T23:30:00-01:00"},
    {"lang": None, "year": [1990, 2030], "tags": ["y"], "by.name": "ann", "at": "2019-12-31T23:59:59"},
    {},
]


@pytest.mark.parametrize(
    ("filter", "rows"),
    [
        ({}, [0, 1, 2, 3]),
        ({"lang": "en", "year": {"$gte": 2020}}, [0]),
        ({"year": 2021}, [1]),
        ({"year": {"$gt": 2020, "$lt": 2022}}, [1, 2]),
        ({"lang": None}, [2]),
        ({"year": {"$ne": None}}, [0, 1, 2]),
        ({"lang": {"$ne": "en"}}, [1, 2]),
        ({"lang": {"$not": {"$eq": "en"}}}, [1, 2, 3]),
        ({"lang": {"$lt": "e"}}, [1]),
        ({"tags": "y"}, [0, 2]),
        ({"tags": {"$ne": "x"}}, [1, 2]),
        ({"tags": {"$in": []}}, []),
        ({"tags": {"$nin": []}}, [0, 1, 2]),
        ({"tags": {"$exists": True}}, [0, 1, 2]),
        ({"by": {"$exists": False}}, [2, 3]),
        ({"by.name": "ann"}, [0, 2]),
        ({"$or": [{"by.name": "bo"}, {"open": True}]}, [0, 1]),
        ({"at": {"$gte": "2020-01-01"}}, [0, 1]),
        ({"at": "2020-01-01T00:30:00Z"}, [1]),
        ({"at": "unknown"}, []),
        ({"nowhere": 1}, []),
    ],
)
def test_literal_cases(filter, rows):
    assert passing(columns_of(DOCUMENTS), filter) == rows


@pytest.mark.parametrize(
    ("filter", "message"),
    [
        ({"year": "2020"}, "'year' holds numbers, but the filter compares it with text"),
        ({"year": {"$in": [2020, "2021"]}}, "holds numbers"),
        ({"open": 1}, "holds booleans"),
        ({"at": {"$gt": "20200101"}}, "holds ISO 8601 dates"),
        ({"by": "ann"}, "dotted path"),
        ({"a": 1, "year": True}, "holds numbers"),
        ({"year": {"$regex": "2"}}, r"Unknown operator '\$regex'"),
        ({"$nor": []}, r"Unknown operator '\$nor'"),
        ({"by": {"name": "ann"}}, "dotted path"),
        ({"by": {}}, "needs an operator"),
        ({"lang": {"$not": "en"}}, "needs an operator"),
        ({"tags": ["x"]}, r"Use \$in"),
        ({"tags": {"$in": "x"}}, "list of values"),
        ({"tags": {"$exists": 1}}, "true or false"),
        ({"year": {"$gt": None}}, "takes a number"),
        ({"year": {"$gt": float("nan")}}, "finite"),
        ({"$and": {"year": 1}}, "list of filters"),
        ({"$or": [1]}, "must be an object"),
    ],
)
def test_a_mistake_is_named(filter, message):
    with pytest.raises(InvalidFilter, match=message):
        passing(columns_of(DOCUMENTS), filter)


def test_types_are_judged_by_live_documents():
    columns = columns_of([{"a": 1}, {"a": "x"}])
    assert passing(columns, {"a": 1}) == [0]
    columns.remove([0], [{"a": 1}])
    with pytest.raises(InvalidFilter, match="holds text"):
        passing(columns, {"a": 1})
    columns.replace(1, {"a": "x"}, {"a": []})
    assert passing(columns, {"a": 1}) == []


@pytest.mark.parametrize(
    "filter",
    [{}, {"$and": []}, {"$or": []}, {"$not": {}}, {"$or": [{"a": 1}, {}]}, {"a": {"$nin": []}}, {"a": {"$in": []}}],
)
def test_delete_refuses_what_is_empty(filter):
    parse(filter)
    with pytest.raises(InvalidFilter, match="must not be empty"):
        parse(filter, refuse_empty=True)


@pytest.mark.parametrize(
    ("filter", "limit", "needed"),
    [
        ({"$or": [{"$not": {"a": 1}}]}, "max_depth", 3),
        ({"a": {"$not": {"$not": {"$eq": 1}}}}, "max_depth", 3),
        ({"a": {"$in": [1, 2, 3]}, "b": {"$gt": 1, "$lt": 3}}, "max_terms", 5),
        ({"$and": [{}, {}, {"$or": []}]}, "max_terms", 3),
    ],
)
def test_limits_are_inclusive_and_stated(filter, limit, needed):
    parse(filter, **{limit: needed})
    with pytest.raises(InvalidFilter, match=f"limit of {needed - 1} "):
        parse(filter, **{limit: needed - 1})


def test_filters_can_key_a_cache():
    assert len({parse({"a": 1, "b": {"$in": ["x", 2]}}), parse({"b": {"$in": [2, "x"]}, "a": {"$eq": 1.0}})}) == 1
    assert len({parse({"a": value}) for value in (True, 1, "1", False, 0, None, "1970-01-01")}) == 7


def test_rows_are_counted_by_value_as_the_plain_evaluator_finds_them():
    random, values = np.random.default_rng(0), [value for value in SCALARS[1:] if type(value) is not float]
    values += [1.5, -1.5]
    documents = [{"a": [values[i] for i in random.integers(len(values), size=4)]} for _ in range(300)]
    columns, mask = columns_of(documents), random.random(300) < 0.7
    columns.remove(range(20), documents[:20])
    counted = [documents[row] for row in np.flatnonzero(mask) if row >= 20]
    expected = [sum(passes(document, {"a": {"$eq": value}}) for document in counted) for value in [*values, "absent"]]
    assert columns.count_rows("a", [*values, "absent"], mask).tolist() == expected


def test_values_at():
    metadata = {"a": [{"b": [1, ["x"]]}, {"b": None}, {"b": {"c": 2}}, {"b": "2020-01-01"}], "a.b": False}
    assert values_at(metadata, "a.b") == [1, "x", "2020-01-01", False]
    assert values_at(metadata, "a") == values_at(metadata, "z") == []


def test_long_and_deep_paths():
    deep = json.loads('{"level":' * 500 + "1" + "}" * 500)
    columns = columns_of([deep, *({"k" * length: {"\ud800" * 99: 1}} for length in range(1, 300))])
    assert passing(columns, {".".join(["level"] * 500): 1}) == [0]
    for length in range(1, 300):
        assert passing(columns, {"k" * length + "." + "\ud800" * 99: 1}) == [length]


def test_a_row_that_was_never_appended_is_refused():
    with pytest.raises(IndexError):
        columns_of([{}]).replace(1, {}, {"a": 1})


def test_concurrent_reads():
    columns = columns_of([{"n": row % 50} for row in range(5000)])
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda n: len(passing(columns, {"n": {"$in": list(range(n))}})), range(50))
    assert list(counts) == list(range(0, 5000, 100))


def bytes_kept_by(work):
    tracemalloc.start()
    try:
        _kept = work()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_memory_follows_the_number_of_values():
    own_keys = [{f"key{row}": row} for row in range(5000)]
    assert bytes_kept_by(lambda: columns_of(own_keys)) < 5000 * 600
    assert bytes_kept_by(lambda: columns_of([{"k" * 100_000: dict.fromkeys(map(str, range(1000)))}])) < 1000 * 1000
    empty = [{}] * 100_000
    assert bytes_kept_by(lambda: columns_of(empty)) < 2000


def test_endless_patching_does_not_grow_memory():
    def version(number):
        return {"state": f"state {number}", "count": number, f"key{number}": True}

    def patch():
        for number in range(3000):
            columns.replace(0, version(number), version(number + 1))

    columns = columns_of([version(0)] * 10)
    assert bytes_kept_by(patch) < 20_000
    assert passing(columns, version(3000)) == [0]


@pytest.mark.parametrize("share", [0, 0.002, 0.5, 1])
def test_mark_rows_equals_numpy(share):
    random = np.random.default_rng(0)
    rows = np.concatenate([np.arange(5, 900), random.integers(2000, size=700), np.arange(1400, 2000)]).astype(np.uint32)
    matches, mask = random.random(len(rows)) < share, random.random(2000) < 0.1
    expected = mask.copy()
    expected[rows[matches]] = True
    mark_rows(rows, matches, mask)
    np.testing.assert_array_equal(mask, expected)


@pytest.mark.parametrize("dtype", ["i", "q", "Q", "d"])
@pytest.mark.parametrize("count", [1, 4, 5, 2000])
@pytest.mark.parametrize("span", [3000, 2**31])
def test_is_among_equals_numpy(dtype, count, span):
    values = np.random.default_rng(0).integers(2, span, 5000).astype(dtype)
    values[-1] = 1
    np.testing.assert_array_equal(is_among(values, values[:count].tolist(), absent=1), np.isin(values, values[:count]))


def test_is_among_takes_both_zeros_for_equal():
    matches = is_among(np.array([0.0, -0.0, np.nan, 9.0]), [-0.0, 1.0, 2.0, 3.0, 4.0], absent=np.nan)
    assert matches.tolist() == [True, True, False, False]
