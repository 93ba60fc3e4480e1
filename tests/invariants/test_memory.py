"""An index is large, so it must be freed soon after its last use, not at the cycle collector's next full pass."""

import asyncio
import gc
import weakref

import pytest

from nearbit.config import Config
from nearbit.engine.catalog import Catalog
from nearbit.engine.ingest import Ingest
from nearbit.engine.search import search
from nearbit.requests.collections import CollectionSettings
from nearbit.requests.queries import SearchRequest
from tests.support import texts


@pytest.fixture
def no_cycle_collector():
    gc.disable()
    yield
    gc.enable()


async def use(catalog):
    """Returns a weak reference to the serving index."""
    ingest = Ingest(catalog, "posts")
    for document in texts.documents(60):
        ingest.take(document)
    await ingest.finish()
    collection = await catalog.get("posts")
    await search(collection, False, SearchRequest(id="d1", distinct=0.8))
    return weakref.ref(collection.replica.serving.index)


async def is_freed(index):
    for _ in range(500):
        if index() is None:
            return True
        await asyncio.sleep(0.02)
    return False


@pytest.mark.usefixtures("no_cycle_collector")
def test_an_index_is_freed_after_a_refit_and_after_a_drop(tmp_path, monkeypatch):
    monkeypatch.setattr("nearbit.engine.catalog._RELEASE_SECONDS", 0.5)

    async def scenario():
        catalog = Catalog(Config(data=tmp_path))
        await catalog.open()
        try:
            await catalog.get_or_create("posts", CollectionSettings(auto_fit=False))
            index = await use(catalog)
            await (await catalog.get("posts")).fit(wait=True)
            assert await is_freed(index)
            index = await use(catalog)
            await catalog.drop("posts")
            assert await is_freed(index)
            index = await use(catalog)
            cycle = [index()]
            cycle.append(cycle)  # as a traceback makes
            del cycle
            await catalog.drop("posts")
            assert await is_freed(index)
        finally:
            await catalog.close()

    asyncio.run(scenario())
