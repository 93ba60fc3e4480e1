"""Put the application together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from nearbit.api import adding, collections, console, documents, duplicates, health, kernels, queries
from nearbit.api.failures import handle_errors
from nearbit.config import Config
from nearbit.engine.catalog import Catalog
from nearbit.engine.warm_up import warm_up

logger = logging.getLogger(__name__)

_CACHED_WARM_UP_SECONDS = 2


def create_app(config: Config | None = None) -> FastAPI:
    """By default the settings come from the environment."""
    app: FastAPI = FastAPIOffline(
        title="nearbit",
        version=version("nearbit"),
        summary="Similarity search that learns meaning from your own texts.",
        lifespan=_lifespan,
        redirect_slashes=False,
        redoc_url=None,
    )
    app.state.config = config
    # Routes are tried in order, so the busiest come first.
    modules = queries, adding, health, documents, kernels, duplicates, collections, console
    app.router.routes[:0] = [route for module in modules for route in module.router.routes]
    handle_errors(app)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    warming = asyncio.ensure_future(asyncio.to_thread(warm_up))
    if not (await asyncio.wait([warming], timeout=_CACHED_WARM_UP_SECONDS))[0]:
        logger.info("Compiling kernels for this CPU. They are cached, so the next start is quick.")
    await warming
    catalog = app.state.catalog = Catalog(app.state.config or Config())
    await catalog.open()
    try:
        yield
    finally:
        await catalog.close()
