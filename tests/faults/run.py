"""The long fault run: python -m tests.faults.run [--rounds N]. It stops at the first broken promise."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.faults.ledger import WRITES
from tests.faults.rigs import RIGS, SLOW_FAULTS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=36, help="how often each fault of a store is suffered")
    parser.add_argument("--slow-rounds", type=int, default=5, help="the same for killed workers and trimmed logs")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--stores", nargs="+", choices=RIGS, default=RIGS)
    options = parser.parse_args()
    directory = Path(tempfile.mkdtemp(prefix="nearbit-faults-"))
    print(f"If this fails, the logs and data stay in {directory}")
    print("| Store | Faults | Writes acknowledged | Refused as full | In doubt | Of those, applied | Seconds |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for store in options.stores:
        with RIGS[store](directory / store, options.workers, options.seed) as rig:
            times = {fault: options.slow_rounds if fault in SLOW_FAULTS else options.rounds for fault in rig.faults}
            began, faults = time.monotonic(), [*Counter(times).elements()]
            random.Random(options.seed).shuffle(faults)
            for number, fault in enumerate(faults, 1):
                print(f"{store}: {number} of {len(faults)}, {fault}", file=sys.stderr)
                rig.suffer(fault)
            tally = rig.ledger.tally
            figures = len(faults), sum(tally[kind] for kind in WRITES), tally["refused as full"], tally["in doubt"]
            figures += tally["in doubt, and applied"], round(time.monotonic() - began)
        print(f"| {store} |", " | ".join(f"{figure:,}" for figure in figures), "|", flush=True)
    shutil.rmtree(directory)
    print("Every audit passed.")


if __name__ == "__main__":
    main()
