"""What every request passes through: an id, the access policy, the capacity, a count and perhaps a line in the log.

It is one plain ASGI layer, since each layer costs every query a few microseconds.
"""

import logging
import re
from asyncio import CancelledError
from itertools import count
from secrets import token_hex
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearbit.api.access import is_public, policy_for
from nearbit.api.capacity import Capacity, Claim
from nearbit.api.failures import error_reply
from nearbit.api.tally import Tally
from nearbit.config import Config
from nearbit.errors import NearbitError, NotReady, Overloaded
from nearbit.logs import request_id

logger = logging.getLogger("nearbit.requests")

_REQUEST_ID = re.compile(rb"[\w.:/+=-]{1,128}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_LONGEST_NAME = 128
_ID_PREFIX, _serial = token_hex(6).encode(), count(1)


class Guard:
    def __init__(self, app: ASGIApp, config: Config, capacity: Capacity, tally: Tally) -> None:
        self._app, self._config, self._capacity, self._tally = app, config, capacity, tally
        self._policy = policy_for(config)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, claim = perf_counter(), 0, None
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        scope["named_headers"] = headers  # for reading the body, since Starlette's own look-up is slow
        identifier = headers.get(b"x-request-id")
        if not (identifier and _REQUEST_ID.fullmatch(identifier)):
            identifier = b"%s-%x" % (_ID_PREFIX, next(_serial))
        request_id.set(identifier.decode())

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", identifier)]
            await send(message)

        try:
            if not is_public(method, path):
                self._policy.check(method, path, headers)
                if path != "/metrics":  # most wanted when the service is overloaded
                    claim = scope["claim"] = Claim(self._capacity)
            await self._app(scope, receive, send_with_id)
        except (Exception, CancelledError) as error:
            scope["failure"] = _explained(error)
            if not status:
                await error_reply(scope["failure"])(scope, receive, send_with_id)
        finally:
            if claim:
                claim.release()
            self._record(scope, status, perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route = getattr(scope.get("route"), "path_format", "none")
        self._tally.add(method, route, status, seconds)
        is_slow = seconds >= self._config.slow_request_seconds
        if status < 400 and not is_slow and not self._config.access_log:
            return
        failure = scope.get("failure")
        if isinstance(failure, Overloaded) and not self._config.access_log:
            return  # a line for each would add to the overload
        # The route's template stands for the path, and a 4xx's code for its message: either may hold what a user sent.
        fields = {
            "method": method,
            "route": route,
            "collection": scope.get("path_params", {}).get("name", "")[:_LONGEST_NAME] or None,
            "status": status,
            "code": failure and failure.code,
            "reason": str(failure) if failure and status > 500 else None,
            "ms": round(seconds * 1000, 2),
            "client": scope["client"][0] if scope.get("client") else None,
        }
        level = logging.WARNING if is_slow or status >= 500 else logging.INFO
        logger.log(level, "Slow request" if is_slow else "Request", extra={"fields": fields})


def _explained(error: BaseException) -> NearbitError:
    if isinstance(error, NearbitError):
        return error
    if isinstance(error, CancelledError):
        return NotReady("The service stopped before this request was done. Send it again.")
    logger.error("A request failed unexpectedly.", exc_info=error)
    return NearbitError(f"This is a fault in nearbit. The server's log has the details, under {request_id.get()}.")
