"""Finding copies: against brute force, beside datasketch's MinHash LSH, at scale, and over HTTP. One thread.

python -m benchmarks.duplicates [accuracy] [speed] [scaling] [service]
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import corpora
from benchmarks.timing import best_times
from sketchcore.copies import find_copies
from tests.support.copies import greedy_originals, jaccard, reworded, shingle_set
from tests.support.servers import Service

THRESHOLDS = 0.5, 0.8, 0.9
# A program that does the job of `nearbit dedup`. CRC-32 in place of the default SHA-1 is its fastest setting.
DATASKETCH = """
import json, sys, zlib
from datasketch import MinHash, MinHashLSH

def shingles(text):
    words = text.lower().encode().split()
    return map(b" ".join, zip(words, words[1:], words[2:]))

def kept(texts, threshold):
    index, verdicts = MinHashLSH(threshold, num_perm=128), []
    for key, sketch in enumerate(MinHash.generator(map(shingles, texts), num_perm=128, hashfunc=zlib.crc32)):
        verdicts.append(not index.query(sketch))
        if verdicts[-1]:
            index.insert(key, sketch, check_duplication=False)
    return verdicts

if __name__ == "__main__":
    with open(sys.argv[1]) as source, open(sys.argv[2], "w") as output:
        lines = source.readlines()
        verdicts = kept([json.loads(line)["text"] for line in lines], 0.8)
        output.writelines(line for line, keep in zip(lines, verdicts) if keep)
"""


def similar_pairs(texts, least):
    """The Jaccard similarity of every (later, earlier) pair that reaches `least`, by a sparse matrix product."""
    numbers = {}
    rows = [[numbers.setdefault(shingle, len(numbers)) for shingle in shingle_set(text)] for text in texts]
    sizes = np.array([len(row) for row in rows])
    matrix = sparse.csr_array((np.ones(sizes.sum(), np.int32), np.concatenate(rows), np.r_[0, sizes.cumsum()]))
    transposed, pairs = matrix.T.tocsr(), {}
    for first in range(0, len(texts), 500):
        shared = (matrix[first : first + 500] @ transposed).tocoo()
        later, earlier = shared.row + first, shared.col
        similarity = shared.data / (sizes[later] + sizes[earlier] - shared.data)
        for at in np.flatnonzero((earlier < later) & (similarity >= least)):
            pairs[int(later[at]), int(earlier[at])] = similarity[at]
    return pairs


def accuracy(texts):
    pairs = similar_pairs(texts, min(THRESHOLDS))
    print("| threshold | copies | recall | false pairs | datasketch's recall | its texts wrongly dropped |")
    print("|---|---|---|---|---|---|")
    for threshold in THRESHOLDS:
        expected = np.array(greedy_originals(len(texts), [pair for pair in pairs if pairs[pair] >= threshold]))
        originals, similarities = find_copies(texts, threshold)
        found = {(copy, originals[copy]): similarities[copy] for copy in np.flatnonzero(originals >= 0)}
        false = sum(similarity < threshold or pairs.get(pair) != similarity for pair, similarity in found.items())
        copies, dropped = expected >= 0, ~np.array(datasketch_kept()(texts, threshold))
        print(
            f"| {threshold} | {copies.sum()} | {(originals == expected)[copies].mean():.3f} | {false} "
            f"| {dropped[copies].mean():.3f} | {dropped[~copies].sum()} |"
        )


def datasketch_kept():
    exec(DATASKETCH, program := {"__name__": "peer"})
    return program["kept"]


def speed(texts):
    print("| threshold 0.8 | nearbit, s | datasketch, s | ratio |\n|---|---|---|---|")

    def race(name, ours, theirs):
        ours, theirs = best_times({"ours": ours, "theirs": theirs}, rounds=2).values()
        print(f"| {name} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}x |")

    race("20ng, library", partial(find_copies, texts), partial(datasketch_kept(), texts, 0.8))
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")

        def command(*arguments):
            output.unlink(missing_ok=True)
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

        ours = partial(command, "-m", "nearbit", "dedup", source, "--output", output)
        for name in ("20ng", "dictionaries"):
            source.write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in corpora.read(name)))
            race(f"{name}, command with start-up", ours, partial(command, "-c", DATASKETCH, source, output))


def made_up(count, own_words, boilerplate=0, skew=1):
    """Random words, by default with Zipf's frequencies, after `boilerplate` words that all texts share."""
    rng = np.random.default_rng(0)
    words, weights = np.array([f"w{rank}" for rank in range(100_000)], object), 1 / np.arange(1, 100_001) ** skew
    start = [f"b{place}" for place in range(boilerplate)]
    chosen = rng.choice(words, (count, own_words), p=weights / weights.sum())
    return [" ".join(start + row.tolist()) for row in chosen]


def scaling(_):
    """The last 1,000 texts are planted copies of texts from all over, with a similarity of 0.81."""
    counts = 10_000, 100_000, 1_000_000
    kinds = {
        "40 random words": lambda count: made_up(count, 40),
        "a tenth are the same": lambda count: made_up(count - count // 10, 40) + made_up(1, 41) * (count // 10),
        "30 words of boilerplate, 10 of their own": lambda count: made_up(count, 10, boilerplate=30),
        "34 of boilerplate, 6 rare ones": lambda count: made_up(count, 6, boilerplate=34, skew=0),
    }
    print("| µs a text | " + " | ".join(f"{count:,}" for count in counts) + " | planted copies found |")
    print("|---|---|---|---|---|")
    for name, make in kinds.items():
        cells = []
        for count in counts:
            texts = make(count)
            sources = texts[:: count // 1000]
            planted = [reworded(text, 4, f"{place}/") for place, text in enumerate(sources)]
            planted = [copy for copy, source in zip(planted, sources, strict=True) if jaccard(copy, source) >= 0.8]
            start = time.process_time()
            originals = find_copies(texts + planted).originals
            cells.append(f"{(time.process_time() - start) / len(originals) * 1e6:.1f}")
        print(f"| {name} | {' | '.join(cells)} | {(originals[count:] >= 0).mean():.3f} |", flush=True)


def service(texts):
    documents = [{"id": number, "text": text} for number, text in enumerate(texts)]
    stored, later = documents[:-600], iter(documents[-600:])
    queries = [" ".join(text.split()[:60]) for text in texts[:200]]

    def clocks():
        """The time, and the processor time of the server, which Linux counts in hundredths of a second."""
        user, system = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return np.array([time.perf_counter(), (int(user) + int(system)) / 100])

    def report(name, work, calls=1):
        start = clocks()
        for call in range(calls):
            work(call)
        elapsed, busy = (clocks() - start) / calls * 1000
        print(f"| {name} | {elapsed:,.1f} | {busy:,.1f} |", flush=True)

    print("| 20ng over HTTP, SQLite, one connection | ms | the server's CPU, ms |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), Path(folder, "data")) as server:
        plain, skipping = (server.collection(name).create(auto_fit=False) for name in ("plain", "skipping"))

        def add(collection, documents, **options):
            for first in range(0, len(documents), 1000):
                collection.call("POST", "/documents", params=options, json={"documents": documents[first:][:1000]})

        report("add all, 1,000 a request", lambda _: add(plain, stored))
        report("the same with `skip_duplicates`", lambda _: add(skipping, stored, skip_duplicates=0.8))
        report("add one", lambda _: add(plain, [next(later)]), 300)
        report("the same with `skip_duplicates`", lambda _: add(skipping, [next(later)], skip_duplicates=0.8), 300)
        plain.fit()
        report("`/duplicates` for a text, first use", lambda _: plain.post("duplicates", text=texts[0]))
        report("`/duplicates` for a text", lambda call: plain.post("duplicates", text=texts[call]), 200)
        report("`/duplicates` for the collection", lambda _: plain.post("duplicates"))
        report("`search`", lambda call: plain.post("search", text=queries[call]), 200)
        report("the same with `distinct`", lambda call: plain.post("search", text=queries[call], distinct=0.8), 200)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, scaling, service)}
    news = corpora.texts(corpora.read("20ng"))
    find_copies(news[:10])
    for name in sys.argv[1:] or parts:
        parts[name](news)
        print()
