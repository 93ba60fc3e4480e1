"""How a handler is called. FastAPI documents it from its signature, and a shorter path than FastAPI's own runs it.

A handler takes `request`, and may take its path parameters, a `body` model and an `options` model of the query string.
Anything else, such as a dependency, is refused when the route is defined. A handler returns a dataclass of
`nearbit.results`, or a `reply` with one if the status is not the route's usual one.
"""

import inspect
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Annotated, Any, get_type_hints

from fastapi import APIRouter, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Receive, Scope, Send

from nearbit.api.access import is_read
from nearbit.api.answers import check_size
from nearbit.api.bodies import JSON, read_json, validated
from nearbit.api.capacity import SMALL_BYTES
from nearbit.api.signatures import check_route
from nearbit.engine.catalog import NAME_PATTERN, Catalog
from nearbit.errors import InvalidRequest
from nearbit.requests.base import Request as NoOptions
from nearbit.requests.base import describe_errors
from nearbit.results import ErrorResult

Name = Annotated[str, Path(description="The collection's name.", pattern=f"^{NAME_PATTERN}$", examples=["tickets"])]


class _AnyText(PathConvertor):
    # Starlette's `path` stops at a line break, and would take the id "a\n" for "a".
    regex = r"[\s\S]+"


register_url_convertor("text", _AnyText())


def catalog_of(request: Request) -> Catalog:
    catalog: Catalog = request.scope["state"]["catalog"]
    return catalog


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def reply(result: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    kind: type = type(result)
    return Response(_adapter(kind).dump_json(result, exclude_defaults=True), status, headers, JSON)


class LeanRoute(APIRoute):
    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        assert inspect.iscoroutinefunction(endpoint)
        super().__init__(path, endpoint, **options)
        check_route(self)
        hints = get_type_hints(endpoint)
        self._body_model, self._options_model = hints.get("body"), hints.get("options")
        self._default_options = self._options_model and self._options_model()

    async def answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope, receive, send))
        if len(response.body) > SMALL_BYTES and "claim" in scope:
            await _send_large(response, scope, send)
        else:
            await response(scope, receive, send)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """For HEAD, which comes through FastAPI."""
        return self._respond

    async def _respond(self, request: Request) -> Response:
        arguments, config = dict(request.path_params), request.scope["state"]["config"]
        options = _options(request, self._options_model or NoOptions) if request.scope["query_string"] else None
        if self._options_model:
            arguments["options"] = options or self._default_options
        if self._body_model:
            arguments["body"] = validated(await read_json(request, config), self._body_model, config)
        result = await self.endpoint(request, **arguments)
        if isinstance(result, Response):
            return result
        check_size(result, config)
        return reply(result, self.status_code or 200)


async def _send_large(response: Response, scope: Scope, send: Send) -> None:
    """The request keeps its claim until the client has read the answer, or slow readers could fill the memory."""
    if is_read(scope["method"], scope["path"]):  # a write has been done, and must be acknowledged
        scope["claim"].hold(len(response.body))
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    await send({"type": "http.response.body"})  # waits for the socket's buffer to drain


def _options(request: Request, model: type[NoOptions]) -> NoOptions:
    try:
        return model.model_validate(dict(request.query_params), strict=False)
    except ValidationError as error:
        raise InvalidRequest(f"In the query string, {describe_errors(error)}") from None


def new_router(tag: str, prefix: str = "") -> APIRouter:
    errors: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": ErrorResult, "description": "The request is at fault."},
        "5XX": {"model": ErrorResult, "description": "The service cannot answer now."},
    }
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=LeanRoute,
        responses=errors,
        generate_unique_id_function=lambda route: route.name,
    )
