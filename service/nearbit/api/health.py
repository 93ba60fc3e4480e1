"""Routes for whatever watches the service."""

from fastapi import Request

from nearbit.api.routing import catalog_of, new_router
from nearbit.errors import NotReady
from nearbit.results import Status

router = new_router("health")


@router.get("/healthz")
async def health(request: Request) -> Status:
    """The process is alive."""
    return Status("ok")


@router.get("/readyz")
async def readiness(request: Request) -> Status:
    """The collections are loaded, and the store is reachable."""
    catalog = catalog_of(request)
    await catalog.store.ping()
    if not catalog.loaded:
        raise NotReady("Collections are still loading.")
    return Status("ready")
