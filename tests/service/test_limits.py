"""Limits at their defaults under a cap on memory, then overload, and clients that stall."""

import gzip
import json
import re
import resource
import time
from contextlib import ExitStack
from http.client import IncompleteRead
from pathlib import Path

import pytest

from nearbit.config import MIB, Config
from tests.support import texts
from tests.support.scraping import Scrape
from tests.support.servers import Service, failure, wait_until
from tests.support.sockets import PATIENCE_SECONDS, Caller

DEFAULTS = Config()
HEADROOM = 1024 * MIB
MAX_REQUESTS = 8
JSON, NDJSON = {"Content-Type": "application/json"}, {"Content-Type": "application/x-ndjson"}
MANY = DEFAULTS.max_json_values // 2 - 10


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Past the cap an allocation fails, which shows as a 500 and a traceback."""
    directory = tmp_path_factory.mktemp("capped")
    with Service(directory, directory / "data", max_requests=MAX_REQUESTS) as service:
        service.http.timeout = PATIENCE_SECONDS
        service.collection("c").create(auto_fit=False).add(texts.documents(DEFAULTS.max_k))
        pid = service.process.pid
        used = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10
        resource.prlimit(pid, resource.RLIMIT_DATA, (used + HEADROOM, used + HEADROOM))
        yield service
        assert service.collection("c").info()["documents"] == DEFAULTS.max_k
    assert "Traceback" not in service.log.read_text()


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tight")
    limits = {"client_timeout_seconds": 1, "max_stream_documents": 3, "max_json_values": 50}
    with Service(directory, directory / "data", **limits) as service:
        service.http.headers["Connection"] = "close"
        yield service
    assert "Traceback" not in service.log.read_text()


def listed(item, count):
    return "[" + ",".join([item] * count) + "]"


def nested(depth, opening='{"a":', closing="}"):
    return opening * depth + "1" + closing * depth


def keys(count):
    return ",".join(f'"k{number}":0' for number in range(count))


def one_document(fields):
    return f'{{"documents": [{{{fields}}}]}}'


def over(limit):
    return getattr(DEFAULTS, limit) + 1


PAST_A_LIMIT = [
    ("max_text_bytes", "documents", lambda n: one_document(f'"text": "{"a" * n}"')),
    ("max_text_bytes", "search", lambda n: f'{{"text": "{"é" * (n // 2 + 1)}"}}'),
    ("max_text_bytes", "hash", lambda n: f'{{"texts": ["{"a" * n}"]}}'),
    ("max_text_bytes", "duplicates", lambda n: f'{{"text": "{"a" * n}"}}'),
    ("max_text_bytes", "sketch", lambda n: f'{{"items": [{{"text": "{"a" * n}"}}]}}'),
    ("max_metadata_bytes", "documents", lambda n: one_document(f'"text": "", "metadata": {{"a": "{"a" * n}"}}')),
    ("max_depth", "documents", lambda n: one_document(f'"text": "", "metadata": {nested(n)}')),
    ("max_depth", "documents", lambda n: nested(100_000, "[", "]")),
    ("max_depth", "search", lambda n: '{"text": "a", "filter": ' + nested(n, '{"$not":') + "}"),
    ("max_depth", "search", lambda n: f'{{"text": "a", "filter": {nested(10_000)}}}'),
    ("max_batch", "documents", lambda n: f'{{"documents": {listed("{}", n)}}}'),
    ("max_batch", "hash", lambda n: json.dumps({"texts": ["a"] * n})),
    ("max_batch", "delete", lambda n: json.dumps({"ids": ["a"] * n})),
    ("max_k", "search", lambda n: json.dumps({"text": "a", "k": n})),
    ("max_k", "search", lambda n: json.dumps({"text": "a", "offset": 10**30})),
    ("max_k", "neighbors", lambda n: json.dumps({"text": "a", "k": n})),
    ("max_k", "fetch", lambda n: json.dumps({"ids": ["a"] * n})),
    ("max_queries", "search/batch", lambda n: json.dumps({"queries": [{"text": "a"}] * n})),
    ("max_queries", "search", lambda n: json.dumps({"like": [{"text": "a"}] * n})),
    ("max_filter_terms", "search", lambda n: json.dumps({"text": "a", "filter": {"n": {"$in": [*range(n)]}}})),
    ("max_filter_conditions", "search", lambda n: json.dumps({"id": "d1", "filter": {"$or": [{"n": {"$gt": 1}}] * n}})),
    (
        "max_sketch_work",
        "score",
        lambda n: json.dumps(
            {"query": {"id": "d1"}, "candidates": [{"id": "d2"}] * 10_000, "sketch": {"size": 65_536}}
        ),
    ),
    ("max_sketch_size", "sketch", lambda n: json.dumps({"items": [{"id": "d1"}], "sketch": {"size": n}})),
    ("max_vector_width", "sketch", lambda n: json.dumps({"items": [{"vector": [1] * n}]})),
    ("max_sketch_values", "sketch", lambda n: json.dumps({"items": [{"id": "d1"}] * 999, "sketch": {"size": 65_536}})),
    ("max_json_values", "documents", lambda n: f'{{"documents": {listed("{}", 20_000_000)}}}'),
    ("max_json_values", "search", lambda n: f'{{"like": {listed("[]", 20_000_000)}}}'),
    ("max_json_objects", "search/batch", lambda n: json.dumps({"queries": [{"id": 1}] * n})),
    ("max_json_keys", "search", lambda n: f"{{{keys(n)}}}"),
    ("max_json_keys", "documents", lambda n: one_document(keys(n))),
    (
        "max_answer_bytes",
        "neighbors/batch",
        lambda n: json.dumps({"queries": [{"id": "d1", "k": DEFAULTS.max_k}] * 1000}),
    ),
]


@pytest.mark.parametrize(("limit", "route", "body"), PAST_A_LIMIT)
def test_a_refusal_states_the_limit(capped, limit, route, body):
    status, _, message = failure(capped.http.post(f"/collections/c/{route}", content=body(over(limit)), headers=JSON))
    assert status in (413, 422)
    assert str(getattr(DEFAULTS, limit)) in message.replace(",", "")


@pytest.mark.parametrize(
    ("route", "field", "item"),
    [
        ("search", "like", "[]"),
        ("search/batch", "queries", "[]"),
        ("neighbors/batch", "queries", "0"),
        ("hash", "texts", "0"),
        ("fetch", "ids", "null"),
        ("delete", "ids", "null"),
        ("sketch", "items", "0"),
    ],
)
def test_a_million_invalid_items_get_one_short_refusal(capped, route, field, item):
    response = capped.http.post(f"/collections/c/{route}", content=f'{{"{field}": {listed(item, MANY)}}}', headers=JSON)
    assert failure(response)[0] == 422
    assert len(response.content) < 1000


def test_the_most_objects_that_are_parsed_fit_within_the_cap(capped):
    queries = [{"id": 1}] * (DEFAULTS.max_json_objects - 1)
    assert "NEARBIT_MAX_QUERIES" in capped.collection("c").refusal("search/batch", queries=queries)[2]


def test_what_users_really_bring_is_taken(capped):
    text = 'a, [b], {c}: \\"d" ' * (5 * MIB // 16)
    large = capped.collection("large").create(auto_fit=False)
    assert large.add({"book": text})["added"] == 1
    assert large.hit_ids(text=text) == ["book"]
    assert large.call("GET", "/documents/book")["text"] == text
    results = capped.collection("c").post("search/batch", queries=[{"id": "d1", "k": 100}] * 1000)["results"]
    assert [len(result["hits"]) for result in results] == [100] * 1000


def test_an_answer_is_weighed_with_its_metadata_and_texts(capped):
    heavy = capped.collection("heavy").create(auto_fit=False)
    heavy.add(
        [{"id": "a", "text": "apple", "metadata": {"m": "m" * 1_000_000}}, {"id": "b", "text": "pear" + " " * MIB}]
    )
    for query in ({"text": "apple", "k": 1}, {"text": "pear", "k": 1, "include_text": True}):
        assert "NEARBIT_MAX_ANSWER_BYTES" in heavy.refusal("search/batch", queries=[query] * 1000)[2]


def test_punctuation_in_strings_is_not_counted_as_values(tight):
    for text in (",[{" * 100, '"' + "," * 100, "\\" * 99, '\\",' * 100):
        assert tight.collection("c").add([{"text": text}, {"text": "," * 100}])["failed"] == 0
        assert tight.collection("c").refusal("hash", texts=[text] * 50)[0] == 413


def test_a_declared_length_is_refused_before_the_body(capped):
    with Caller(capped) as caller:
        response = caller.begin("/collections/c/search", over("max_body_bytes")).response()
    assert failure(response)[:2] == (413, "body_too_large")


def test_a_chunked_body_is_refused_before_its_end(capped):
    with Caller(capped) as caller:
        response = caller.begin("/collections/c/documents").chunk(b" " * over("max_body_bytes")).response()
    assert "NEARBIT_MAX_BODY_BYTES" in failure(response)[2]


def test_a_line_larger_than_the_cap_fails_alone(capped):
    pieces = [b'{"text": "a"}\n', *[b"x" * MIB] * (HEADROOM // MIB + 64), b'\n{"text": "b"}']
    result = capped.collection("lines").call("POST", "/documents", content=iter(pieces), headers=NDJSON)
    assert (result["added"], [error["code"] for error in result["errors"]]) == (2, ["body_too_large"])


def test_a_stream_stops_at_its_limit_and_keeps_what_came_before(tight):
    lines = "".join(f'{{"text": "{number}"}}\n' for number in range(5))
    response = tight.http.post("/collections/stream/documents", content=lines, headers=NDJSON)
    assert "NEARBIT_MAX_STREAM_DOCUMENTS" in failure(response)[2]
    assert tight.collection("stream").info()["documents"] == 3


def test_headers_without_end_are_refused(capped):
    with Caller(capped) as caller:
        caller.send(b"GET /healthz HTTP/1.1\r\nX-Long: ").send(b"a" * DEFAULTS.max_header_bytes)
        assert failure(caller.response())[:2] == (431, "headers_too_large")


def test_what_is_not_http_gets_the_documented_shape(capped):
    with Caller(capped) as caller:
        assert failure(caller.send(b"GET /a b c\r\n\r\n").response())[:2] == (400, "invalid_request")


def test_an_offer_to_upgrade_is_ignored_and_the_body_is_read(capped):
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
    with Caller(capped) as caller:
        for _ in range(2):
            response = caller.begin("/collections/c/search", 11, extra=offer).send(b'{"id":"d1"}').response()
            assert len(response.json()["hits"]) == 10


def assert_overloaded(response, limit):
    status, code, message = failure(response)
    assert (status, code, limit in message, response.headers["Retry-After"]) == (503, "overloaded", True, "1")


def wait_until_idle(service):
    wait_until(lambda: Scrape(service).total("nearbit_requests_in_flight") == 0)
    assert Scrape(service).total("nearbit_buffered_bytes") == 0


def test_overload_is_refused_while_health_routes_answer(capped):
    wait_until_idle(capped)
    with ExitStack() as callers:
        held = [callers.enter_context(Caller(capped)).hold("/collections/c/search", 11) for _ in range(MAX_REQUESTS)]
        assert_overloaded(capped.http.get("/collections"), "NEARBIT_MAX_REQUESTS")
        assert capped.http.get("/healthz").is_success
        assert capped.http.get("/readyz").is_success
        assert Scrape(capped).total("nearbit_requests_in_flight") == MAX_REQUESTS
        assert held[0].send(b'{"id":"d1"}').response().is_success
        assert capped.http.get("/collections").is_success
    wait_until_idle(capped)


def send_part(service, caller, size):
    """Return once the service holds `size` more bytes of the caller's body."""
    before = Scrape(service).total("nearbit_buffered_bytes")
    caller.send(b" " * size)
    wait_until(lambda: Scrape(service).total("nearbit_buffered_bytes") == before + size)


def test_a_declared_length_takes_none_of_the_budget(capped):
    with ExitStack() as callers:
        for _ in range(DEFAULTS.max_buffered_bytes // DEFAULTS.max_body_bytes):
            callers.enter_context(Caller(capped)).hold("/collections/c/documents", DEFAULTS.max_body_bytes)
        assert capped.http.post("/collections/c/search", content='{"id":"d1"}' + " " * MIB, headers=JSON).is_success
        assert capped.http.get("/collections/c/documents?limit=10000").is_success
        wait_until(lambda: Scrape(capped).total("nearbit_buffered_bytes") == 0)
    wait_until_idle(capped)


def test_large_bodies_share_a_budget_in_which_the_furthest_always_finishes(capped):
    query, length = b'{"id":"d1"}', DEFAULTS.max_body_bytes
    parts = [size * MIB for size in (52, 51, 51, 51, 51)]
    assert sum(parts) == DEFAULTS.max_buffered_bytes
    with ExitStack() as callers:
        uploads = [callers.enter_context(Caller(capped)).begin("/collections/c/search", length) for _ in parts]
        for upload, size in zip(uploads, parts, strict=True):
            send_part(capped, upload, size)
        late = capped.http.post("/collections/c/search", content=query + b" " * MIB, headers=JSON)
        assert_overloaded(late, "NEARBIT_MAX_BUFFERED_BYTES")
        assert_overloaded(capped.http.get("/collections/c/documents?limit=10000"), "NEARBIT_MAX_BUFFERED_BYTES")
        assert capped.collection("c").hit_ids(id="d1")
        assert uploads[0].send(query.rjust(length - parts[0])).response().is_success
    wait_until_idle(capped)


@pytest.mark.parametrize("kind", [JSON, NDJSON])
def test_gzip_that_unpacks_past_the_cap_is_refused(capped, kind):
    packed = gzip.compress(b"x" * MIB) * (2 * HEADROOM // MIB)
    response = capped.http.post("/collections/c/documents", content=packed, headers=kind | {"Content-Encoding": "gzip"})
    status, _, message = failure(response)
    assert (status, "NEARBIT_MAX_BODY_BYTES" in message) == (413, True)


def test_clients_that_stall_are_cut_off(tight):
    tight.collection("big").create(auto_fit=False).add({"a": " " * 15 * MIB})
    with ExitStack() as callers:
        silent, mid_header, mid_body, dripping, deaf = (callers.enter_context(Caller(tight)) for _ in range(5))
        mid_header.send(b"GET /healthz HTTP/1.1\r\nHost: loc")
        mid_body.begin("/collections/big/search", 100).send(b"{")
        deaf.send(b"GET /collections/big/documents/a HTTP/1.1\r\nHost: localhost\r\n\r\n")
        dripping.begin("/collections/big/search", 10**6)
        with pytest.raises(ConnectionError):
            wait_until(lambda: not dripping.send(b" "))
        assert silent.socket.recv(1) == b""
        assert failure(mid_header.response())[:2] == (408, "request_timeout")
        assert failure(mid_body.response())[:2] == (408, "request_timeout")
        wait_until_idle(tight)
        with pytest.raises((IncompleteRead, ConnectionError)):
            deaf.response()


def test_a_slow_but_steady_upload_is_not_cut_off(tight):
    def lines():
        for _ in range(15):
            time.sleep(0.1)
            yield b" " * 2048 + b"\n"
        yield b'{"text": "a"}'

    assert tight.collection("steady").call("POST", "/documents", content=lines(), headers=NDJSON)["added"] == 1
