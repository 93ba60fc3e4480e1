"""Take a request straight to its route. FastAPI's seven layers on the way there cost as much as a short query."""

from collections import defaultdict
from collections.abc import Callable

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from nearbit.api.routing import LeanRoute
from nearbit.api.signatures import check_application


class Shortcut:
    """What matches no `LeanRoute` is left to FastAPI: the docs, the console, HEAD, 404 and 405."""

    def __init__(self, app: FastAPI, guarded: Callable[[ASGIApp], ASGIApp]) -> None:
        check_application(app, LeanRoute)
        self._app, self._run_route = app, guarded(_run_route)
        self._routes: dict[str | None, list[LeanRoute]] = defaultdict(list)
        for route in app.routes:
            if isinstance(route, LeanRoute):
                for method in route.methods or ():
                    self._routes[method].append(route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes.get(scope.get("method"), ()):
            if match := route.path_regex.match(scope["path"]):
                scope["route"], scope["path_params"] = route, match.groupdict()
                return await self._run_route(scope, receive, send)
        return await self._app(scope, receive, send)


async def _run_route(scope: Scope, receive: Receive, send: Send) -> None:
    await scope["route"].answer(scope, receive, send)
