"""Clients that keep writing to random workers, and keep account of what was acknowledged."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import httpx

from tests.support import texts
from tests.support.servers import STARTUP_SECONDS, wait_until

WRITES = "add", "replace", "patch", "delete"
_CLIENTS, _DOCUMENTS_PER_CLIENT, _PAUSE_SECONDS = 4, 150, 0.05
_UNAVAILABLE, _FULL = 503, 507


class Client:
    """It alone writes its ids, one request at a time, so it knows what each must hold: a text and metadata, or None."""

    def __init__(self, number, seed, views):
        self._views, self._chance = views, random.Random(f"{seed} {number}")
        self._new_ids, self._serial = (f"c{number}-{n}" for n in count()), count()
        self.live = {}
        self.doubts = []  # (before, after) of each write that failed in a way that leaves its fate open
        self.tally = Counter()
        self.waiting_for = None

    def write_something(self):
        weights = 2 * (len(self.live) < _DOCUMENTS_PER_CLIENT), 1, 1, 1
        kind = self._chance.choices(WRITES, weights)[0] if len(self.live) > 9 else "add"
        self.write(kind, self._chance.choice([1, 1, 3, 8]))

    def write(self, kind, size):
        """A failed write's ids are set aside until `resolve` has seen what became of them."""
        after, request, expected = getattr(self, f"_{kind}")(size)
        before = {id: self.live.pop(id, None) for id in after}
        response = self._send(*request)
        if response is None or response.status_code == _UNAVAILABLE:
            self.doubts.append((before, after))
            self._failed("in doubt")
        elif response.status_code == _FULL:
            self._keep(before)
            self._failed("refused as full")
        else:
            assert response.is_success, response.text
            assert expected.items() <= response.json().items(), (kind, expected, response.text)
            self._keep(after)
            self.tally[kind] += 1
            self._read_back(after)

    def resolve(self, found):
        """A write in doubt has happened whole, or not at all."""
        for before, after in self.doubts:
            outcome = {id: found.get(id) for id in after}
            assert outcome in (before, after)
            self.tally["in doubt, and applied"] += outcome == after
            self._keep(outcome)
        self.doubts.clear()

    def _add(self, size):
        return self._put([next(self._new_ids) for _ in range(size)], added=size, updated=0)

    def _replace(self, size):
        return self._put(self._chance.sample([*self.live], size), added=0, updated=size)

    def _put(self, ids, **counts):
        made = texts.documents(len(ids), seed=self._chance.random(), first=self._chance.randrange(1000))
        after = {id: (document["text"], document["metadata"]) for id, document in zip(ids, made, strict=True)}
        documents = [document | {"id": id} for id, document in zip(ids, made, strict=True)]
        return after, ("POST", "/documents", {"documents": documents}), counts

    def _patch(self, _):
        id = self._chance.choice([*self.live])
        (text, metadata), patch = self.live[id], {f"key{self._chance.randrange(3)}": next(self._serial)}
        request = "PATCH", f"/documents/{id}", {"metadata": patch}
        return {id: (text, metadata | patch)}, request, {"text": text, "metadata": metadata | patch}

    def _delete(self, size):
        ids = self._chance.sample([*self.live], size)
        return dict.fromkeys(ids), ("POST", "/delete", {"ids": ids}), {"deleted": size}

    def _read_back(self, written):
        response = self._send("POST", "/fetch", {"ids": [*written]})
        if response is not None and response.status_code != _UNAVAILABLE:
            assert response.is_success, response.text
            found = contents(response.json()["documents"])
            assert {id: found.get(id) for id in written} == written, f"{response.url} shows {found}, not {written}"

    def _send(self, method, route, body):
        view = self._chance.choice(self._views.copy())
        self.waiting_for = view, method, route
        try:
            return view.request(method, route, json=body)
        except httpx.NetworkError, httpx.RemoteProtocolError:
            return None
        finally:
            self.waiting_for = None

    def _keep(self, documents):
        self.live |= {id: document for id, document in documents.items() if document}

    def _failed(self, how):
        self.tally[how] += 1
        time.sleep(_PAUSE_SECONDS)


class Ledger:
    """`views` are the collection on each worker that takes requests."""

    def __init__(self, views, seed):
        self.views = list(views)
        self._clients = [Client(number, seed, self.views) for number in range(_CLIENTS)]
        self._running = []

    @property
    def tally(self):
        return sum((client.tally.copy() for client in self._clients), Counter())

    def fill(self):
        for client in self._clients:
            client.write("add", _DOCUMENTS_PER_CLIENT)

    @contextmanager
    def under_load(self):
        stop = threading.Event()

        def keep_writing(client):
            while not stop.is_set():
                client.write_something()

        with ThreadPoolExecutor(_CLIENTS) as pool:
            self._running = [pool.submit(keep_writing, client) for client in self._clients]
            try:
                yield
            finally:
                stop.set()
        for client in self._running:
            client.result()

    def wait_until(self, condition):
        """A client that has found a fault ends the wait, with its own error."""
        wait_until(lambda: any(each.done() and each.result() for each in self._running) or condition(), STARTUP_SECONDS)

    def wait_for_more(self, *outcomes, each=1):
        before = self.tally
        self.wait_until(lambda: all(self.tally[outcome] >= before[outcome] + each for outcome in outcomes))

    def requests_to(self, view):
        """The routes of those under way."""
        waiting = [client.waiting_for for client in self._clients]
        return [request[2] for request in waiting if request and request[0] is view]

    def audit(self, documents):
        """With the load stopped: these are all that was acknowledged and not deleted since, and nothing else."""
        found = contents(documents)
        for client in self._clients:
            client.resolve(found)
        expected = {id: document for client in self._clients for id, document in client.live.items()}
        assert not expected.keys() - found.keys(), f"lost: {expected.keys() - found.keys()}"
        assert not found.keys() - expected.keys(), f"deleted, and back: {found.keys() - expected.keys()}"
        assert found == expected, f"an update was lost: {[id for id in found if found[id] != expected[id]]}"


def contents(documents):
    return {document["id"]: (document["text"], document["metadata"]) for document in documents}
