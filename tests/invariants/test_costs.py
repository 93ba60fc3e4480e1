"""Invariants 7 and 9: what a write costs, what a delete gives back, and what stays off the event loop."""

import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from nearbit.store.sqlite.files import FILE_NAME
from sketchcore.text import languages, stemming
from tests.support import texts
from tests.support.catalogs import in_event_loop, loaded
from tests.support.workers import resident_bytes

MB = 1_000_000


def bytes_moved(site, write):
    """To and from Redis, or into SQLite's write-ahead log."""
    if site.redis:
        site.redis.client.config_resetstat()
        write()
        stats = site.redis.client.info("stats")
        return stats["total_net_input_bytes"] + stats["total_net_output_bytes"]
    path = Path(site.location) / FILE_NAME
    with closing(sqlite3.connect(path)) as database:
        while database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            pass
    write()
    return path.with_name(f"{FILE_NAME}-wal").stat().st_size


def at_rest(memory):
    """Compaction runs in the background and holds two indexes meanwhile, so wait until the figure stands still."""
    for _ in range(20):
        before = memory()
        time.sleep(0.6)
        if abs(memory() - before) < MB:
            break
    return memory()


def test_a_write_to_a_crowded_bucket_costs_no_more_than_another(site, here):
    here.add({f"d{n}": "the same text" for n in range(20_000)})
    alone = min(bytes_moved(site, lambda: here.add({"a": "unlike any other"})) for _ in range(3))
    crowded = min(bytes_moved(site, lambda: here.add({"b": "the same text"})) for _ in range(3))
    assert 0 < crowded < 2 * alone


def test_churn_levels_off_in_memory_and_in_the_store(site, here, stored):
    def churn(rounds):
        for round in rounds:
            fresh = {f"{round}-{n}": " ".join(f"r{round}n{n}w{w}" for w in range(300)) for n in range(300)}
            here.add(fresh)
            if round:
                assert here.post("delete", ids=[f"{round - 1}-{n}" for n in range(300)]) == {"deleted": 300}
        return at_rest(lambda: resident_bytes(site.workers[0].process.pid)), len(repr(stored.raw.everything()))

    (early_memory, early_size), (memory, size) = churn(range(8)), churn(range(8, 20))
    assert memory < early_memory + 40 * MB
    assert size < 1.2 * early_size


def test_a_dropped_collection_leaves_nothing(here, there, stored):
    here.add(texts.documents(100))
    here.fit()
    assert stored.raw.everything()
    there.call("DELETE")
    assert stored.raw.everything() == []
    assert here.request("GET").status_code == 404


@in_event_loop
async def test_a_long_text_is_stemmed_off_the_event_loop_and_in_slices(site, here, monkeypatch):
    """The stemmer holds the GIL, so one long call would stall the loop even from a thread."""
    calls = []

    def stems(words, language):
        calls.append((threading.current_thread() is threading.main_thread(), len(words)))
        return languages.stems(words, language)

    here.add({"long": " ".join(f"{texts.word(n)}s" for n in range(100_000))})
    monkeypatch.setattr(stemming, "stems", stems)
    async with loaded(site.location, here.name):
        on_the_loop, sizes = zip(*calls, strict=True)
    assert (any(on_the_loop), sum(sizes)) == (False, 100_000)
    assert max(sizes) < 5000
