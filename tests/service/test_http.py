"""What HTTP's own specifications let a client expect."""

import gzip
import json
from typing import Annotated

import pytest
from fastapi import BackgroundTasks, Body, Cookie, Depends, FastAPI, Header, Request, Response

from nearbit.api.routing import new_router
from nearbit.api.shortcut import Shortcut
from nearbit.requests.documents import FetchRequest
from tests.support import texts
from tests.support.servers import failure
from tests.support.sockets import Caller

JSON, NDJSON = "application/json", "application/x-ndjson"
DOCUMENTS = texts.documents(900)
BODIES = {
    JSON: json.dumps({"documents": DOCUMENTS}).encode(),
    NDJSON: "\n".join(map(json.dumps, DOCUMENTS)).encode(),
}


def upload(collection, content, kind, encoding="gzip"):
    headers = {"Content-Type": kind, "Content-Encoding": encoding}
    return collection.request("POST", "/documents", content=content, headers=headers)


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/collections/c", "DELETE, GET, HEAD, PUT"),
        ("/collections/c/documents", "GET, HEAD, POST"),
        ("/collections/c/documents/a/b", "DELETE, GET, HEAD, PATCH"),
        ("/collections/c/search", "POST"),
        ("/docs", "GET, HEAD"),
        ("/static-offline-docs/swagger-ui.css", "GET, HEAD"),
    ],
)
def test_a_405_names_every_method_of_its_path(service, path, allowed):
    response = service.http.options(path)
    assert (response.status_code, response.headers["Allow"]) == (405, allowed)


def test_a_merge_patch_is_taken_under_its_own_media_type(collection):
    collection.add([{"id": "a", "text": "a", "metadata": {"x": 1}}])
    patch = {
        "content": '{"metadata": {"x": null, "y": 2}}',
        "headers": {"Content-Type": "application/merge-patch+json; charset=utf-8"},
    }
    assert collection.call("PATCH", "/documents/a", **patch)["metadata"] == {"y": 2}
    assert collection.request("POST", "/search", **patch).status_code == 415


@pytest.mark.parametrize("kind", BODIES)
def test_gzip_is_unpacked_however_it_is_cut_or_joined(collection, kind):
    collection.create(auto_fit=False)
    joined = gzip.compress(BODIES[kind][:1001]) + gzip.compress(b"") + gzip.compress(BODIES[kind][1001:])
    pieces = (joined[at : at + 997] for at in range(0, len(joined), 997))
    assert upload(collection, pieces, kind, "GZip").json()["added"] == len(DOCUMENTS)
    assert [each["text"] for each in collection.documents()] == [each["text"] for each in DOCUMENTS]
    assert upload(collection, gzip.compress(BODIES[kind]), kind).json()["updated"] == len(DOCUMENTS)


@pytest.mark.parametrize("kind", BODIES)
def test_a_body_that_is_not_whole_gzip_is_an_error(collection, kind):
    plain = b'{"text": "a"}\n' if kind == NDJSON else b'{"documents": [{"text": "a"}]}'
    packed = gzip.compress(plain)
    for content, cause in [
        (packed[:-1], "cut short"),
        (packed[:15], "cut short"),
        (packed + packed[:5], "cut short"),
        (packed[:-8] + bytes(8), "damaged"),
        (packed + b"more", "damaged"),
        (plain, "not gzip"),
    ]:
        status, _, message = failure(upload(collection, content, kind))
        assert (status, cause in message) == (400, True)
    assert collection.request("GET").status_code == 404
    assert upload(collection, plain, kind, "identity").json()["added"] == 1


@pytest.mark.parametrize("kind", BODIES)
def test_another_encoding_is_refused_by_naming_gzip(collection, kind):
    for encoding in ("br", "deflate", "gzip, gzip"):
        response = upload(collection, b"{}", kind, encoding)
        assert failure(response)[:2] == (415, "unsupported_media_type")
        assert response.headers["Accept-Encoding"] == "gzip"


@pytest.mark.parametrize("hosts", [b"", b"Host: localhost\r\n" * 2])
def test_a_request_without_exactly_one_host_is_told_so(service, hosts):
    with Caller(service) as caller:
        status, _, message = failure(caller.send(b"GET /healthz HTTP/1.1\r\n%b\r\n" % hosts).response())
    assert (status, "exactly one Host header" in message) == (400, True)


CHECK = Depends(lambda: None)


async def plain(request: Request, id: str) -> None: ...
async def dependency(request: Request, id: str, user: Annotated[None, CHECK]) -> None: ...
async def header(request: Request, id: str, token: Annotated[str, Header()] = "") -> None: ...
async def cookie(request: Request, id: str, token: Annotated[str, Cookie()] = "") -> None: ...
async def query(request: Request, id: str, limit: int = 1) -> None: ...
async def number(request: Request, id: int) -> None: ...
async def embedded(request: Request, id: str, body: Annotated[FetchRequest, Body(embed=True)]) -> None: ...
async def second_body(request: Request, id: str, options: FetchRequest) -> None: ...
async def background(request: Request, id: str, tasks: BackgroundTasks) -> None: ...
async def response(request: Request, id: str, reply: Response) -> None: ...


@pytest.mark.parametrize(
    ("handler", "options"),
    [
        *((each, {}) for each in (dependency, header, cookie, query, number)),
        *((each, {}) for each in (embedded, second_body, background, response)),
        (plain, {"dependencies": [CHECK]}),
        (plain, {"max_body_size": 10}),
    ],
)
def test_a_route_cannot_declare_what_would_not_run(handler, options):
    with pytest.raises(TypeError, match="would ignore"):
        new_router("test").post("/{id}", **options)(handler)


def test_an_application_cannot_add_dependencies_that_would_not_run():
    router = new_router("test")
    router.post("/{id}")(plain)
    including = FastAPI()
    including.include_router(router, dependencies=[CHECK])
    for app in (including, FastAPI(dependencies=[CHECK])):
        with pytest.raises(TypeError, match="would ignore"):
            Shortcut(app, lambda inner: inner)
