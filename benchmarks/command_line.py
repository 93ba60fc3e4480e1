"""How quickly client commands start, and how `nearbit add` compares with plain HTTP.

python -m benchmarks.command_line
"""

import csv
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpora
from benchmarks.timing import best_times
from nearbit import Client
from tests.support.servers import Service

CORPORA, ROUNDS = ("20ng", "dictionaries"), 2


def command(service, *arguments):
    """Bytecode is cached, as in an installed package."""
    environment = os.environ | {"NEARBIT_URL": service.url, "PYTHONPYCACHEPREFIX": str(service.directory / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run(
        [sys.executable, "-m", "nearbit", *map(str, arguments)], env=environment, check=True, capture_output=True
    )


def start_up(service):
    service.collection("small").add({"1": "the printer jams", "2": "the invoice is late"})
    lines = "--version", "list", "search small printer", "search small printer --json", "export small"
    times = best_times({line: partial(command, service, *line.split()) for line in lines}, rounds=10)
    print("| Command | Seconds, from start to exit |\n|---|---|")
    for line, seconds in times.items():
        print(f"| `nearbit {line}` | {seconds:.2f} |")


def adding(service, corpus):
    """Each way fills a new collection that never refits, so that only the adding is timed."""
    rows, folder = corpora.read(corpus), service.directory
    with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    documents = [{"id": row.pop("id"), "text": row.pop("text"), "metadata": row} for row in rows]
    body = "\n".join(map(json.dumps, documents)).encode()
    target = service.collection("target")
    with Client(service.url) as client:
        ways = {
            "one ready NDJSON request": lambda: target.call(
                "POST", "/documents", content=body, headers={"Content-Type": "application/x-ndjson"}
            ),
            "`Client`": lambda: client.collection("target").add(documents),
            "`nearbit add`, JSONL": lambda: command(service, "add", "target", folder / "rows.jsonl"),
            "`nearbit add`, CSV": lambda: command(service, "add", "target", folder / "rows.csv"),
        }
        times = dict.fromkeys(ways, float("inf"))
        for _ in range(ROUNDS):
            for name, work in ways.items():
                target.create(auto_fit=False)
                start = time.perf_counter()
                work()
                times[name] = min(times[name], time.perf_counter() - start)
                assert target.info()["documents"] == len(documents)
                target.call("DELETE")
    plain = next(iter(times.values()))
    for name, seconds in times.items():
        print(f"| {corpus} | {name} | {len(documents) / seconds:,.0f} | {seconds / plain:.2f} |")


def main():
    with TemporaryDirectory() as folder, Service(Path(folder), Path(folder, "data")) as service:
        start_up(service)
        print("\n| Corpus | Way | Documents a second | Time against plain HTTP |\n|---|---|---|---|")
        for corpus in CORPORA:
            adding(service, corpus)


if __name__ == "__main__":
    main()
