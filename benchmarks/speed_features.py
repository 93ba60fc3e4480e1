"""Time each feature through each interface that offers it. docs/benchmarks.md says how to read the tables."""

import argparse
import csv
import gc
import json
import random
import re
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from benchmarks import corpora
from benchmarks.serving import ndjson, serving
from benchmarks.speed_interfaces import FILTER, LABELS, LOTS, NAME, Http, Library, Shell, expect
from nearbit import Client
from sketchcore.copies import find_copies
from sketchcore.search.similar_terms import similar_terms
from tests.support.servers import Service

CORPORA = ("1000", "20ng", "thucnews_titles", "dictionaries", "1000000")
CELL_SECONDS, LEAST_CALLS, MOST_SECONDS = 0.25, 3, 2
BATCH, RADIUS, SAMPLE = 20, 24, 50_000
SHARES = 3  # three interfaces use one server, and none may find what another left in a cache
SAMPLES = [f"sample-{share}" for share in range(SHARES)]
_PATIENCE = 3600


def document(row, text):
    return {"id": str(row), "text": text, "metadata": {"label": row % LABELS, "lot": row % LOTS}}


class Upload:
    """Texts for the collection `name`, ready in the form that each interface takes."""

    def __init__(self, name, texts, folder):
        self.name, self.texts, self.jsonl = name, texts, folder / f"{name}.jsonl"
        self.documents = [document(row, text) for row, text in enumerate(texts)]
        self.body = ndjson(self.documents)
        self.jsonl.write_bytes(self.body)


def as_csv(texts, path):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([row, text, row % LABELS, row % LOTS] for row, text in enumerate(texts))
        csv.writer(file).writerows([["id", "text", "label", "lot"], *rows])
    return path


def inputs_for(stored, asked, folder):
    """Lists by kind. Every `SHARES`th element goes to one interface."""
    words = (re.findall(r"[a-z]{4,}|[\u4e00-\u9fff]{2}", text.lower()) for text in asked)
    return {
        "nothing": [None] * 300,
        "whole": [Upload(NAME, stored, folder)] * SHARES,
        "samples": [Upload(name, stored[:SAMPLE], folder) for name in SAMPLES],
        "tables": [as_csv(stored[:SAMPLE], folder / "table.csv")] * SHARES,
        "texts": asked,
        "batches": [asked[first : first + BATCH] for first in range(0, len(asked), BATCH)],
        "terms": list(dict.fromkeys(found[len(found) // 2] for found in words if found)),
        "rows": random.Random(0).sample(range(len(stored)), min(len(stored), 300)),
        "lots": [(lot, lot + 1) for lot in range(0, LOTS, 2)],
        "documents": [document(row, text) for row, text in enumerate(asked, len(stored))],
    }


def items(texts):
    return [{"text": text} for text in texts]


class Feature(NamedTuple):
    """Each way is called with its interface and one input of the kind named, and raises if the call fails."""

    title: str
    inputs: str
    library: Callable | None = None
    http: Callable | None = None
    client: Callable | None = None
    shell: Callable | None = None


def by_text(title, route, library=None, shell=None, **options):
    """For a route whose method in the client has the same name."""
    return Feature(
        title,
        "texts",
        library,
        lambda http, text: http.post(route, text=text, **options),
        lambda py, text: getattr(py.texts, route)(text, **options),
        shell,
    )


# In the order of running. Single writes come last, so that every query meets the same documents.
FEATURES = [
    Feature(
        "Describe an empty collection",
        "nothing",
        http=lambda http, _: http.call("GET"),
        client=lambda py, _: py.texts.info(),
        shell=lambda shell, _: shell.run("info", NAME),
    ),
    Feature("Add all", "whole", lambda lib, whole: lib.add(whole.texts), Http.add),
    Feature(
        "Add {sample:,} to a new collection",
        "samples",
        http=Http.add,
        client=lambda py, sample: expect(py.client.collection(sample.name).add(sample.documents).added, sample),
        shell=lambda shell, sample: shell.run("add", sample.name, sample.jsonl),
    ),
    Feature("The same from CSV", "tables", shell=lambda shell, path: shell.run("add", "table", path)),
    FIT := Feature(
        "Fit, and index again",
        "whole",
        lambda lib, whole: lib.fit(whole.texts),
        lambda http, _: http.post("fit?wait=true"),
        lambda py, _: py.texts.fit(),
        lambda shell, _: shell.run("fit", NAME),
    ),
    Feature(
        "Get", "rows", None, lambda http, row: http.call("GET", f"/documents/{row}"), lambda py, row: py.texts.get(row)
    ),
    Feature(
        "List or export all",
        "whole",
        http=Http.export,
        client=lambda py, whole: expect(sum(1 for _ in py.texts.documents()), whole),
        shell=lambda shell, whole: expect(shell.run("export", NAME).count(b'"metadata":'), whole),
    ),
    Feature(
        "Hash",
        "texts",
        Library.codes,
        lambda http, text: http.post("hash", texts=[text]),
        lambda py, text: py.texts.hash([text]),
    ),
    by_text("Neighbours, k=10", "neighbors", lambda lib, text: lib.searcher.hamming.search(lib.codes(text), 10)),
    by_text(
        f"Neighbours, radius {RADIUS}",
        "neighbors",
        lambda lib, text: lib.searcher.hamming.ball(lib.codes(text)[0], RADIUS),
        radius=RADIUS,
    ),
    by_text("Search", "search", Library.search),
    by_text("Search, with texts and `explain`", "search", None, Shell.search, include_text=True, explain=True),
    Feature(
        "Search by id",
        "rows",
        lambda lib, row: lib.searcher.search(lib.searcher.row_query(row), 10),
        lambda http, row: http.post("search", id=row),
        lambda py, row: py.texts.search(id=row),
        lambda shell, row: shell.run("search", NAME, "--id", str(row)),
    ),
    by_text(
        "Search, filtered to a tenth",
        "search",
        lambda lib, text: lib.search(text, lib.passing),
        lambda shell, text: shell.search(text, "--filter", json.dumps(FILTER)),
        filter=FILTER,
    ),
    by_text(
        "Search, `distinct`", "search", None, lambda shell, text: shell.search(text, "--distinct=0.8"), distinct=0.8
    ),
    Feature(
        f"Search, batch of {BATCH}",
        "batches",
        lambda lib, texts: [lib.search(text) for text in texts],
        lambda http, texts: http.post("search/batch", queries=items(texts)),
        lambda py, texts: py.texts.search_batch(texts),
    ),
    Feature(
        "Similar terms",
        "terms",
        lambda lib, term: similar_terms(lib.searcher, term, 10),
        lambda http, term: http.post("terms/similar", term=term),
        lambda py, term: py.texts.similar_terms(term),
    ),
    by_text("Classify by neighbours", "classify", Library.vote, field="label"),
    by_text("Classify by kernel", "classify", Library.classify, field="label", method="kernel"),
    Feature(
        "Duplicates of a text",
        "texts",
        http=lambda http, text: http.post("duplicates", text=text),
        client=lambda py, text: py.texts.duplicates_of(text),
    ),
    Feature(
        "Duplicates among all",
        "whole",
        lambda _, whole: find_copies(whole.texts),
        lambda http, _: http.post("duplicates", threshold=0.8),
        lambda py, _: py.texts.duplicates(),
        lambda shell, whole: shell.run("dedup", whole.jsonl),
    ),
    Feature(
        f"Score a text against {BATCH - 1}",
        "batches",
        Library.score,
        lambda http, texts: http.post("score", query={"text": texts[0]}, candidates=items(texts[1:])),
        lambda py, texts: py.texts.score(texts[0], texts[1:]),
    ),
    Feature(
        "Sketch",
        "texts",
        lambda lib, text: lib.features.transform(lib.searcher.model.vectors([text])),
        lambda http, text: http.post("sketch", items=items([text])),
        lambda py, text: py.texts.sketch([text]),
    ),
    Feature(
        "Compare two new sets, a hundredth each",
        "lots",
        Library.compare,
        lambda http, lots: http.post("compare", a={"lot": lots[0]}, b={"lot": lots[1]}),
        lambda py, lots: py.texts.compare({"lot": lots[0]}, {"lot": lots[1]}),
    ),
    Feature(
        "Add one",
        "documents",
        lambda lib, new: lib.add([new["text"]]),
        lambda http, new: http.post("documents", documents=[new]),
        lambda py, new: py.texts.add([new]),
        lambda shell, new: shell.run("add", NAME, "-", stdin=json.dumps(new)),
    ),
    Feature(
        "Patch",
        "rows",
        http=lambda http, row: http.call("PATCH", f"/documents/{row}", metadata={"seen": True}),
        client=lambda py, row: py.texts.patch(row, {"seen": True}),
    ),
    Feature(
        "Delete",
        "rows",
        lambda lib, row: lib.searcher.remove(np.array([row])),
        lambda http, row: http.call("DELETE", f"/documents/{row}"),
        lambda py, row: py.texts.delete(row),
    ),
]


class Column(NamedTuple):
    title: str
    way: str  # a field of `Feature`
    interface: object
    share: int = 0
    service: Service | None = None


def started(stack, store, texts):
    """Nothing refits by itself, or a cell would be charged for another's writes."""
    service = stack.enter_context(serving(store, client_timeout_seconds=_PATIENCE))
    for name in (NAME, *SAMPLES, "table", "small"):
        service.collection(name).create(auto_fit=False)
    service.collection("small").add(items(texts[:200]))
    return service


def columns_for(stack, texts):
    redis, sqlite = (started(stack, store, texts) for store in ("redis", "sqlite"))
    client = stack.enter_context(Client(sqlite.url, api_key="", timeout=_PATIENCE, retries=0, trust_env=False))
    return [
        Column("Library", "library", Library()),
        Column("HTTP, Redis", "http", stack.enter_context(closing(Http(redis))), 0, redis),
        Column("HTTP, SQLite", "http", stack.enter_context(closing(Http(sqlite))), 0, sqlite),
        Column("`Client`", "client", SimpleNamespace(client=client, texts=client.collection(NAME)), 1, sqlite),
        Column("Command line", "shell", Shell(sqlite), 2, sqlite),
    ]


def milliseconds(seconds):
    return f"{seconds * 1000:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"


def timed(way, interface, inputs):
    for given in inputs:
        start = time.perf_counter()
        way(interface, given)
        yield time.perf_counter() - start


def cell(feature, column, inputs):
    """The median call. The first is left out if there are others, and shown if it evidently built something."""
    if not (way := getattr(feature, column.way)):
        return ""
    if feature is FIT and column.service:
        column.service.collection("small").fit()  # or only some columns would pay to start the process that fits
    times = timed(way, column.interface, inputs[feature.inputs][column.share :: SHARES])
    first, later = next(times), []
    for seconds in times:
        later.append(seconds)
        if sum(later) > (CELL_SECONDS if len(later) >= LEAST_CALLS else MOST_SECONDS):
            break
    typical = median(later or [first])
    return milliseconds(typical) + f" (first {milliseconds(first)})" * (first > max(10 * typical, 0.1))


def warm_library(texts, folder):
    """Load its kernels. A server does that before it is ready."""
    library, inputs = Library(), inputs_for(texts[:500], texts[500:], folder)
    for feature in FEATURES:
        if feature.library:
            feature.library(library, inputs[feature.inputs][0])


def measure(name):
    stored, asked = corpora.stored_and_asked(name)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        warm_library(stored[:600], folder)
        inputs, columns = inputs_for(stored, asked, folder), columns_for(stack, stored)
        gc.freeze()  # the collector would walk the inputs during a timed call
        stack.callback(gc.unfreeze)
        print(f"\n| `{name}`, {len(stored):,} documents, ms |", " | ".join(column.title for column in columns), "|")
        print("|---" + "|--:" * len(columns) + "|")
        for feature in FEATURES:
            title = feature.title.format(sample=min(len(stored), SAMPLE))
            print(f"| {title} |", " | ".join(cell(feature, column, inputs) for column in columns), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help="names, or a number of dictionary entries")
    for name in parser.parse_args().corpora:
        measure(name)


if __name__ == "__main__":
    main()
