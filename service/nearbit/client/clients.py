"""The classes that users hold. Their operations are written once, in `routes` and `queries`."""

import os
import ssl
from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

import httpx

from nearbit.client.arguments import in_path
from nearbit.client.exchange import Connection
from nearbit.client.queries import CollectionRoutes
from nearbit.client.routes import ServiceRoutes
from nearbit.client.steps import Awaiting, Blocking
from nearbit.errors import InvalidRequest
from nearbit.results import Document

DEFAULT_URL = "http://127.0.0.1:7128"
_CONNECT_SECONDS, _PAGE_DOCUMENTS = 5, 1000


class _Service(ServiceRoutes):
    _http_class: type[Any]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 5,
        **httpx_options: Any,
    ) -> None:
        """`url` and `api_key` default to NEARBIT_URL, and to NEARBIT_API_KEY or else NEARBIT_READ_KEY."""
        base_url = _checked_url(url or os.environ.get("NEARBIT_URL") or DEFAULT_URL)
        if api_key is None:
            api_key = os.environ.get("NEARBIT_API_KEY") or os.environ.get("NEARBIT_READ_KEY")
        if base_url.scheme == "http":
            # Loading certificates takes longer than a search. This context trusts nobody, and is never used.
            httpx_options.setdefault("verify", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        limit = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        self._http = self._http_class(base_url=base_url, timeout=limit, **httpx_options)
        if api_key:
            self._http.headers["Authorization"] = f"Bearer {_checked_key(api_key)}"
        self._connection = Connection(self._http, retries)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._connection.url!r})"


class _Named(CollectionRoutes):
    def __init__(self, service: _Service, name: str) -> None:
        self.name = name
        self._http, self._connection = service._http, service._connection
        self._path = "/collections/" + in_path(name, "A collection's name")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} at {self._connection.url}>"


class Collection(_Named, Blocking):
    def documents(self, *, page_size: int = _PAGE_DOCUMENTS) -> Iterator[Document]:
        """Every document, in the order of writing. One that is rewritten meanwhile may come twice."""
        page = self.page(limit=page_size)
        yield from page.documents
        while page.next_cursor:
            page = self.page(limit=page_size, cursor=page.next_cursor)
            yield from page.documents


class AsyncCollection(_Named, Awaiting):
    async def documents(self, *, page_size: int = _PAGE_DOCUMENTS) -> AsyncIterator[Document]:
        """Every document, in the order of writing. One that is rewritten meanwhile may come twice."""
        cursor = None
        while True:
            page = await self.page(limit=page_size, cursor=cursor)
            for document in page.documents:
                yield document
            if not (cursor := page.next_cursor):
                return


class Client(_Service, Blocking):
    """A connection pool to one service. Threads may share it."""

    _http_class = httpx.Client

    def collection(self, name: str) -> Collection:
        """This sends nothing. The first write creates the collection."""
        return Collection(self, name)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Service, Awaiting):
    """`Client` for asyncio: the same methods, awaited."""

    _http_class = httpx.AsyncClient

    def collection(self, name: str) -> AsyncCollection:
        """This sends nothing. The first write creates the collection."""
        return AsyncCollection(self, name)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _checked_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query:
        raise InvalidRequest(f"The service's URL must look like {DEFAULT_URL} or https://example.org/nearbit.")
    return parsed


def _checked_key(key: str) -> str:
    """httpx would refuse a bad header later, with the key in its message."""
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InvalidRequest("A key holds only printable ASCII characters.")
    return key
