"""The route that finds copies."""

from nearbit.api.routing import new_router

router = new_router("duplicates", "/collections/{name}")
