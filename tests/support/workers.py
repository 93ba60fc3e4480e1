"""Several service processes on one store."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.servers import Service, wait_until


def in_parallel(work, items):
    items = list(items)
    with ThreadPoolExecutor(len(items) or 1) as pool:
        return list(pool.map(work, items))


@contextmanager
def running_workers(count, directory, store, **settings):
    """Each hashes Python's strings differently. None may log a traceback."""
    workers = [Service(directory, store, **settings) for _ in range(count)]
    for number, worker in enumerate(workers, 1):
        worker.environment["PYTHONHASHSEED"] = str(number)
    try:
        in_parallel(Service.start, workers)
        yield workers
    finally:
        in_parallel(Service.stop, [worker for worker in workers if worker.process])
    for worker in workers:
        assert "Traceback" not in worker.log.read_text(), worker.log.read_text()


@contextmanager
def frozen(pid):
    """The process keeps its connections, but does nothing."""
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


@contextmanager
def repeating(work, threads=1):
    """Call `work` over and over in the background, and raise what it raises."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work()

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            stop.set()
    for each in running:
        each.result()


def children(worker):
    lists = Path(f"/proc/{worker.process.pid}/task").glob("*/children")
    return [int(pid) for each in lists for pid in each.read_text().split()]


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def agreed_answer(views, text):
    """What every view of a collection answers to some queries, which must be the same once their versions are."""

    def answers():
        found = [_answer(view, text) for view in views]
        return found if len({part["model_version"] for answer in found for part in answer}) == 1 else None

    first, *others = wait_until(answers)
    for other in others:
        assert other == first
    return first


def _answer(view, text):
    search = view.post("search", text=text, k=20)
    del search["took_ms"]
    return search, view.post("neighbors", text=text, k=20), view.post("hash", texts=[text])
