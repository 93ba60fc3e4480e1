"""A million documents on Redis with one worker: filters, latency under a refit or a load, restarts, and growth."""

import random
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks import corpora
from benchmarks.rivals import resident_mb
from benchmarks.serving import load, ndjson, serving, wait_for_refits
from benchmarks.wrk import drive

_FIT_CHILD_SECONDS = 11  # it leaves when it has been idle for 10


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def own_mb(measure):
    """Linux's own figure, since `getrusage` would give the peak of the parent process."""
    return int(re.search(rf"{measure}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def fit_alone(texts):
    """Seconds, and MB beyond what the process held before. It runs in a new process, for a true peak."""
    from sketchcore import TextHasher

    TextHasher().fit(texts[:2000])
    before = own_mb("VmRSS")
    return timed(lambda: TextHasher().fit(texts)), own_mb("VmHWM") - before


def body_of(texts, first):
    chance = random.Random(first)
    documents = ({"id": row, "text": text} for row, text in enumerate(texts, first))
    return ndjson(document | {"metadata": {"lot": chance.randrange(1000)}} for document in documents)


def latencies(service, collection, queries, more):
    url, searches = f"{service.url}{collection.path}/search", [{"text": text} for text in queries]
    plain = drive(url, searches, 3, connections=1).median_ms
    print(f"A search takes {plain:.2f} ms. With a filter that passes:")
    for lots in (900, 500, 100, 10, 1):
        filtered = [search | {"filter": {"lot": {"$lt": lots}}} for search in searches]
        print(f"  {lots / 10:g}%: {drive(url, filtered, 3, connections=1).median_ms / plain:.1f}x")
    idle = drive(url, searches)
    print(f"With 8 connections: {idle.rate:,.0f} searches/s, p99 {idle.p99_ms:.1f} ms.")
    for name, work in (("a refit", collection.fit), ("a bulk load", lambda: load(collection, more))):
        busy = drive(url, searches, during=work)
        ratio = busy.p99_ms / idle.p99_ms
        print(f"  During {name}: {busy.rate:,.0f}/s, p99 {busy.p99_ms:.1f} ms ({ratio:.1f}x), {busy.failed} failed.")


def measure(count, thoroughly):
    texts, queries = corpora.stored_and_asked(str(count + count // 20))
    texts, more = texts[:count], body_of(texts[count:], count)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        print(f"\n{count:,} documents. A fit takes %.1f s and %.0f MB." % pool.submit(fit_alone, texts).result())
    with serving("redis") as service:
        service.stop()
        print(f"With an empty store, the service is ready in {timed(service.start):.1f} s.")
        collection, body = service.collection("texts"), body_of(texts, 0)
        print(f"The ingest takes {timed(lambda: load(collection, body)):.1f} s.")
        wait_for_refits(collection)
        time.sleep(_FIT_CHILD_SECONDS)
        print(f"The worker holds {resident_mb(service):,.0f} MB, and Redis {resident_mb(service.redis):,.0f} MB.")
        service.stop()
        print(f"A restart is ready in {timed(service.start):.1f} s, with {resident_mb(service):,.0f} MB.")
        writes = [{"documents": [{"text": f"{queries[n % len(queries)]} {n}"}]} for n in range(20_000)]
        print(f"A write takes {drive(f'{service.url}{collection.path}/documents', writes, 2, 1).median_ms:.2f} ms.")
        if thoroughly:
            latencies(service, collection, queries, more)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    largest = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    measure(largest // 10, thoroughly=False)
    measure(largest, thoroughly=True)
