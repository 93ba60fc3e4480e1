"""Stores that a release wrote must open whole, and answer as they did under that release."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.store.procedures import restore_redis, restore_sqlite, run_sql
from tests.support.servers import Service, wait_until
from tests.support.topologies import Node

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("format_*/release_*"))


@contextmanager
def restored_sqlite(fixture, directory):
    """Yields the store, which refuses commits, and a function that lets them through."""
    restore_sqlite(fixture / "backup.sqlite3", directory)
    run_sql(directory, "CREATE TRIGGER held BEFORE INSERT ON log BEGIN SELECT RAISE(FAIL, 'held'); END")
    yield directory, lambda: run_sql(directory, "DROP TRIGGER held")


@contextmanager
def restored_redis(fixture, directory):
    restore_redis(fixture / "backup.rdb", directory)
    with Node(directory, "--min-replicas-to-write", "1") as server:
        yield server.url, lambda: server.client.config_set("min-replicas-to-write", 0)


def check_answers(collection, released):
    documents = released["documents"]
    assert released["settings"].items() <= collection.info()["settings"].items()
    assert [{field: each[field] for field in documents[0]} for each in collection.documents()] == documents
    codes = collection.post("hash", texts=[each["text"] for each in documents])["codes"]
    assert codes == [each["code"] for each in documents]
    for search in released["searches"]:
        hits = collection.post("search", **search["query"])["hits"]
        assert {hit["id"]: hit["score"] for hit in hits} == pytest.approx(search["hits"], abs=1e-3), search["query"]


@pytest.mark.parametrize("restored", [restored_sqlite, restored_redis])
@pytest.mark.parametrize("fixture", RELEASES, ids=lambda fixture: fixture.name)
def test_a_released_store_answers_as_it_did_and_takes_writes(fixture, restored, tmp_path):
    answers = json.loads((fixture / "answers.json").read_text("utf-8"))
    # Commits are held back at first, since the service refits a model of older rules at once.
    with restored(fixture, tmp_path / "store") as (location, allow_commits), Service(tmp_path, location) as service:
        assert [each["name"] for each in service.http.get("/collections").json()["collections"]] == sorted(answers)
        for name, released in answers.items():
            check_answers(service.collection(name), released)

        allow_commits()
        for name, released in answers.items():
            collection = service.collection(name)
            collection.add({"new": "zorblax"})
            assert collection.post("delete", ids=["html"])["deleted"] == 1
            assert collection.fit()["documents"] == len(released["documents"])
            assert set(collection.hit_ids(text="zorblax", k=2)) == {"new", "expiring"}


def test_format_1_refits_itself_into_the_new_reading(tmp_path):
    restore_sqlite(RELEASES[0] / "backup.sqlite3", tmp_path / "store")
    answers = json.loads((RELEASES[0] / "answers.json").read_text("utf-8"))
    with Service(tmp_path, tmp_path / "store") as service:
        for name, released in answers.items():
            collection = service.collection(name)
            wait_until(lambda collection=collection: not collection.info()["model"]["fitting"])
            assert collection.info()["settings"] == released["settings"]
            found = set(collection.hit_ids(text="null pointer", k=2))
            assert found == (set() if name == "lsb" else {"camel", "twin camel"})
