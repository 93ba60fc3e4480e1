"""Run nearbit for a benchmark, and fill it over HTTP."""

import json
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.servers import RedisServer, Service


@contextmanager
def serving(store="redis", **settings):
    """A service on a new store. With Redis, `service.redis` is that server."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory()))
        redis = stack.enter_context(RedisServer(directory)) if store == "redis" else None
        service = stack.enter_context(Service(directory, redis.url if redis else directory / "data", **settings))
        service.redis, service.http.timeout = redis, 3600
        yield service


def ndjson(documents):
    return "".join(json.dumps(document, ensure_ascii=False) + "\n" for document in documents).encode()


def load(collection, body):
    result = collection.call("POST", "/documents", content=body, headers={"content-type": "application/x-ndjson"})
    assert not result["failed"], result["errors"][:3]
    return result


def in_batches(collection, queries, route="search"):
    """The hits of each query."""
    results = (collection.post(f"{route}/batch", queries=queries[at : at + 500]) for at in range(0, len(queries), 500))
    return [result["hits"] for batch in results for result in batch["results"]]


def wait_for_refits(collection):
    """Each look counts the buckets, so it does not look often."""
    while collection.info()["model"]["fitting"]:
        time.sleep(0.25)
