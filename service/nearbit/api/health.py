"""Routes for whatever watches the service."""

from dataclasses import dataclass

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from nearbit.api.metrics import exposition
from nearbit.api.routing import catalog_of, new_router
from nearbit.errors import NotReady, StoreUnavailable
from nearbit.results import Status

router = new_router("health")


@dataclass(slots=True)
class Readiness:
    """`durability` says what an acknowledged write survives."""

    status: str
    durability: str


@router.get("/healthz")
async def health(request: Request) -> Status:
    """The process is alive."""
    return Status("ok")


@router.get("/readyz")
async def readiness(request: Request) -> Readiness:
    """The collections are loaded, and the store is reachable and takes writes."""
    catalog = catalog_of(request)
    await catalog.store.ping()
    if not catalog.loaded:
        raise NotReady("Collections are still loading.")
    durability = await catalog.store.durability()  # this takes a fresh look at the store's settings
    if hazard := catalog.store.hazard():
        raise StoreUnavailable(f"Writes are refused. {hazard}")
    return Readiness("ready", durability)


@router.get("/metrics", responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """The metrics of all workers, for Prometheus."""
    catalog = catalog_of(request)
    reports = request.state.reports.of_all_workers()
    text = await exposition(reports, catalog.store, catalog.config.metric_collections)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
