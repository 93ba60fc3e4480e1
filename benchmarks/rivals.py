"""nearbit and OpenSearch behind one interface. Both flush each write to disk before they acknowledge it."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks.serving import ndjson, serving, wait_for_refits
from tests.support.servers import Process, free_port, worker_of

_BATCH, _NDJSON = 1000, {"content-type": "application/x-ndjson"}


def resident_mb(*servers):
    """Of these processes and their children."""
    parents = [psutil.Process(server.process.pid) for server in servers if server]
    return sum(each.memory_info().rss for parent in parents for each in (parent, *parent.children(True))) / 1e6


def _send_all(http, path, bodies, senders, failed):
    def send(body):
        assert not http.post(path, content=body, headers=_NDJSON).raise_for_status().json()[failed]

    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(send, bodies))


def _batches(texts):
    return [[*enumerate(texts[first : first + _BATCH], first)] for first in range(0, len(texts), _BATCH)]


class Nearbit:
    rounds = 4

    def __init__(self, service, workers=1):
        self.service, self.collection, self._workers = service, service.collection("texts"), workers
        self.url = service.url + self.collection.path

    @classmethod
    @contextmanager
    def running(cls, store, workers):
        with serving(store, workers=workers) as service:
            yield cls(service, workers)

    def bulk_bodies(self, texts):
        return [ndjson({"id": row, "text": text} for row, text in batch) for batch in _batches(texts)]

    def reset(self, chinese):
        self.collection.request("DELETE")
        self.collection.create()

    def bulk(self, bodies, senders):
        _send_all(self.service.http, f"{self.collection.path}/documents", bodies, senders, "failed")
        # A worker that took no write has yet to index them.
        self._on_every_worker("POST", "/hash", lambda _: True, json={"texts": []})

    def _on_every_worker(self, method, route, is_done, **options):
        """Ask on new connections until each is done."""

        def ask(_):
            return self.collection.request(method, route, headers={"connection": "close"}, **options).raise_for_status()

        done = set()
        with ThreadPoolExecutor(4) as pool:
            while self._workers > max(len(done), 1):
                done.update(worker_of(answer) for answer in pool.map(ask, range(4)) if is_done(answer.json()))

    def settle(self):
        wait_for_refits(self.collection)
        self._on_every_worker("GET", "", lambda info: not info["model"]["fitting"])

    def searches(self, texts):
        return f"{self.url}/search", [{"text": text} for text in texts]

    def writes(self, texts):
        return f"{self.url}/documents", [{"documents": [{"text": text}]} for text in texts]

    def memory_mb(self):
        return resident_mb(self.service, self.service.redis)


class OpenSearch(Process):
    """One shard, no replica, its default heap, and only ids and scores in a reply."""

    rounds = 12  # a JVM is slow until it has compiled its hot paths

    def __init__(self, directory, home):
        super().__init__(directory, "opensearch")
        shutil.copytree(home / "config", directory / "config")
        options = directory / "config" / "jvm.options"
        options.write_text("".join(line for line in options.read_text().splitlines(True) if "logs/" not in line))
        settings = {"discovery.type": "single-node", "network.host": "127.0.0.1", "http.port": self.port}
        settings |= {"transport.port": free_port(), "path.data": directory / "data", "path.logs": directory / "logs"}
        self.command = [home / "bin" / "opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        self.environment["OPENSEARCH_PATH_CONF"] = str(directory / "config")
        if os.geteuid() == 0:  # which OpenSearch refuses
            for path in (directory, *directory.rglob("*")):
                shutil.chown(path, "nobody")
            self.command[:0] = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        self.url = f"http://127.0.0.1:{self.port}/texts"
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=3600, trust_env=False)

    @classmethod
    @contextmanager
    def running(cls, home):
        with TemporaryDirectory() as directory, cls(Path(directory), home) as server:
            yield server

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/_cluster/health").is_success

    def bulk_bodies(self, texts):
        def lines(batch):
            return (line for row, text in batch for line in ({"index": {"_id": row}}, {"text": text}))

        return [ndjson(lines(batch)) for batch in _batches(texts)]

    def reset(self, chinese):
        self.http.delete("/texts")
        field = {"type": "text", "analyzer": "cjk" if chinese else "english", "index_options": "freqs"}
        settings = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1}
        body = {"settings": settings, "mappings": {"properties": {"text": field}}}
        self.http.put(
            "/texts", content=json.dumps(body), headers={"content-type": "application/json"}
        ).raise_for_status()

    def bulk(self, bodies, senders):
        _send_all(self.http, "/texts/_bulk?filter_path=errors", bodies, senders, "errors")
        self.http.post("/texts/_refresh").raise_for_status()

    def settle(self):
        self.http.post("/texts/_forcemerge?max_num_segments=1").raise_for_status()
        self.http.post("/texts/_refresh").raise_for_status()

    def searches(self, texts):
        like = {"fields": ["text"], "min_term_freq": 1, "min_doc_freq": 2, "minimum_should_match": 1}
        lean = {"size": 10, "_source": False, "track_total_hits": False}
        return f"{self.url}/_search", [{"query": {"more_like_this": like | {"like": text}}} | lean for text in texts]

    def writes(self, texts):
        """Unlike nearbit's, these are not searchable until a refresh."""
        return f"{self.url}/_doc", [{"text": text} for text in texts]

    def memory_mb(self):
        return resident_mb(self)
