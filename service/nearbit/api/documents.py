"""Routes that read, edit and delete documents."""

from typing import Annotated

from fastapi import Path, Query, Request

from nearbit.api.routing import Name, catalog_of, new_router
from nearbit.engine import reading
from nearbit.engine.deleting import delete_matching
from nearbit.engine.editing import delete, patch_metadata
from nearbit.engine.index import Index, no_document
from nearbit.requests.documents import DeleteRequest, FetchRequest, MetadataPatch, PageOptions
from nearbit.results import DeleteResult, Document, DocumentPage, FetchResult

router = new_router("documents", "/collections/{name}")

Id = Annotated[str, Path(description="The document's id, percent-encoded.", examples=["t-1"])]


@router.get("/documents")
async def list_documents(request: Request, name: Name, options: Annotated[PageOptions, Query()]) -> DocumentPage:
    """A page of documents, in the order in which they were last written."""
    return await reading.list_page(await catalog_of(request).get(name), options.limit, options.cursor)


@router.get("/documents/{id:text}")
async def get_document(request: Request, name: Name, id: Id) -> Document:
    found = await reading.documents_by_id(await catalog_of(request).get(name), [id])
    if not found:
        raise no_document(id)
    return found[id]


@router.patch("/documents/{id:text}")
async def patch_document(request: Request, name: Name, id: Id, body: MetadataPatch) -> Document:
    """Change a document's metadata, and leave the rest."""
    collection = await catalog_of(request).get(name)
    return await patch_metadata(collection.writer, collection.store, id, body.metadata, collection.config)


@router.delete("/documents/{id:text}")
async def delete_document(request: Request, name: Name, id: Id) -> DeleteResult:
    if not await delete((await catalog_of(request).get(name)).writer, [id], Index.stored_rows):
        raise no_document(id)
    return DeleteResult(1)


@router.post("/fetch")
async def fetch_documents(request: Request, name: Name, body: FetchRequest) -> FetchResult:
    return await reading.fetch(await catalog_of(request).get(name), body.ids)


@router.post("/delete")
async def delete_documents(request: Request, name: Name, body: DeleteRequest) -> DeleteResult:
    """Delete by ids, or all that pass a filter. An empty filter is refused."""
    return DeleteResult(await delete_matching(await catalog_of(request).get(name), body))
