"""Two workers on each store, driven alike through writes, refits, drops and restarts, against a dictionary."""

import asyncio

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from nearbit.engine import reading
from nearbit.engine.deleting import delete_matching
from nearbit.engine.editing import patch_metadata
from nearbit.engine.fitter import Fitter
from nearbit.engine.neighbors import neighbors
from nearbit.engine.search import search
from nearbit.errors import DocumentNotFound
from nearbit.requests.collections import CollectionSettings
from nearbit.requests.documents import DeleteRequest
from nearbit.requests.queries import NeighborsRequest, SearchRequest
from tests.support import texts
from tests.support.catalogs import add, catalog_at
from tests.support.servers import RedisServer
from tests.support.stored import Stored

NAME, QUERY = "machine", texts.texts(1)[0]

workers = st.sampled_from([0, 1])
ids = st.integers(0, 7).map("d{}".format)
topics = st.integers(0, 2)
documents = st.fixed_dictionaries(
    {
        "id": ids,
        "text": st.sampled_from(["", "?!", "zorblax", *texts.texts(3)]),
        "metadata": st.fixed_dictionaries({}, optional={"topic": topics}),
    }
)


class Machine(RuleBasedStateMachine):
    def __init__(self, runner, locations):
        super().__init__()
        self.run, self.locations = runner.run, locations
        self.catalogs = [[self.opened(location) for location in locations] for _ in range(2)]  # by worker, then store
        self.expected, self.version = {}, 0  # by id, in the order of writing

    def opened(self, location):
        catalog = catalog_at(location)
        self.run(catalog.open())
        return catalog

    def teardown(self):
        for catalog in self.catalogs[0]:
            if self.run(catalog.store.head(NAME)):
                self.run(catalog.drop(NAME))
        for catalog in (*self.catalogs[0], *self.catalogs[1]):
            self.run(catalog.close())

    def on_both_stores(self, worker, work):
        async def result(catalog):
            return await work(await catalog.get(NAME))

        first, second = (self.run(result(catalog)) for catalog in self.catalogs[worker])
        assert first == second
        return first

    @initialize(method=st.sampled_from(["lsb", "reflective"]))
    def create(self, method):
        for catalog in self.catalogs[0]:
            self.run(catalog.get_or_create(NAME, CollectionSettings(method=method, bits=32, auto_fit=False)))

    @rule(worker=workers, batch=st.lists(documents, min_size=1, max_size=4))
    def put(self, worker, batch):
        were_new = []
        for document in batch:
            were_new.append(self.expected.pop(document["id"], None) is None)
            self.expected[document["id"]] = document["text"], document["metadata"]
        assert self.on_both_stores(worker, lambda collection: add(collection, batch)) == were_new

    @rule(worker=workers, seed=st.integers(0, 3))
    def put_enough_to_learn_from(self, worker, seed):
        self.put(worker, texts.documents(70, seed))

    @rule(worker=workers, id=ids, topic=st.none() | topics)
    def patch(self, worker, id, topic):
        def work(collection):
            return patch_metadata(collection.writer, collection.store, id, {"topic": topic}, collection.config)

        if id not in self.expected:
            with pytest.raises(DocumentNotFound):
                self.on_both_stores(worker, work)
            return
        text, metadata = self.expected[id]
        metadata = {key: value for key, value in (metadata | {"topic": topic}).items() if value is not None}
        self.expected[id] = text, metadata
        assert self.on_both_stores(worker, work).metadata == metadata

    @rule(worker=workers, gone=st.lists(ids, max_size=4))
    def delete_ids(self, worker, gone):
        self.delete(worker, DeleteRequest(ids=gone), self.expected.keys() & gone)

    @rule(worker=workers, topic=topics)
    def delete_topic(self, worker, topic):
        self.delete(worker, DeleteRequest(filter={"topic": topic}), self.with_topic(topic))

    def delete(self, worker, request, gone):
        assert self.on_both_stores(worker, lambda collection: delete_matching(collection, request)) == len(gone)
        self.expected = {id: document for id, document in self.expected.items() if id not in gone}

    def with_topic(self, topic):
        return {id for id, (_, metadata) in self.expected.items() if metadata.get("topic") == topic}

    @rule(worker=workers)
    def refit(self, worker):
        self.on_both_stores(worker, lambda collection: collection.fit(wait=True))
        self.version += 1

    @rule(worker=workers)
    def compact(self, worker):
        self.on_both_stores(worker, lambda collection: collection.replica.serving.compact())

    @rule(worker=workers)
    def restart(self, worker):
        for catalog in self.catalogs[worker]:
            self.run(catalog.close())
        self.catalogs[worker] = [self.opened(location) for location in self.locations]

    @rule(worker=workers)
    def drop_and_create(self, worker):
        for catalog in self.catalogs[worker]:
            self.run(catalog.drop(NAME))
        self.create("lsb")
        self.expected, self.version = {}, 0

    @rule(topic=topics)
    def compare_workers(self, topic):
        """A rule, and not an invariant, so that the second worker can fall behind."""
        assert self.answers(0, topic) == self.answers(1, topic)
        for location in self.locations:
            with Stored(location, NAME) as stored:
                stored.check_buckets()

    @invariant()
    def first_worker_is_right(self):
        self.answers(0, topic=0)

    def answers(self, worker, topic):
        async def ask(collection):
            await collection.replica.current()
            asked = {"text": QUERY, "k": 100, "filter": {"topic": topic}}
            return (
                (await reading.list_page(collection, 1000, None)).documents,
                await reading.hash_texts(collection, False, [QUERY]),
                (await neighbors(collection, False, NeighborsRequest(**asked))).hits,
                (await search(collection, False, SearchRequest(**asked))).hits,
            )

        answers = listed, hashed, nearest, _ = self.on_both_stores(worker, ask)
        assert [(each.id, (each.text, each.metadata)) for each in listed] == [*self.expected.items()]
        assert hashed.model_version == self.version
        findable = [each for each in listed if each.id in self.with_topic(topic) and each.text not in ("", "?!")]
        distances = {each.id: (int(each.code, 16) ^ int(hashed.codes[0], 16)).bit_count() for each in findable}
        if nearest or QUERY in [each.text for each in listed]:  # else the query may have no word in the collection
            assert [(hit.id, hit.distance) for hit in nearest] == sorted(distances.items(), key=lambda pair: pair[1])
        return answers


class LastingFitter(Fitter):
    """Outlives restarts, each of which would otherwise cost a second for a new child process."""

    async def close(self):
        pass


def test_both_stores_behave_as_a_dictionary(tmp_path, monkeypatch):
    with RedisServer(tmp_path) as redis, asyncio.Runner() as runner:
        locations = [str(tmp_path.resolve() / "data"), redis.url]
        fitters = {location: LastingFitter(location) for location in locations}
        monkeypatch.setattr("nearbit.engine.catalog.Fitter", fitters.get)
        chosen = settings(
            max_examples=8,
            stateful_step_count=25,
            derandomize=True,
            deadline=None,
            suppress_health_check=[*HealthCheck],
        )
        try:
            run_state_machine_as_test(lambda: Machine(runner, locations), settings=chosen)
        finally:
            for fitter in fitters.values():
                runner.run(Fitter.close(fitter))
