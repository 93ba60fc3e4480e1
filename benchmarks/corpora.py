"""Read the corpora, which are not part of the project. docs/benchmarks.md says what the folder holds."""

import gzip
import json
import os
from pathlib import Path


def folder():
    if "NEARBIT_CORPORA" not in os.environ:
        raise SystemExit("Set NEARBIT_CORPORA to the folder of corpora; docs/benchmarks.md describes it.")
    return Path(os.environ["NEARBIT_CORPORA"])


def read(name, split=None):
    """The rows of a corpus, each {"id", "text", "label"?, "split"?}."""
    with gzip.open(folder() / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if split in (None, row.get("split"))]


def texts(rows):
    return [row["text"] for row in rows]
