"""Give every error, the framework's own included, the one documented shape."""

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from nearbit.api.routing import reply
from nearbit.errors import InvalidRequest, MethodNotAllowed, NearbitError, RouteNotFound
from nearbit.results import ErrorResult, Problem


def error_reply(error: NearbitError, headers: dict[str, str] | None = None) -> Response:
    retry = {"Retry-After": "1"} if error.status == 503 else {}
    message = str(error).encode(errors="replace").decode()
    return reply(ErrorResult(Problem(error.code, message)), error.status, retry | (headers or {}))


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case NearbitError():
            return error_reply(error)
        case HTTPException(status_code=405):
            refusal = MethodNotAllowed(f"This path does not take {request.method}. /docs lists the routes.")
            return error_reply(refusal, dict(error.headers or {}))
        case HTTPException():
            return error_reply(RouteNotFound("There is no such path. /docs lists the routes."))
        case ClientDisconnect():
            return error_reply(InvalidRequest("The connection closed before the body ended."))
    return error_reply(NearbitError("This is a fault in nearbit. The server's log has the details."))


def handle_errors(app: FastAPI) -> None:
    for kind in (NearbitError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)
