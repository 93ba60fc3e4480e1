"""The route that finds copies."""

from fastapi import Request

from nearbit.api.routing import Name, catalog_of, new_router
from nearbit.engine.duplicates.finding import duplicates
from nearbit.requests.duplicates import DuplicatesRequest
from nearbit.results import Duplicates

router = new_router("duplicates", "/collections/{name}")


@router.post("/duplicates")
async def find_duplicates(request: Request, name: Name, body: DuplicatesRequest) -> Duplicates:
    """The copies of a text or a document, most similar first, or else every group of copies.

    Copies share their wording. For the same thing in other words, use `search`.
    """
    return await duplicates(await catalog_of(request).get(name), body)
