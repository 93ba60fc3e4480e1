"""Start and stop real redis-server and nearbit processes on loopback."""

import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle

import httpx
import redis

STARTUP_SECONDS = 180  # the first start compiles kernels


# Below the range from which the system gives ports to outgoing connections, so none can take one in the meantime.
_ports = cycle(random.Random(os.getpid()).sample(range(10_000, 22_000), 2000))


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_ports))):
            return port


def wait_until(condition, seconds=60):
    """Poll until `condition()` is true, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return result


class Process:
    """A server that can be stopped and started again at the same port. Its output goes to `log`."""

    def __init__(self, directory, name):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self.port = directory, free_port()
        self.log = directory / f"{name}-{self.port}.log"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("NEARBIT_")}
        self.environment["PYTHONWARNINGS"] = "error::DeprecationWarning,error::FutureWarning"
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, cwd=self.directory, env=self.environment
            )
        try:
            wait_until(lambda: self.process.poll() is not None or self.is_ready(), STARTUP_SECONDS)
        except BaseException:
            self.kill()
            raise
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()


class RedisServer(Process):
    """As durable as the compose file's, unless `options` say otherwise."""

    def __init__(self, directory, *options, program="redis-server"):
        super().__init__(directory, "redis")
        path = shutil.which(program)
        assert path, f"{program} is not on PATH. `make test` obtains it."
        self.command = [path, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.command += ["--appendonly", "yes", "--appendfsync", "always", *options]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)

    def is_ready(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


class Service(Process):
    """`nearbit serve` on a Redis URL or a data directory. Settings are named as in `Config`."""

    def __init__(self, directory, store, **settings):
        super().__init__(directory, "nearbit")
        where = "--redis-url" if "://" in str(store) else "--data"
        self.command = [sys.executable, "-m", "nearbit", "serve", "--port", str(self.port), where, str(store)]
        self.environment |= {f"NEARBIT_{name.upper()}": str(value) for name, value in settings.items()}
        self.store, self.url = str(store), f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=STARTUP_SECONDS, trust_env=False)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success

    def collection(self, name):
        return Collection(self.http, name)


class Collection:
    """Plain HTTP calls below /collections/{name}. Those that return JSON assert success."""

    def __init__(self, http, name):
        self.http, self.name, self.path = http, name, f"/collections/{name}"

    def request(self, method, route="", **options):
        return self.http.request(method, self.path + route, **options)

    def call(self, method, route="", **options):
        response = self.request(method, route, **options)
        assert response.is_success, response.text
        return response.json()

    def post(self, route, **body):
        return self.call("POST", f"/{route}", json=body)

    def refusal(self, route, **body):
        """The status, code and message of a POST that must fail."""
        return failure(self.request("POST", f"/{route}", json=body))

    def create(self, **settings):
        self.call("PUT", json=settings)
        return self

    def info(self):
        return self.call("GET")

    def add(self, documents):
        """Takes a list of documents, or a dict from id to text."""
        if isinstance(documents, dict):
            documents = [{"id": id, "text": text} for id, text in documents.items()]
        return self.post("documents", documents=documents)

    def fit(self):
        return self.call("POST", "/fit", params={"wait": True})

    def hit_ids(self, route="search", **body):
        return [hit["id"] for hit in self.post(route, **body)["hits"]]

    def documents(self):
        page = self.call("GET", "/documents", params={"limit": 10_000})
        assert page["next_cursor"] is None
        return page["documents"]


def worker_of(response):
    """A request id that the service makes begins with its worker's own prefix."""
    return response.headers["X-Request-Id"].partition("-")[0]


def failure(response):
    assert response.is_error, response.text
    error = response.json()["error"]
    return response.status_code, error["code"], error["message"]
