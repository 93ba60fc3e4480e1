"""The interfaces that `speed_features` times: the library, plain HTTP and the command line."""

import json
import subprocess
import sys
from http.client import HTTPConnection

import numpy as np

from benchmarks.serving import load
from sketchcore.model.fit import fit_model
from sketchcore.model.settings import ModelSettings
from sketchcore.search.confidence import count_votes
from sketchcore.search.searcher import Encoded, Searcher
from sketchcore.search.votes import VOTERS, weigh_voters
from sketchcore.tensor import KernelSums, Polynomial, compare_means, feature_map

NAME, FILTER = "texts", {"label": 3}
LABELS, LOTS = 10, 100  # a document's label and lot are its row modulo these
_TEXTS_AT_ONCE = 10_000


class Library:
    """The service's work in `sketchcore` alone: no store, ids or metadata."""

    def __init__(self):
        self.searcher = Searcher(fit_model([], ModelSettings()))
        self.features = feature_map(Polynomial(), ModelSettings.bits, radius=1)
        self.passing = self.sums = None

    def add(self, texts):
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            self.searcher.add(Encoded.of(self.searcher.model, texts[first : first + _TEXTS_AT_ONCE]))

    def fit(self, texts):
        self.searcher = Searcher(fit_model(texts, ModelSettings()))
        self.add(texts)
        self.passing = np.arange(len(texts)) % LABELS == FILTER["label"]

    def codes(self, text):
        return self.searcher.model.codes([text])

    def search(self, text, mask=None):
        return self.searcher.search(self.searcher.text_query(text), 10, mask)

    def vote(self, text):
        query = self.searcher.text_query(text)
        rows = self.searcher.search(query, VOTERS)[1]
        if not len(rows):
            return []
        holds, examples = rows[:, None] % LABELS == np.arange(LABELS), np.full(LABELS, self.searcher.rows / LABELS)
        count = count_votes(weigh_voters(self.searcher, query, rows), holds, examples)
        return count.confidences() if count else []

    def summed(self, rows, modulus):
        sums = KernelSums(self.features)
        for part in np.split(rows, range(_TEXTS_AT_ONCE, len(rows), _TEXTS_AT_ONCE)):
            sums.add(self.searcher.vectors(part), (part % modulus).tolist())
        return sums

    def classify(self, text):
        self.sums = self.sums or self.summed(np.arange(self.searcher.rows), LABELS)
        return self.sums.scores(self.searcher.model.vectors([text]))

    def compare(self, lots):
        return compare_means(*(self.summed(np.arange(lot, self.searcher.rows, LOTS), LOTS).mean(lot) for lot in lots))

    def score(self, texts):
        vectors = self.searcher.model.vectors(texts)
        return self.features.score([vectors[0]], [vectors[1:]])


class Http:
    """One kept connection. Answers stay unparsed, so that the time is the server's."""

    def __init__(self, service):
        self.service, self.connection = service, HTTPConnection("127.0.0.1", service.port)

    def call(self, method, route="", /, **fields):
        body = json.dumps(fields, ensure_ascii=False).encode() if fields else None
        self.connection.request(method, f"/collections/{NAME}{route}", body, {"content-type": "application/json"})
        response = self.connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer
        return answer

    def post(self, route, **fields):
        return self.call("POST", f"/{route}", **fields)

    def add(self, upload):
        expect(load(self.service.collection(upload.name), upload.body)["added"], upload)

    def export(self, upload):
        cursor, count = "", 0
        while cursor is not None:
            page = self.call("GET", f"/documents?limit=1000{cursor}")
            following = json.loads(b"{" + page[page.rindex(b'"next_cursor"') :])["next_cursor"]
            cursor, count = following and f"&cursor={following}", count + page.count(b'"metadata":')
        expect(count, upload)

    def close(self):
        self.connection.close()


class Shell:
    """A new process for each command, with its bytecode cached as in an installed package."""

    def __init__(self, service):
        self.environment = service.environment | {"NEARBIT_URL": service.url, "PYTHONDONTWRITEBYTECODE": ""}

    def run(self, *arguments, stdin=""):
        command = [sys.executable, "-m", "nearbit", *arguments]
        done = subprocess.run(command, input=stdin.encode(), env=self.environment, capture_output=True)
        assert not done.returncode, done.stderr
        return done.stdout

    def search(self, text, *options):
        return self.run("search", NAME, "-", *options, stdin=text)


def expect(count, upload):
    assert count == len(upload.texts), f"{count:,} documents, not {len(upload.texts):,}"
