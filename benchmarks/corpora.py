"""Read the corpora, which are not part of the project. docs/benchmarks.md says what the folder holds."""

import csv
import gzip
import json
import os
import random
from collections import defaultdict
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


def split(name, part):
    """Texts and labels, shuffled so that ties do not follow the file's order."""
    rows = read(name.removesuffix("-stripped"), part)
    random.Random(0).shuffle(rows)
    found = texts(rows)
    if name.endswith("-stripped"):
        from sklearn.datasets import _twenty_newsgroups as newsgroups

        for strip in ("header", "footer", "quoting"):
            found = [*map(getattr(newsgroups, f"strip_newsgroup_{strip}"), found)]
    return found, [row["label"] for row in rows]


def judgements(name):
    """A corpus's texts, and the places of those that are relevant to each query. A bug report's query is its place."""
    rows, relevant, has_pairs = read(name), defaultdict(set), name == "bugs_hadoop"
    place = {row["id"]: n for n, row in enumerate(rows)}
    with (folder() / f"{name}.{'pairs' if has_pairs else 'qrels'}.tsv").open() as lines:
        for first, second, *grade in csv.reader(lines, delimiter="\t"):
            if has_pairs:
                relevant[place[first]].add(place[second])
                relevant[place[second]].add(place[first])
            elif int(grade[0]) > 0:
                relevant[first].add(place.get(second, second))
    return texts(rows), dict(relevant)


def stored_and_asked(name, asked=1000):
    """Shuffled texts to store, and others to ask with. A number for a name means that many of `dictionaries`.

    Past its 243,895, each further text is the first half of one entry and the second half of another.
    """
    found, chance = texts(read("dictionaries" if name.isdecimal() else name)), random.Random(1)
    chance.shuffle(found)
    queries, stored = found[:asked], found[asked:]
    if name.isdecimal():
        entries = [text.split() for text in stored]
        while len(stored) < int(name):
            first, second = chance.choice(entries), chance.choice(entries)
            stored.append(" ".join(first[: len(first) // 2] + second[len(second) // 2 :]))
        del stored[int(name) :]
    return stored, queries
