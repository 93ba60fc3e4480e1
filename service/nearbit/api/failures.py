"""Give every error, the framework's own included, the one documented shape."""

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.routing import Route

from nearbit.api.compression import UnsupportedEncoding
from nearbit.api.routing import reply
from nearbit.errors import MethodNotAllowed, NearbitError, RouteNotFound
from nearbit.results import ErrorResult, Problem

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def error_reply(error: NearbitError, headers: dict[str, str] | None = None) -> Response:
    message = str(error).encode(errors="replace").decode()
    headers = _HEADERS.get(error.status, {}) | (headers or {})
    if isinstance(error, UnsupportedEncoding):
        headers["Accept-Encoding"] = "gzip"
    return reply(ErrorResult(Problem(error.code, message)), error.status, headers)


def handle_framework_errors(app: FastAPI) -> None:
    """nearbit's own errors, and unexpected ones, rise as far as the `Guard`."""
    app.add_exception_handler(HTTPException, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    failure: NearbitError
    headers = {}
    match error:
        case HTTPException(status_code=405):
            failure = MethodNotAllowed(f"This path does not take {request.method}. /docs lists the routes.")
            headers = {"Allow": ", ".join(_find_allowed_methods(request))}
        case _:
            failure = RouteNotFound("There is no such path. /docs lists the routes.")
    request.scope["failure"] = failure
    return error_reply(failure, headers)


def _find_allowed_methods(request: Request) -> list[str]:
    """Starlette names only those of the first route with this path, and each method has a route of its own."""
    path = request.scope["path"]
    routes = [route for route in request.app.routes if isinstance(route, Route) and route.path_regex.match(path)]
    methods = {method for route in routes for method in route.methods or ()} or {"GET"}  # static files have no route
    return sorted(methods | {"HEAD"} if "GET" in methods else methods)
