"""Schemathesis hooks that steer most requests past the checks that a schema cannot state, and into the handlers."""

import json
from zlib import crc32

import schemathesis

from nearbit.api.access import is_read
from tests.support import texts

TEXT = texts.texts(1)[0]
ALTERNATIVES = ("text", "id", "code", "like", "vector", "pair", "ids")


@schemathesis.serializer("application/x-ndjson")
def one_line(context, value):
    return value if isinstance(value, bytes) else json.dumps(value).encode()


@schemathesis.hook
def before_call(context, case, kwargs):
    chance = crc32(ascii((case.path_parameters, case.query, case.body)).encode())  # repeatable, as the case is
    if chance % 8 == 0:
        return
    parameters = case.path_parameters or {}
    if "name" in parameters:
        parameters["name"] = _collection_for(case.operation.method.upper(), case.operation.path)
    if chance % 8 == 1:
        return
    if "id" in parameters:
        parameters["id"] = f"d{chance % 300}"
    if "code" in parameters:
        parameters["code"] = f"{chance:032x}"
    case.body = _steered(case.body, chance)


def _collection_for(method, path):
    if is_read(method, path):
        return "read"
    return "dropped" if path.endswith("{name}") else "written"


def _steered(value, chance):
    """Leave one of a query's alternatives, and have it name something that exists."""
    if isinstance(value, list):
        return [_steered(item, chance) for item in value]
    if not isinstance(value, dict):
        return value
    steered = {
        name: item if name in ("filter", "metadata", "documents") else _steered(item, chance)
        for name, item in value.items()
    }
    given = [name for name in ALTERNATIVES if steered.get(name) is not None]
    for name in given[1:]:
        del steered[name]
    if given[:1] == ["id"]:
        steered["id"] = f"d{chance % 300}"
    if isinstance(steered.get("text"), str):
        steered["text"] += f" {TEXT}"
    return steered
