"""Routes for collections as a whole."""

from typing import Annotated

from fastapi import Query, Request, Response

from nearbit.api.routing import Name, catalog_of, new_router, reply
from nearbit.requests.collections import CollectionSettings, FitOptions
from nearbit.results import CollectionInfo, CollectionList, Status

router = new_router("collections", "/collections")
_DEFAULTS = CollectionSettings()


@router.get("")
async def list_collections(request: Request) -> CollectionList:
    return CollectionList(await catalog_of(request).describe_all())


@router.put("/{name}")
async def create_collection(request: Request, name: Name, body: CollectionSettings = _DEFAULTS) -> CollectionInfo:
    """Repeating this is harmless. A setting that differs from an existing collection's is refused with 409."""
    return await (await catalog_of(request).get_or_create(name, body)).info()


@router.get("/{name}")
async def get_collection(request: Request, name: Name) -> CollectionInfo:
    return await (await catalog_of(request).get(name)).info()


@router.delete("/{name}")
async def drop_collection(request: Request, name: Name) -> Status:
    """Remove the collection and all its documents."""
    await catalog_of(request).drop(name)
    return Status("dropped")


@router.post(
    "/{name}/fit",
    status_code=202,
    response_model=CollectionInfo,
    responses={200: {"model": CollectionInfo, "description": "With `wait`: the new model is serving."}},
)
async def fit(request: Request, name: Name, options: Annotated[FitOptions, Query()]) -> Response:
    """Learn a new model from the documents. With `auto_fit` this happens by itself."""
    collection = await catalog_of(request).get(name)
    await collection.fit(options.wait)
    return reply(await collection.info(), 200 if options.wait else 202)
