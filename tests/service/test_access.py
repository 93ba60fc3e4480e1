"""Keys, and what keeps web pages out when there are none."""

import json
import re

import httpx
import pytest

from nearbit.api.access import READS, is_public, is_read, policy_for
from nearbit.api.app import routed_app
from nearbit.config import Config
from nearbit.errors import Forbidden
from tests.support import texts
from tests.support.family import descendants
from tests.support.servers import RedisServer, Service, failure, wait_until
from tests.support.sockets import Caller

ADMIN, READER, PASSWORD = "admin-3f9a1c", "reader-77b2e0", "redis-5d41ab"
APP = "https://app.example"
SPECIFICATION = routed_app().openapi()
OPERATIONS = [f"{method.upper()} {path}" for path, methods in SPECIFICATION["paths"].items() for method in methods]
PUBLIC = ["GET /healthz", "GET /readyz"]
WRITES = [
    "PUT /collections/{name}",
    "DELETE /collections/{name}",
    "POST /collections/{name}/fit",
    "POST /collections/{name}/documents",
    "POST /collections/{name}/delete",
    "PATCH /collections/{name}/documents/{id}",
    "DELETE /collections/{name}/documents/{id}",
]


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def call(service, operation, headers=None):
    method, path = operation.format(name="absent", id="x/search", code="0" * 32).split()
    return service.http.request(method, path, headers=headers)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("keyed")
    settings = {"api_key": ADMIN, "read_key": READER, "cors_origins": APP}
    settings |= {"log_format": "json", "log_level": "debug", "access_log": True}
    with RedisServer(directory) as redis:
        redis.client.config_set("requirepass", PASSWORD)
        with Service(directory, redis.url.replace("://", f"://:{PASSWORD}@"), **settings) as service:
            yield service


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    directory = tmp_path_factory.mktemp("keyless")
    with Service(directory, directory / "data", allowed_hosts="nearbit, Search.Internal") as service:
        yield service


def test_every_route_is_public_or_a_read_or_a_write():
    assert sorted(OPERATIONS) == sorted([*PUBLIC, *READS, *WRITES])


@pytest.mark.parametrize(
    "operation",
    ["POST /collections/c/new", "GET /collections/c/new", "POST /healthz", "POST /collections/c/documents/x/search"],
)
def test_what_nobody_classified_needs_the_admin_key(operation):
    assert not is_public(*operation.split())
    assert not is_read(*operation.split())


def test_no_key_or_a_wrong_one_is_401_everywhere(keyed):
    wrong = [None, bearer(ADMIN[:-1]), bearer(ADMIN + "0"), {"Authorization": "Bearer"}, {"Authorization": ADMIN}]
    for operation in [*READS, *WRITES, "GET /no/such/path"]:
        for headers in [*wrong, {b"Authorization": b"Bearer \xff"}]:
            response = call(keyed, operation, headers)
            assert failure(response)[:2] == (401, "unauthorized"), operation
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_the_read_key_reads_and_only_the_admin_key_writes(keyed):
    for operation in READS:
        assert call(keyed, operation, bearer(READER)).status_code not in (401, 403), operation
    for operation in WRITES:
        assert failure(call(keyed, operation, bearer(READER)))[:2] == (403, "forbidden"), operation
        assert call(keyed, operation, {"Authorization": f"bearer {ADMIN}"}).status_code not in (401, 403), operation


def test_health_docs_and_console_need_no_key(keyed):
    for path in ("/healthz", "/readyz", "/openapi.json", "/docs", "/"):
        assert keyed.http.get(path).is_success, path
    for page in ("/docs", "/"):
        links = re.findall(r'(?:src|href)="([^"#:]+)"', keyed.http.get(page).text)
        assert links
        assert all(keyed.http.get(link).is_success for link in links)


def test_a_public_folder_leads_nowhere_else(keyed):
    with Caller(keyed) as caller:
        assert (
            caller.send(b"GET /console/../collections HTTP/1.1\r\nHost: localhost\r\n\r\n").response().status_code
            == 404
        )


def test_the_specification_declares_the_key_where_it_is_needed():
    assert SPECIFICATION["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    for operation in OPERATIONS:
        method, path = operation.split()
        security = SPECIFICATION["paths"][path][method.lower()].get("security", [])
        assert ({"key": []} in security) == (operation not in PUBLIC)


def test_with_a_key_any_host_will_do(keyed):
    assert keyed.http.get("/collections", headers=bearer(READER) | {"Host": "search.example"}).is_success


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST:80", "a.localhost:1", "[::1]:7128", "10.0.0.7", "nearbit:7128", "search.internal"]
)
def test_without_a_key_our_own_names_are_served(keyless, host):
    assert keyless.http.get("/collections", headers={"Host": host, "Origin": f"https://{host}"}).is_success


@pytest.mark.parametrize(
    ("headers", "remedy"),
    [
        ({"Host": "rebound.example"}, "NEARBIT_ALLOWED_HOSTS"),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, "NEARBIT_ALLOWED_HOSTS"),
        ({"Host": "localhost.example"}, "NEARBIT_ALLOWED_HOSTS"),
        ({"Host": "127.0.0.1.example"}, "NEARBIT_ALLOWED_HOSTS"),
        ({"Origin": APP}, "NEARBIT_CORS_ORIGINS"),
        ({"Origin": "null"}, "NEARBIT_CORS_ORIGINS"),
        ({"Origin": "http://127.0.0.1:1"}, "NEARBIT_CORS_ORIGINS"),
        ({"Sec-Fetch-Site": "cross-site"}, "NEARBIT_CORS_ORIGINS"),
    ],
)
def test_without_a_key_a_foreign_page_can_neither_read_nor_write(keyless, headers, remedy):
    for operation in [*READS, *WRITES]:
        status, code, message = failure(call(keyless, operation, headers))
        assert (status, code, remedy in message) == (403, "forbidden", True)
    assert keyless.http.get("/collections").json() == {"collections": []}
    assert keyless.http.get("/healthz", headers=headers).is_success


def test_without_a_key_a_named_origin_is_let_in():
    policy = policy_for(Config(cors_origins=APP))
    policy.check("GET", "/collections", {b"origin": APP.encode()})
    with pytest.raises(Forbidden):
        policy.check("GET", "/collections", {b"origin": APP.encode() + b".evil"})


def test_cors_is_off_unless_configured(keyed, keyless):
    def allowed(service, origin):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        response = service.http.options("/collections/c/search", headers=asked | {"Origin": origin})
        return response.is_success and response.headers["Access-Control-Allow-Origin"] == origin

    assert allowed(keyed, APP)
    assert not allowed(keyed, "https://other.example")
    assert not allowed(keyless, APP)
    refusal = keyed.http.get("/collections", headers={"Origin": APP})
    assert (refusal.status_code, refusal.headers["Access-Control-Allow-Origin"]) == (401, APP)


def test_no_secret_or_text_reaches_the_log_an_error_or_a_child(keyed):
    private = "confidential"
    with httpx.Client(base_url=keyed.url, headers=bearer(ADMIN), trust_env=False) as http:
        documents = [*texts.documents(300), {"id": private, "text": private, "metadata": {"note": private}}]
        assert http.post("/collections/c/documents", json={"documents": documents}).is_success
        assert http.post("/collections/c/fit?wait=true").is_success
        assert http.get(f"/collections/c/documents/{private}").is_success
        commands = "".join(descendants(keyed.process.pid).values())
        refusals = [
            http.post("/collections/c/search", json={"text": [private]}),
            http.post(
                "/collections/c/search", content=f'{{"text": "{private}', headers={"Content-Type": "application/json"}
            ),
            http.post("/collections/c/documents", json={"documents": [private]}),
            http.get(f"/{private}?key={ADMIN}"),
            http.get("/collections", headers=bearer(READER + "x") | {"X-Request-Id": "last"}),
        ]
    assert "nearbit.engine.fitter" in commands
    assert all(response.is_error for response in refusals)
    wait_until(lambda: '"last"' in keyed.log.read_text())
    seen = keyed.log.read_text() + commands + "".join(response.text for response in refusals)
    assert not [secret for secret in (private, ADMIN, READER, PASSWORD) if secret in seen]


def test_a_request_id_goes_in_and_out_and_into_the_log(keyed):
    response = keyed.http.get("/collections/a%0Ab", headers=bearer(READER) | {"X-Request-Id": "trace-42"})
    assert response.headers["X-Request-Id"] == "trace-42"
    wait_until(lambda: "trace-42" in keyed.log.read_text())
    [line] = [line for line in map(json.loads, keyed.log.read_text().splitlines()) if "trace-42" in line.values()]
    expected = {"route": "/collections/{name}", "collection": "a\nb", "status": 422, "code": "invalid_request"}
    assert expected.items() <= line.items()


def test_a_missing_or_unruly_request_id_is_replaced(keyed):
    sent = [{}, {}, {"X-Request-Id": 'a" level="error'}, {"X-Request-Id": "x" * 129}]
    given = {keyed.http.get("/collections", headers=headers).headers["X-Request-Id"] for headers in sent}
    assert len(given) == len(sent)
    assert all(re.fullmatch("[0-9a-f-]+", id) for id in given)
