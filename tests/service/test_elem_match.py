"""`$elemMatch`: against literal cases, against the plain evaluator, and on every route that takes a filter."""

import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nearbit.engine.metadata import Columns, parse_filter
from nearbit.errors import InvalidFilter
from tests.support import texts
from tests.support.filters import passes

pytestmark = pytest.mark.usefixtures("warm_kernels")

IN_STOCK = {"sizes": {"$elemMatch": {"eu": 40, "left": {"$gt": 0}}}}
SOLD_OUT = {"sizes": [{"eu": 40, "left": 0}, {"eu": 42, "left": 3}]}
STOCKED = {"sizes": [{"eu": 38, "left": 0}, {"eu": 40, "left": 1}]}


class Documents:
    """Columns, and the live metadata that they index."""

    def __init__(self, metadata=()):
        self.live, self.reads = {}, 0
        self.columns = Columns(self._read)
        self.add(metadata)

    def _read(self, row):
        self.reads += 1
        return self.live[row]

    def add(self, metadata):
        self.live.update(enumerate(metadata, len(self.columns)))
        self.columns.append(metadata)

    def replace(self, row, new):
        self.columns.replace(row, self.live[row], new)
        self.live[row] = new

    def remove(self, row):
        self.columns.remove([row], [self.live.pop(row)])

    def passing(self, filter, check_types=True):
        evaluate = self.columns.mask if check_types else self.columns.matches
        mask = evaluate(parse_filter(filter, max_depth=16, max_terms=1000))
        return [row for row in np.flatnonzero(mask).tolist() if row in self.live]


CATALOGUE = [
    SOLD_OUT | {"scores": [1, 9], "tags": ["spam"], "days": ["2020-01-01", "2022-01-01"]},
    STOCKED | {"scores": [1, 4], "tags": ["spam", "ham"], "days": ["2021-06-01"]},
    {"sizes": {"eu": 40, "left": 1}, "scores": 4, "tags": []},
    {"sizes": [7, {"eu": 41, "fit": {"wide": True}}], "scores": [[1, 9], [4]]},
    {"shops": [{"open": True} | SOLD_OUT, {"open": False} | STOCKED]},
    {"shops": [{"open": True} | STOCKED]},
]


@pytest.mark.parametrize(
    ("filter", "rows"),
    [
        ({"sizes.eu": 40, "sizes.left": {"$gt": 0}}, [0, 1, 2]),
        (IN_STOCK, [1]),
        ({"$not": IN_STOCK}, [0, 2, 3, 4, 5]),
        ({"sizes": {"$exists": True, "$not": {"$elemMatch": {"left": 0}}}}, [2, 3]),
        ({"sizes": {"$elemMatch": {"left": {"$exists": False}}}}, [3]),
        ({"sizes": {"$elemMatch": {"$not": {"eu": {"$gte": 40}}}}}, [1]),
        ({"sizes": {"$elemMatch": {"$or": [{"eu": 38}, {"fit.wide": True}]}}}, [1, 3]),
        ({"scores": {"$elemMatch": {"$gt": 3, "$lt": 5}}}, [1]),
        ({"scores": {"$elemMatch": {"$elemMatch": {"$gt": 3, "$lt": 5}}}}, [3]),
        ({"tags": {"$elemMatch": {"$ne": "spam"}}}, [1]),
        ({"tags": {"$elemMatch": {"$not": {"$in": ["spam"]}}}}, [1]),
        ({"days": {"$elemMatch": {"$gte": "2021-01-01", "$lt": "2022-01-01"}}}, [1]),
        ({"shops.sizes": IN_STOCK["sizes"]}, [4, 5]),
        ({"shops": {"$elemMatch": {"open": True} | IN_STOCK}}, [5]),
        ({"nowhere": {"$elemMatch": {"$not": {"a": 1}}}}, []),
    ],
)
def test_literal_cases(filter, rows):
    assert Documents(CATALOGUE).passing(filter) == rows


@pytest.mark.parametrize(
    ("filter", "message"),
    [
        *(({"sizes": {"$elemMatch": shape}}, "on 'sizes' takes an object") for shape in (40, None, [{"eu": 40}], {})),
        ({"sizes": {"$elemMatch": {"eu": 40, "$gt": 1}}}, "mixes operators"),
        ({"sizes": {"$elemMatch": {"eu": 40, "$not": {"$gt": 1}}}}, "mixes operators"),
        ({"sizes": {"$elemMatch": {"$not": 40}}}, "needs an operator"),
        ({"sizes": {"$elemMatch": {"eu": "40"}}}, r"'sizes\.eu' holds numbers"),
        ({"sizes": {"$elemMatch": {"eu": {"$near": 1}}}}, r"Unknown operator '\$near' on 'sizes\.eu'"),
        ({"tags": {"$elemMatch": {"name": "spam"}}}, "'tags' holds text, but .* looks for objects"),
        ({"tags": {"$elemMatch": {"$gt": 1}}}, "'tags' holds text"),
        ({"tags": {"$elemmatch": {"$gt": 1}}}, r"Use .*\$elemMatch"),
        ({"$elemMatch": {"eu": 40}}, "in place of a field"),
    ],
)
def test_a_mistake_is_named(filter, message):
    with pytest.raises(InvalidFilter, match=message):
        Documents(CATALOGUE).passing(filter)


def test_it_counts_towards_the_limits():
    parse_filter(IN_STOCK, max_depth=2, max_terms=3)
    for limits in ({"max_depth": 1, "max_terms": 3}, {"max_depth": 2, "max_terms": 2}):
        with pytest.raises(InvalidFilter, match="limit of"):
            parse_filter(IN_STOCK, **limits)


class Generator:
    """Few names and values, so that filters often pass."""

    NAMES = ("a", "a", "b", "a.b", "", "long" * 40)
    SCALARS = (0, 1, 2, 2.5, "x", "2020-01-01", True, None)

    def __init__(self, seed):
        self.chance = random.Random(seed)

    def some(self, make, least=1, most=2):
        return [make() for _ in range(self.chance.randint(least, most))]

    def metadata(self, depth=4):
        return dict(self.some(lambda: (self.chance.choice(self.NAMES), self.value(depth)), most=3))

    def value(self, depth, list_odds=0.7):
        if depth > 0 and self.chance.random() < list_odds:
            return self.some(lambda: self.value(depth - 1, list_odds=0.15), least=0, most=3)
        if depth > 0 and self.chance.random() < 0.6:
            return self.metadata(depth - 1)
        return self.chance.choice(self.SCALARS)

    def filter(self, depth):
        return dict(self.some(lambda: self.clause(depth)))

    def clause(self, depth):
        name = self.chance.choice([*self.NAMES, *self.NAMES, *(("$not", "$and", "$or") if depth else ())])
        if name in ("$and", "$or"):
            return name, self.some(lambda: self.filter(depth - 1))
        return name, self.filter(depth - 1) if name == "$not" else self.conditions(depth)

    def conditions(self, depth):
        return dict(self.some(lambda: self.condition(depth)))

    def condition(self, depth):
        choice = self.chance.choice
        if depth and self.chance.random() < 0.6:
            return choice([("$not", self.conditions(depth - 1)), *[("$elemMatch", self.inside(depth - 1))] * 3])
        return choice(
            [
                (choice(["$eq", "$ne"]), choice(self.SCALARS)),
                (choice(["$in", "$nin"]), self.chance.sample(self.SCALARS, 3)),
                (choice(["$gt", "$gte", "$lt", "$lte"]), choice(self.SCALARS[:6])),
                ("$exists", choice([True, False])),
            ]
        )

    def inside(self, depth):
        return self.chance.choice([self.filter, self.conditions])(depth)


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_the_plain_evaluator_through_any_history(seed):
    make = Generator(seed)
    documents, telling = Documents(make.some(make.metadata, 30, 30)), 0
    for _ in range(40):
        documents.add(make.some(make.metadata, least=0))
        for row in make.chance.sample(list(documents.live), make.chance.choice([0, 1, 12])):
            documents.replace(row, make.metadata())
        documents.remove(make.chance.choice(list(documents.live)))
        for _ in range(6):
            filter = {make.chance.choice(make.NAMES): {"$elemMatch": make.inside(make.chance.randint(0, 2))}}
            expected = [row for row, metadata in documents.live.items() if passes(metadata, filter)]
            assert documents.passing(filter, check_types=False) == expected, filter
            telling += bool(expected)
    assert telling > 60


def test_only_what_it_asks_about_and_has_not_yet_seen_is_read():
    documents = Documents([SOLD_OUT] * 100 + [{"other": [1]}] * 100)
    documents.passing({"sizes.eu": 40})
    assert documents.reads == 0
    assert (documents.passing(IN_STOCK), documents.reads) == ([], 100)
    documents.replace(7, STOCKED)
    documents.add([STOCKED])
    assert (documents.passing(IN_STOCK), documents.passing(IN_STOCK), documents.reads) == ([7, 200], [7, 200], 102)


def test_endless_patching_does_not_grow_memory():
    documents = Documents([SOLD_OUT] * 10)
    documents.passing(IN_STOCK)
    tracemalloc.start()
    try:
        for number in range(300):
            documents.replace(0, {"sizes": [{"eu": 40, "left": number} for _ in range(10)]})
            documents.passing(IN_STOCK)
        assert tracemalloc.get_traced_memory()[0] < 200_000  # keeping every version takes three times that
    finally:
        tracemalloc.stop()


def test_readers_of_more_paths_than_are_kept_do_not_disturb_each_other():
    documents = Documents([{f"list{n}": [row + n] for n in range(40)} for row in range(200)])
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda n: documents.passing({f"list{n // 3}": {"$elemMatch": {"$eq": 50}}}), range(120))
    assert list(found) == [[50 - n // 3] for n in range(120)]


def test_every_route_takes_it_and_sees_patches(collection):
    text = texts.texts(1)[0]
    stored = {"a": SOLD_OUT, "b": STOCKED, "c": STOCKED}
    collection.add([{"id": id, "text": text, "metadata": sizes | {"name": id}} for id, sizes in stored.items()])

    def assert_passing(ids):
        asked = {"text": text, "filter": IN_STOCK}
        for route in ("search", "neighbors"):
            assert sorted(collection.hit_ids(route, **asked)) == ids
            assert len(collection.post(f"{route}/batch", queries=[asked])["results"][0]["hits"]) == len(ids)
        for method in ("neighbors", "kernel"):
            labels = collection.post("classify", **asked, field="name", method=method)["labels"]
            assert sorted(label["label"] for label in labels) == ids
        assert sorted(copy["id"] for copy in collection.post("duplicates", **asked)["hits"]) == ids
        [group] = collection.post("duplicates", filter=IN_STOCK)["groups"]
        assert sorted([group["id"], *(copy["id"] for copy in group["duplicates"])]) == ids
        assert collection.post("compare", a=IN_STOCK, b={"name": "a"})["similarity"] == pytest.approx(1, abs=1e-4)
        assert collection.post("delete", filter=IN_STOCK, dry_run=True) == {"deleted": len(ids)}

    assert_passing(["b", "c"])
    collection.call("PATCH", "/documents/a", json={"metadata": STOCKED})
    collection.call("PATCH", "/documents/b", json={"metadata": SOLD_OUT})
    assert_passing(["a", "c"])
    assert collection.refusal("search", text=text, filter={"sizes": {"$elemMatch": 40}})[:2] == (422, "invalid_filter")
    assert collection.post("delete", filter=IN_STOCK) == {"deleted": 2}
    assert [document["id"] for document in collection.documents()] == ["b"]
