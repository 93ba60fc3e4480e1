"""What many small collections cost one process on Redis: memory, connections, and CPU while idle."""

import argparse
import os
import random
import time
from pathlib import Path

from benchmarks import corpora
from benchmarks.serving import serving, wait_for_refits
from tests.support.workers import resident_bytes

MB = 1_000_000
SETTLING_SECONDS, IDLE_SECONDS = 15, 20


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def report(moment, service, seconds):
    time.sleep(SETTLING_SECONDS)
    pid, redis = service.process.pid, service.redis.client
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    idle = (cpu_seconds(pid) - before) / IDLE_SECONDS
    connections = redis.info("clients")["connected_clients"] - 1  # less this benchmark's own
    memory = f"{resident_bytes(pid) / MB:.0f} | {redis.info('memory')['used_memory_rss'] / MB:.0f}"
    print(f"| {moment} | {seconds:.0f} | {memory} | {connections} | {idle:.1%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="agnews")
    parser.add_argument("--collections", type=int, default=1000)
    parser.add_argument("--documents", type=int, default=100, help="in each")
    options = parser.parse_args()
    rows, chance = corpora.read(options.corpus), random.Random(0)
    print(f"{options.collections:,} collections, each of {options.documents} texts from {options.corpus}\n")
    print("| | Seconds | nearbit, resident MB | Redis, resident MB | Connections | Idle CPU, of one core |")
    print("|---|---|---|---|---|---|")
    with serving("redis") as service:
        tenants = [service.collection(f"tenant{number}") for number in range(options.collections)]
        began = time.monotonic()
        for tenant in tenants:
            sample = chance.sample(rows, options.documents)
            tenant.add([{"id": row["id"], "text": row["text"], "metadata": {"n": n}} for n, row in enumerate(sample)])
        for tenant in tenants:
            wait_for_refits(tenant)
            assert tenant.hit_ids(text=chance.choice(rows)["text"])
        report("Written, fitted and queried", service, time.monotonic() - began)
        service.stop()
        began = time.monotonic()
        service.start()
        report("Restarted", service, time.monotonic() - began)


if __name__ == "__main__":
    main()
