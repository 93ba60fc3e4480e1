import json
from urllib.parse import quote

import pytest

from tests.support import texts
from tests.support.servers import failure

JSON, NDJSON = {"content-type": "application/json"}, {"content-type": "application/x-ndjson"}


def url(document_id):
    return "/documents/" + quote(document_id, safe="")


def test_a_document_comes_back_as_it_was_sent(collection):
    metadata = {"big": 10**30, "real": 0.1, "none": None, "deep": {"list": [1, "2", {"3": False}]}, "": "\0"}
    sent = {"id": "a", "text": " Ünï\0\r\n票 😀 ", "metadata": metadata, "expires_at": "2999-01-01T00:00:00Z"}
    counts = {"added": 1, "updated": 0, "skipped": 0, "failed": 0}
    assert collection.add([sent]) == counts | {"ids": ["a"], "duplicates": [], "errors": []}
    [code] = collection.post("hash", texts=[sent["text"]])["codes"]
    assert collection.call("GET", "/documents/a") == sent | {"code": code, "model_version": 0}
    assert collection.call("GET", f"/buckets/{code}") == {"ids": ["a"], "model_version": 0}


def test_the_same_id_replaces_the_whole_document(collection):
    collection.add([{"id": 7, "text": "printer jams", "metadata": {"old": 1}}])
    [old] = collection.documents()
    result = collection.add(
        [{"id": "7", "text": "first"}, {"id": "8", "text": "x"}, {"id": "8", "text": "late invoice"}]
    )
    assert (result["added"], result["updated"], result["ids"]) == (1, 2, ["7", "8", "8"])
    kept = [(each["id"], each["text"], each["metadata"]) for each in collection.documents()]
    assert kept == [("7", "first", {}), ("8", "late invoice", {})]
    assert collection.hit_ids(text="printer x") == collection.call("GET", f"/buckets/{old['code']}")["ids"] == []


def test_a_missing_id_comes_from_text_and_metadata(collection):
    first = collection.add([{"text": "a", "metadata": {"x": 1, "y": 2}}, {"text": "a"}, {"text": "b"}])
    again = collection.add([{"text": "a", "metadata": {"y": 2, "x": 1}}, {"text": "a", "metadata": {}}, {"text": "b"}])
    assert (again["ids"], again["added"], collection.info()["documents"]) == (first["ids"], 0, 3)


def test_awkward_ids_are_fetched_and_deleted_by_url(collection):
    ids = ["a/b", "a%2Fb", "x#1", "票 7", "search", "a", "a\n", "/", "a?b", "...", "\0", "é" * 256]
    collection.add({id: f"text {number}" for number, id in enumerate(ids)})
    for number, id in reversed([*enumerate(ids)]):
        assert collection.call("GET", url(id))["text"] == f"text {number}"
        assert collection.call("DELETE", url(id)) == {"deleted": 1}
        assert collection.info()["documents"] == number
        for method in ("GET", "DELETE"):
            assert failure(collection.request(method, url(id)))[:2] == (404, "document_not_found")


BAD_DOCUMENTS = [
    *(({"id": id, "text": "x"}, "id") for id in ("", "..", "a/../b", "./a", "é" * 257, 1.5, True)),
    ({"id": "\ud800", "text": "x"}, "surrogate"),
    ({"text": "\ud800"}, "surrogate"),
    ({"id": "a", "text": "\ud800"}, "surrogate"),
    ({"text": "x", "metadata": {"\ud800": 1}}, "surrogate"),
    ({"text": "x", "\ud800": 1}, "surrogate"),
    ({"text": "x", "metadata": {"a": [float("nan")]}}, "NaN"),
    ({"text": "x", "metadata": json.loads('{"a":' * 40 + "1" + "}" * 40)}, "limit of 32"),
    ({"text": "x", "metadata": []}, "metadata"),
    ({"text": "x", "name": "y"}, "name: unknown field"),
    ({"text": "x", "title": 7}, "title"),
    ({"text": "x", "title": "y" * 2001}, "title: String should have at most 2000"),
    ({"text": "x", "title": "\ud800"}, "title: holds a lone surrogate"),
    ({"title": " "}, "text"),
    ({"text": "x", "ttl": 0}, "ttl"),
    ({"text": "x", "ttl": 1, "expires_at": "2999-01-01"}, "not both"),
    ({"text": "x", "expires_at": "soon"}, "expires_at"),
    ({"text": 7}, "text"),
    ({}, "text"),
    ("just text", "object"),
]


def test_head_is_answered_without_a_body(collection):
    collection.add({"a": "printer"})
    head, got = (collection.request(method, "/documents/a") for method in ("HEAD", "GET"))
    assert (head.status_code, head.content, head.headers["content-length"]) == (200, b"", str(len(got.content)))


def test_a_bad_document_fails_alone(collection):
    documents = [{"id": "first", "text": "x"}, *(bad for bad, _ in BAD_DOCUMENTS), {"id": "last", "text": "x"}]
    result = collection.call("POST", "/documents", content=json.dumps({"documents": documents}), headers=JSON)
    assert (result["added"], result["failed"]) == (2, len(BAD_DOCUMENTS))
    assert result["ids"] == ["first", *[None] * len(BAD_DOCUMENTS), "last"]
    for index, (error, (_, named)) in enumerate(zip(result["errors"], BAD_DOCUMENTS, strict=True), 1):
        assert error["index"] == index
        assert named in error["message"]
    assert len(collection.documents()) == 2


def test_if_all_fail_the_request_fails_and_creates_nothing(collection):
    response = collection.request("POST", "/documents", json={"documents": [{"txt": "x"}]})
    assert (failure(response)[:2], response.json()["ids"]) == ((422, "invalid_document"), [None])
    assert collection.request("GET").status_code == 404


@pytest.mark.parametrize(
    ("route", "body", "headers", "status", "named"),
    [
        ("documents", '{"documents": []}', {}, 415, "Content-Type: application/json"),
        ("search", '{"text": "x"}', {"content-type": "application/x-www-form-urlencoded"}, 415, "Content-Type"),
        ("documents", '{"documents": [{"text": "x"}', JSON, 400, "character 28"),
        ("documents", b'{"documents": [{"text": "caf\xe9"}]}', JSON, 400, "UTF-8"),
        ("documents", '[{"text": "x"}]', JSON, 422, '{"documents"'),
        ("documents", '{"text": "x"}', JSON, 422, "text: unknown field"),
        ("documents?upsert=1", '{"documents": [{"text": "x"}]}', JSON, 422, "upsert: unknown field"),
        ("search", '{"text": "x", "top_k": 1}', JSON, 422, "top_k: unknown field"),
        ("search", '{"text": "\\ud800"}', JSON, 422, "surrogate"),
        ("search", '{"text": "x", "min_score": NaN}', JSON, 422, "min_score"),
        ("search", '{"text": "x", "filter": {"a": NaN}}', JSON, 422, "finite"),
        ("search", '{"text": "x", "id": "a"}', JSON, 422, "exactly one of text, id, like"),
        ("search", "{'text': 'x'}", JSON, 400, "character 1"),
    ],
)
def test_a_bad_body_is_explained_and_changes_nothing(collection, route, body, headers, status, named):
    found, _, message = failure(collection.create().request("POST", f"/{route}", content=body, headers=headers))
    assert found == status
    assert named in message
    assert collection.info()["documents"] == 0


def test_lines_may_be_cut_anywhere_and_saved_on_windows(collection):
    body = '\ufeff{"id": 1, "text": "票"}\r\n\r\n{"id": 2, "text": "a\u2028b"}\r\n{"id": 3, "text": "c"}'.encode()
    pieces = (body[at : at + 5] for at in range(0, len(body), 5))
    assert collection.call("POST", "/documents", content=pieces, headers=NDJSON)["ids"] == ["1", "2", "3"]
    assert [each["text"] for each in collection.documents()] == ["票", "a\u2028b", "c"]


def test_one_malformed_line_in_100_000_is_named(collection):
    lines = [b'{"id": %d, "text": "row %d"}\n' % (number, number) for number in range(100_000)]
    lines[61_234] = b'{"id": 61234, "text": \n'
    result = collection.create(auto_fit=False).call("POST", "/documents", content=b"".join(lines), headers=NDJSON)
    [error] = result["errors"]
    assert (error["index"], error["code"], error["message"][:11]) == (61_234, "invalid_json", "Line 61235:")
    assert result["added"] == collection.info()["documents"] == 99_999
    assert collection.hit_ids(text="row 99999", k=1) == ["99999"]


def test_wordless_texts_are_kept_and_never_rank(collection):
    collection.add({"empty": "", "marks": "?! _", "real": "printer"})
    assert [each["text"] for each in collection.documents()] == ["", "?! _", "printer"]
    for route in ("search", "neighbors"):
        assert collection.hit_ids(route, text="printer") == ["real"]
        assert collection.hit_ids(route, id="empty") == []


def test_pages_hold_each_document_once_despite_deletes(collection):
    collection.add(texts.documents(25))
    seen, cursor = [], ""
    while cursor is not None:
        page = collection.call("GET", "/documents", params={"limit": 4, "cursor": cursor})
        seen += (ids := [each["id"] for each in page["documents"]])
        collection.post("delete", ids=ids[:2])
        cursor = page["next_cursor"]
    assert seen == [f"d{number}" for number in range(25)]
    assert failure(collection.request("GET", "/documents", params={"cursor": "x"}))[0] == 422


def test_fetch_names_what_is_missing(topics):
    result = topics.post("fetch", ids=["d9", "nope", "d2", "d9"])
    assert ([each["id"] for each in result["documents"]], result["missing"]) == (["d9", "d2"], ["nope"])


def test_patch_merges_metadata_and_filters_follow(collection):
    collection.add([{"id": "a", "text": "printer", "metadata": {"keep": 1, "drop": 2, "in": {"x": 1}}, "ttl": 999}])
    [before] = collection.documents()
    patched = collection.call("PATCH", "/documents/a", json={"metadata": {"drop": None, "in": {"y": 2}}})
    assert [patched] == collection.documents() == [before | {"metadata": {"keep": 1, "in": {"x": 1, "y": 2}}}]
    assert [collection.hit_ids(text="printer", filter=filter) for filter in ({"in.y": 2}, {"drop": 2})] == [["a"], []]
    assert failure(collection.request("PATCH", "/documents/b", json={"metadata": {}}))[0] == 404


def test_delete_counts_are_true(collection):
    collection.create(auto_fit=False).add(texts.documents(2400))
    assert collection.post("delete", ids=[]) == {"deleted": 0}
    for empty in ({}, {"$and": []}, {"n": {"$nin": []}}):
        assert collection.refusal("delete", filter=empty)[:2] == (422, "invalid_filter")
    for chosen, count in (({"ids": ["d0", "d0", "nope", "d1"]}, 2), ({"filter": {"n": {"$lt": 2200}}}, 2198)):
        before = collection.info()["documents"]
        assert collection.post("delete", **chosen, dry_run=True) == {"deleted": count}
        assert collection.post("delete", **chosen) == {"deleted": count}
        assert collection.info()["documents"] == before - count
    assert set(collection.hit_ids(text=texts.word(0), k=999)) == {f"d{number}" for number in range(2200, 2400)}
