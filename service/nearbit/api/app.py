"""Put the application together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from nearbit.api import adding, collections, console, docs, documents, duplicates, health, kernels, queries
from nearbit.api.access import declare_keys
from nearbit.api.balance import Balance
from nearbit.api.bodies import JSON, MERGE_PATCH
from nearbit.api.capacity import Capacity
from nearbit.api.failures import handle_framework_errors
from nearbit.api.guard import Guard
from nearbit.api.reports import Reports
from nearbit.api.shortcut import Shortcut
from nearbit.api.tally import Tally
from nearbit.config import Config
from nearbit.engine.catalog import Catalog
from nearbit.engine.runtime import share_one_heap, tune_for_serving
from nearbit.engine.warm_up import warm_up

logger = logging.getLogger(__name__)

_CACHED_WARM_UP_SECONDS = 2


def create_app(config: Config, shared_directory: Path | None = None) -> ASGIApp:
    """Workers that share a port tell each other of their metrics and load through `shared_directory`."""
    capacity, tally = Capacity(config), Tally()

    def guarded(inner: ASGIApp) -> ASGIApp:
        guard = Guard(inner, config, capacity, tally)
        if not config.cors_origins:
            return guard
        # Outside the guard, as a preflight has no key and a page must be able to read a refusal.
        return CORSMiddleware(
            guard,
            allow_origins=config.cors_origins,
            allow_methods=["*"],
            allow_headers=["Authorization", "Content-Encoding", "Content-Type", "X-Request-Id"],
            expose_headers=["Retry-After", "X-Request-Id"],
        )

    app = routed_app(lifespan=lambda _: _lifespan(config, capacity, tally, shared_directory))
    app.add_middleware(guarded)
    return Shortcut(app, guarded)


def routed_app(**options: Any) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="nearbit",
        version=version("nearbit"),
        summary="Similarity search that learns meaning from your own texts.",
        redirect_slashes=False,
        docs_url=None,
        redoc_url=None,
        **options,
    )
    # Routes are tried in order, so the busiest come first.
    modules = queries, adding, health, documents, kernels, duplicates, collections, console, docs
    app.router.routes[:0] = [route for module in modules for route in module.router.routes]
    handle_framework_errors(app)
    app.openapi = partial(_specification, app)  # type: ignore[method-assign]
    return app


def _specification(app: FastAPI) -> dict[str, Any]:
    specification = FastAPI.openapi(app)
    declare_keys(specification)
    for operations in specification["paths"].values():
        if "patch" in operations:
            content = operations["patch"]["requestBody"]["content"]
            content[MERGE_PATCH] = content[JSON]
    return specification


@asynccontextmanager
async def _lifespan(
    config: Config, capacity: Capacity, tally: Tally, shared_directory: Path | None
) -> AsyncIterator[dict[str, Any]]:
    share_one_heap()
    warming = asyncio.ensure_future(asyncio.to_thread(warm_up))
    if not (await asyncio.wait([warming], timeout=_CACHED_WARM_UP_SECONDS))[0]:
        logger.info("Compiling kernels for this CPU. If they can be cached, the next start is quick.")
    await warming
    tune_for_serving()
    catalog = Catalog(config)
    await catalog.open()
    reports = Reports(catalog, capacity, tally, shared_directory)
    reporting = asyncio.create_task(reports.keep_current())
    balance = shared_directory and Balance(shared_directory, config.workers)
    try:
        yield {"config": config, "catalog": catalog, "reports": reports, "balance": balance}  # each request's state
    finally:
        reporting.cancel()
        await catalog.close()
