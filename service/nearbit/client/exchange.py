"""One request and its reply: retries and errors."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import lru_cache
from random import uniform
from typing import Any, NamedTuple

import httpx
import msgspec

from nearbit import errors
from nearbit.client.encoding import encode_request
from nearbit.client.steps import Pause, Steps
from nearbit.errors import BodyTooLarge, FitFailed, NearbitError, NotReady, Overloaded, UnreadableCollection
from nearbit.results import ErrorResult

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 30
_PASSING_STATUSES = {408, 429, 502, 503, 504}
_NEVER_SENT = httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout
_ERRORS = {
    kind.code: kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, NearbitError)
}


class ConnectionFailed(NearbitError):
    """No reply came."""

    code, status = "connection_failed", 503


class UnexpectedReply(NearbitError):
    """Something other than nearbit answered, such as a proxy."""

    code, status = "unexpected_reply", 502


class Reply(NamedTuple):
    """`repeated` says that an earlier attempt may have taken effect too."""

    response: httpx.Response
    repeated: bool


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


class Connection:
    def __init__(self, http: httpx.Client | httpx.AsyncClient, retries: int) -> None:
        self._http, self._retries = http, retries
        self.url = str(http.base_url.copy_with(userinfo=b"")).rstrip("/")
        # Given a path, httpx parses a URL twice for each request.
        base = http.base_url
        self._url_of = lru_cache(lambda path: base.copy_with(raw_path=base.raw_path.rstrip(b"/") + path.encode()))

    def call[Result](
        self, kind: type[Result], method: str, path: str, body: Mapping[str, Any] | None = None, **options: Any
    ) -> Steps[Result]:
        """Fields of `body` that are None are left to the service's defaults."""
        reply = yield from self.send(method, path, None if body is None else encode_request(_given(body)), **options)
        return self.decoded(reply.response, kind)

    def send(
        self,
        method: str,
        path: str,
        content: bytes | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        repeatable: bool = True,
        patient: bool = False,
    ) -> Steps[Reply]:
        """A request that is not `repeatable` is sent again only if it certainly had no effect."""
        request = self._http.build_request(
            method,
            self._url_of(path),
            content=content,
            params=query and _given(query),
            headers={"Content-Type": "application/json"} if content else {},
            timeout=httpx.Timeout(**self._http.timeout.as_dict() | {"read": None}) if patient else self._http.timeout,
        )
        attempt, repeated = 0, False
        while True:
            outcome = yield request
            if isinstance(outcome, httpx.Response):
                if outcome.status_code not in _PASSING_STATUSES:
                    return Reply(outcome, repeated)
                error, asked = self.error_in(outcome), _retry_after(outcome)
                had_no_effect = isinstance(error, Overloaded | NotReady) or outcome.status_code == 429
            else:
                error, asked = self._failure(outcome), 0.0
                had_no_effect = isinstance(outcome, _NEVER_SENT)
            if not (repeatable or had_no_effect):
                error.add_note("The request may have taken effect, so it was not sent again.")
                raise error
            lasting = isinstance(error, FitFailed | UnreadableCollection) or asked > _LONGEST_PAUSE_SECONDS
            if lasting or attempt >= self._retries:
                raise error
            # Spread out, or clients that were refused together would come back together.
            yield Pause(asked + uniform(0.5, 1) * min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS))
            attempt, repeated = attempt + 1, repeated or not had_no_effect

    def decoded[Result](self, response: httpx.Response, kind: type[Result]) -> Result:
        if response.is_success:
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(response.content, type=kind)
        raise self.error_in(response)

    def error_in(self, response: httpx.Response) -> NearbitError:
        with suppress(msgspec.DecodeError):
            problem = msgspec.json.decode(response.content, type=ErrorResult).error
            kind = _ERRORS.get(problem.code)
            return kind(problem.message) if kind else NearbitError(f"{problem.code}: {problem.message}")
        if response.status_code == 413:
            return BodyTooLarge("A proxy before the service refused the body as too large.")
        return UnexpectedReply(f"{self.url} answered with status {response.status_code}, and not as nearbit does.")

    def _failure(self, cause: httpx.RequestError) -> NearbitError:
        advice = " Is `nearbit serve` running there?" if isinstance(cause, httpx.ConnectError) else ""
        error = ConnectionFailed(f"No reply from {self.url}: {str(cause).rstrip('.') or type(cause).__name__}.{advice}")
        error.__cause__ = cause
        return error


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date."""
    value = response.headers.get("Retry-After", "")
    try:
        return float(value) if value.isdecimal() else max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return 0
