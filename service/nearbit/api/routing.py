"""How a handler is called. FastAPI documents it from its signature, and a shorter path than FastAPI's own runs it.

A handler may take `request`, its path parameters, a `body` model and an `options` model of the query string. It returns
a dataclass of `nearbit.results`, or a `reply` with one if the status is not the route's usual one.
"""

import inspect
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Annotated, Any, get_type_hints

from fastapi import APIRouter, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.convertors import PathConvertor, register_url_convertor

from nearbit.api.bodies import JSON, read_json, validated
from nearbit.engine.catalog import NAME_PATTERN, Catalog
from nearbit.errors import InvalidRequest
from nearbit.requests.base import Request as NoOptions
from nearbit.requests.base import explained
from nearbit.results import ErrorResult

Name = Annotated[str, Path(description="The collection's name.", pattern=f"^{NAME_PATTERN}$", examples=["tickets"])]


class _AnyText(PathConvertor):
    # Starlette's `path` stops at a line break, and would take the id "a\n" for "a".
    regex = r"[\s\S]+"


register_url_convertor("text", _AnyText())


def catalog_of(request: Request) -> Catalog:
    catalog: Catalog = request.app.state.catalog
    return catalog


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def reply(result: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    kind: type = type(result)
    return Response(_adapter(kind).dump_json(result, exclude_defaults=True), status, headers, JSON)


class LeanRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint, hints = self.endpoint, get_type_hints(self.endpoint)
        body_model, options_model = hints.get("body"), hints.get("options")
        status = self.status_code or 200
        assert inspect.iscoroutinefunction(endpoint)

        async def handle(request: Request) -> Response:
            arguments = dict(request.path_params)
            if options_model:
                arguments["options"] = _options(request, options_model)
            elif request.scope["query_string"]:
                _options(request, NoOptions)
            if body_model:
                config = catalog_of(request).config
                arguments["body"] = validated(await read_json(request, config), body_model, config)
            result = await endpoint(request, **arguments)
            return result if isinstance(result, Response) else reply(result, status)

        return handle


def _options(request: Request, model: type[NoOptions]) -> NoOptions:
    try:
        return model.model_validate(dict(request.query_params), strict=False)
    except ValidationError as error:
        raise InvalidRequest(f"In the query string, {explained(error)}") from None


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
