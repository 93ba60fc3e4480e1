"""Invariants 5 and 6: versions never mix, and the model keeps itself fit without stopping anything."""

import os
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

import pytest

from nearbit.engine.records import model_parts
from tests.support import texts
from tests.support.scraping import Scrape
from tests.support.servers import failure, wait_until
from tests.support.workers import agreed_answer, children, frozen, in_parallel, repeating


def settled_model(view):
    return wait_until(lambda: (model := view.info()["model"]) and not model["fitting"] and model)


@contextmanager
def stalled_fit(worker, view, stored):
    """Yields the process that should be fitting, and the future of the request that waits for it."""
    view.fit()  # the process stays for a while
    [child] = children(worker)
    with ThreadPoolExecutor(1) as pool, frozen(child):
        # The other worker has not loaded the collection, so it cannot take up the request.
        waiting = pool.submit(view.request, "POST", "/fit", params={"wait": True})
        wait_until(lambda: stored.state.staged)
        yield child, waiting


def test_queries_never_compare_codes_of_two_versions(here, there, stored):
    documents = texts.documents(300)
    here.add(documents)
    versions = set()

    def query():
        for view in (here, there):
            found = view.post("neighbors", text=documents[0]["text"], radius=0)
            assert "d0" in [hit["id"] for hit in found["hits"]]
            versions.add(found["model_version"])

    with repeating(query):
        for round in range(1, 4):
            there.add(texts.documents(100, seed=round, first=100 * round))
            here.fit()
        wait_until(lambda: 3 in versions)
    assert len(versions) > 1
    *_, hashed = agreed_answer([here, there], documents[0]["text"])
    assert there.refusal("neighbors", code=hashed["codes"][0], model_version=2)[:2] == (409, "model_version_conflict")
    stored.check_buckets()


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_workers_with_different_pasts_and_hash_seeds_give_the_same_hits(here, there):
    here.add(texts.documents(900))
    here.fit()
    here.add([document | {"text": f"{document['text']} zorblax"} for document in texts.documents(300, seed=1)])
    here.post("delete", filter={"topic": 1})
    for text in [*texts.texts(5, seed=2), "zorblax", "café 票 zorblax"]:
        search, neighbors, _ = agreed_answer([here, there], text)
        assert len(search["hits"]) == len(neighbors["hits"]) == 20


def test_the_first_documents_are_searchable_before_any_fit(site, name, there):
    site.workers[0].collection(name).add({"a": "printer jams", "b": "printer jammed again", "c": "the invoice is late"})
    assert set(there.hit_ids(text="the printer is jammed")[:2]) == {"a", "b"}
    assert there.info()["model"]["version"] == 0


@pytest.mark.parametrize("site", ["redis"], indirect=True)
def test_the_model_refits_at_a_doubling_and_when_quiet_after_a_tenth(site, name):
    view = site.workers[0].collection(name)
    view.add(texts.documents(100))
    assert settled_model(view)["documents"] == 100
    # A doubling is due at once: it does not wait for quiet.
    view.add(texts.documents(100, first=100))
    model = view.info()["model"]
    assert model["fitting"] or model["version"] == 2
    assert settled_model(view)["documents"] == 200

    view.add(texts.documents(19, first=200))
    time.sleep(1)  # three times the quiet period
    assert settled_model(view)["version"] == 2
    view.add(texts.documents(1, first=219))
    wait_until(lambda: view.info()["model"]["documents"] == 220)
    assert settled_model(view)["version"] == 3


@pytest.mark.parametrize("site", ["redis"], indirect=True)
def test_one_refit_runs_at_a_time(here, there, stored):
    here.add(texts.documents(200))
    in_parallel(lambda view: view.fit(), [here, there] * 3)
    stored.check_buckets()
    states = stored.states()
    begun = [key for key, _ in groupby(state.staged.key for state in states if state.staged)]
    served = [key for key, _ in groupby(state.model.key for state in states)]
    assert begun == served[1:]
    assert 1 <= len(begun) < 6


def test_reads_and_writes_go_on_during_a_refit(site, here, there, stored):
    here.add(texts.documents(200))
    with stalled_fit(site.workers[0], here, stored) as (_, waiting):
        there.add({"new": "zorblax"})
        here.post("delete", filter={"topic": 0})
        assert here.hit_ids(text="zorblax", k=1) == ["new"]
        assert (there.info()["model"]["version"], there.info()["model"]["fitting"]) == (1, True)
    assert waiting.result().json()["model"]["version"] == 2
    stored.check_buckets()


@pytest.mark.parametrize("site", ["redis"], indirect=True)
def test_a_refit_with_more_buckets_than_one_commit_holds_catches_up_with_writes(site, name, there, stored):
    here = site.workers[0].collection(name).create(method="lsb", auto_fit=False)
    here.add(texts.documents(6000))
    firsts = iter(range(0, 1_000_000, 7))

    def rewrite():
        first = next(firsts) % 6000
        there.add(texts.documents(3, seed=first, first=first))
        there.post("delete", ids=[f"d{first + 3}"])

    with repeating(rewrite):
        here.fit()
    stored.check_buckets()


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_a_fit_that_dies_leaves_the_old_model_its_cause_and_no_litter(site, here, there, stored):
    here.add(texts.documents(200))
    with stalled_fit(site.workers[0], here, stored) as (child, waiting):
        os.kill(child, signal.SIGKILL)
    status, code, message = failure(waiting.result())
    assert (status, code, "memory" in message) == (503, "fit_failed", True)
    here.add({"later": "a write does not clear the failure"})
    for view in (here, there):
        model = settled_model(view)
        assert (model["version"], model["failure"]["cause"]) == (1, "killed")
        assert model["failure"]["message"] in message
    for scrape in map(Scrape, site.workers):
        assert scrape.total("nearbit_failed_fits") == 1
        assert scrape.total("nearbit_collection_fit_failed", collection=here.name, cause="killed") == 1
    stored.check_buckets()
    assert here.fit()["model"]["version"] == 2
    assert "failure" not in here.info()["model"] | there.info()["model"]
    scrape = Scrape(site.workers[0])
    assert (scrape.total("nearbit_failed_fits"), scrape.total("nearbit_collection_fit_failed")) == (0, None)


def test_a_fit_that_runs_out_of_memory_says_so(site, here, stored):
    here.add(texts.documents(10))
    with stalled_fit(site.workers[0], here, stored) as (child, waiting):
        here.add({f"long{n}": "zorblax" + " " * 900_000 for n in range(10)})
        resource.prlimit(child, resource.RLIMIT_AS, (1, 1))
    status, code, message = failure(waiting.result())
    assert (status, code, "ran out of memory" in message) == (503, "fit_failed", True)
    assert here.info()["model"]["failure"]["cause"] == "out_of_memory"
    assert "PythonFinalizationError" not in site.workers[0].log.read_text()


def test_a_refit_leaves_nothing_in_a_collection_made_anew_under_it(site, here, there, stored):
    here.add(texts.documents(200))
    with stalled_fit(site.workers[0], here, stored) as (_, waiting):
        there.call("DELETE")
        assert stored.raw.everything() == []
        there.create(bits=64, auto_fit=False).add({"new": "printer"})
    assert failure(waiting.result())[:2] == (404, "collection_not_found")
    model = here.fit()["model"]
    assert (model["version"], model["documents"]) == (1, 1)
    stored.check_buckets()


@pytest.mark.parametrize(("site", "rule"), [("sqlite", "unicode"), ("redis", "stemmer")], indirect=["site"])
def test_a_model_of_other_text_rules_is_refitted(here, there, stored, rule):
    here.add(texts.documents(100))
    here.fit()
    model = stored.model()
    foreign = replace(model, text_rules=model.text_rules | {rule: "0.1"})
    stored.commit(model_parts=dict(enumerate(model_parts(foreign.to_bytes()))))
    assert settled_model(there)["version"] == 2
    assert stored.model().text_rules == model.text_rules
