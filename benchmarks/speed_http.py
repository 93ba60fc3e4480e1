"""Ingest, search, single writes and memory over HTTP, beside OpenSearch. Each server has the machine to itself."""

import argparse
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from timeit import timeit

from benchmarks import corpora
from benchmarks.rivals import Nearbit, OpenSearch
from benchmarks.wrk import drive

CORPORA = ("1000", "20ng", "thucnews_titles", "dictionaries", "1000000")


def ingest_rate(rival, name, texts):
    """The best of several loads, by one, two and four senders. Only the last of these stays."""
    bodies, rates = rival.bulk_bodies(texts), []
    loads = 12 if len(texts) < 100_000 else 6 if len(texts) < 500_000 else 2
    for senders in islice(cycle((4, 2, 1)), loads):
        rival.reset(chinese=name == "thucnews_titles")
        started = time.perf_counter()
        rival.bulk(bodies, senders)
        rates.append(len(texts) / (time.perf_counter() - started))
    return max(rates)


def best_load(url, bodies, rounds):
    loads = [drive(url, bodies, seconds=3) for _ in range(rounds)]
    assert not any(load.failed for load in loads), loads
    return max(loads)


def write_rate(rival, texts, round):
    fresh = [f"{texts[number % len(texts)]} {round} {number}" for number in range(60_000)]
    return best_load(*rival.writes(fresh), 1).rate


def measure(rival, name):
    texts, queries = corpora.stored_and_asked(name)
    figures = {"Ingest, documents/s": ingest_rate(rival, name, texts)}
    figures["Then settled in, s"] = timeit(rival.settle, number=1)
    search = best_load(*rival.searches(queries), rival.rounds)
    figures |= {"Searches/s": search.rate, "Median ms": search.median_ms}
    figures["Memory, MB"] = rival.memory_mb()
    if isinstance(rival, Nearbit):
        codes = rival.collection.post("hash", texts=queries)["codes"]
        figures["Neighbours/s"] = best_load(f"{rival.url}/neighbors", [{"code": code} for code in codes], 2).rate
        figures["/healthz/s"] = best_load(f"{rival.service.url}/healthz", None, 2).rate
    figures["Writes/s"] = max(write_rate(rival, queries, round) for round in range(rival.rounds // 2 + 1))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help="names, or a number of dictionary entries")
    parser.add_argument("--opensearch", type=Path, help="the folder that holds bin/opensearch")
    parser.add_argument("--only", default="", help="run only the servers whose names hold this")
    arguments = parser.parse_args()
    rivals = {
        f"nearbit, {store}, {workers} worker{'s' * (workers > 1)}": partial(Nearbit.running, store, workers)
        for store, workers in (("redis", 1), ("redis", 2), ("sqlite", 2))
    }
    if arguments.opensearch:
        rivals["OpenSearch"] = partial(OpenSearch.running, arguments.opensearch)
    for name in arguments.corpora:
        for label in (label for label in rivals if arguments.only in label):
            with rivals[label]() as rival:
                figures = measure(rival, name)
            cells = (f"{what} {value:,.{2 if value < 100 else 0}f}" for what, value in figures.items())
            print(f"| {name} | {label} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
