"""The route that adds documents, from one JSON body or a stream of lines."""

import asyncio
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import ValidationError

from nearbit.api.bodies import JSON, NDJSON, media_type, parsed, read_json, read_lines, too_large
from nearbit.api.routing import Name, catalog_of, new_router, reply
from nearbit.config import Config
from nearbit.engine.duplicates.skipping import SkipRule
from nearbit.engine.ingest import Ingest
from nearbit.errors import BodyTooLarge, InvalidRequest, LimitExceeded, NearbitError
from nearbit.requests.base import describe_errors
from nearbit.requests.documents import NewDocument, NewDocuments
from nearbit.requests.duplicates import AddOptions
from nearbit.results import AddResult

router = new_router("documents", "/collections/{name}")

_DOCUMENTS_PER_TURN = 100  # of the event loop
_EXAMPLE = {
    "id": "t-1",
    "title": "Paper jam",
    "text": "The printer jams on every job",
    "metadata": {"team": "hardware", "year": 2026},
}
_DOCUMENT = NewDocument.model_json_schema()
_CONTENT: dict[str, Any] = {
    JSON: {
        "schema": NewDocuments.model_json_schema()
        | {"properties": {"documents": {"type": "array", "items": _DOCUMENT}}},
        "example": {"documents": [_EXAMPLE]},
    },
    NDJSON: {"schema": _DOCUMENT, "example": _EXAMPLE},
}


@router.post(
    "/documents", response_model=AddResult, openapi_extra={"requestBody": {"required": True, "content": _CONTENT}}
)
async def add_documents(request: Request, name: Name, options: Annotated[AddOptions, Query()]) -> Response:
    """Add documents, or replace those with the same ids. They are searchable when this returns.

    The first write creates the collection. A bad document fails alone; if all fail, the status is 422.
    With `skip_duplicates`, a new document that copies another is left out and listed in `duplicates`.
    """
    catalog = catalog_of(request)
    rule = SkipRule(options.skip_duplicates, options.duplicate_scope) if options.skip_duplicates else None
    ingest = Ingest(catalog, name, rule)
    try:
        await (_take_lines if media_type(request) == NDJSON else _take_list)(request, ingest, catalog.config)
    finally:
        await ingest.settle()
    result = await ingest.finish()
    return reply(result, 422 if result.error else 200)


async def _take_list(request: Request, ingest: Ingest, config: Config) -> None:
    sent = parsed(await read_json(request, config) or b"{}", config)
    if not isinstance(sent, dict):
        raise InvalidRequest('The body is an object: {"documents": [{"text": "..."}]}.')
    try:
        documents = NewDocuments.model_validate(sent).documents
    except ValidationError as error:
        raise InvalidRequest(describe_errors(error)) from None
    config.require("max_batch", len(documents), "The number of documents")
    for count, document in enumerate(documents, 1):
        if ingest.is_full:
            await ingest.flush()
        ingest.take(document)
        if not count % _DOCUMENTS_PER_TURN:
            await asyncio.sleep(0)


async def _take_lines(request: Request, ingest: Ingest, config: Config) -> None:
    number = 0
    async for lines in read_lines(request, config):
        for line in lines:
            number += 1
            if line is not None and (not line or line.isspace()):
                continue
            if ingest.is_full:
                await ingest.flush()
            if ingest.count == config.max_stream_documents:
                await ingest.finish()
                raise BodyTooLarge(
                    f"A stream holds at most {config.describe('max_stream_documents')} documents. "
                    f"Those before line {number} were taken; send the rest in another request."
                )
            if ingest.failures == config.max_batch:  # each is kept for the answer, which must not outgrow the stream
                first = (await ingest.finish()).errors[0]
                raise LimitExceeded(
                    f"A stream stops after {config.describe('max_batch')} failed documents. "
                    f"The good ones before line {number} were taken. The first failure was: {first.message}"
                )
            try:
                if line is None:
                    raise too_large("The line", config)
                ingest.take(parsed(line, config), number)
            except NearbitError as error:
                ingest.refuse(error, number)
            if not number % _DOCUMENTS_PER_TURN:
                await asyncio.sleep(0)
