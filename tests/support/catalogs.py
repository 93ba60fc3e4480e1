"""The engine in the test's own process, where its steps can be put in a chosen order."""

import asyncio
import functools
from contextlib import asynccontextmanager

from nearbit.config import Config
from nearbit.engine.catalog import Catalog
from nearbit.engine.intake import validate_document


def catalog_at(location):
    return Catalog(Config(redis_url=location) if "://" in location else Config(data=location))


@asynccontextmanager
async def loaded(location, name):
    """One more copy of a collection. It has no upkeep, so nothing happens to it unless the test asks."""
    catalog = catalog_at(location)
    try:
        yield await catalog.get(name)
    finally:
        await catalog.close()


async def add(collection, documents):
    return await collection.adder.add([validate_document(document, collection.config) for document in documents])


def in_event_loop(test):
    """Lets a test be a coroutine function."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run
