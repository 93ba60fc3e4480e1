"""Hamming balls beside the fastest exact binary index of FAISS, on one thread.

python -m benchmarks.ball [--real] [--count N]
python -m benchmarks.ball --costs    # the constants by which the index chooses between scanning and looking up
"""

import argparse
import time
from functools import partial
from itertools import pairwise

import faiss
import numpy as np

from benchmarks.codes import random_codes, real_codes
from benchmarks.timing import best_times
from sketchcore import HammingIndex
from sketchcore.search import buckets
from sketchcore.search.packed import as_words

BITS, RADII, ROUNDS, QUERIES = 128, range(9), 3, 300
# IndexBinaryHash is the first. Codes within `radius` are within `radius // tables` in some table, so all are exact.
FAISS_TABLES = [(1, 32), (2, 32), (3, 32), (4, 32), (5, 25)]
MOST_PROBES = 3_000


def nearby(codes, radius, rng):
    """Stored codes with up to `radius` bits flipped, so that no ball is empty."""
    bits = np.unpackbits(codes[rng.integers(0, len(codes), QUERIES)], axis=1)
    for row in bits:
        row[rng.choice(BITS, rng.integers(radius + 1), replace=False)] ^= 1
    return np.packbits(bits, axis=1)


def peers(codes):
    """Each index of FAISS in turn, since together they would not fit in memory, and the radii that it suits."""
    for tables, width in FAISS_TABLES:
        peer = faiss.IndexBinaryMultiHash(BITS, tables, width) if tables > 1 else faiss.IndexBinaryHash(BITS, width)
        peer.add(codes)
        yield peer, tables, [r for r in RADII if tables * buckets.probe_count(1, width, r // tables) <= MOST_PROBES]


def on_fresh_queries(work, batches):
    """Repeating a query would find its buckets in the cache."""
    remaining = iter(batches)
    return lambda: work(next(remaining))


def race(index, peer, radius, codes, rng):
    """Seconds a query, ours and FAISS's, with a call each and with one call for all. FAISS's radius is exclusive."""
    checked = nearby(codes, radius, rng)
    (limits, _, rows), (peer_limits, _, peer_rows) = (
        index.balls(checked, radius),
        peer.range_search(checked, radius + 1),
    )
    np.testing.assert_array_equal(limits, peer_limits)
    for start, stop in pairwise(limits):
        np.testing.assert_array_equal(np.sort(rows[start:stop]), np.sort(peer_rows[start:stop]))

    def in_turns(*contenders):
        """Both get the same queries, since a few large balls can be most of the work."""
        batches = [nearby(codes, radius, rng) for _ in range(ROUNDS + 1)]
        times = best_times({work: on_fresh_queries(work, batches) for work in contenders}, ROUNDS)
        return [taken / QUERIES for taken in times.values()]

    single = in_turns(
        lambda queries: [index.ball(query, radius) for query in queries],
        lambda queries: [peer.range_search(query, radius + 1) for query in queries[:, None]],
    )
    return single, in_turns(partial(index.balls, radius=radius), lambda queries: peer.range_search(queries, radius + 1))


def compare(codes):
    rng, index = np.random.default_rng(1), HammingIndex(BITS)
    index.add(codes)
    start = time.perf_counter()
    for query in codes[:5_000]:
        index.ball(query, 0)
    print(f"{len(codes):,} codes. The first 5,000 balls, which build the tables: {time.perf_counter() - start:.1f} s")

    singles, batches = ({radius: [] for radius in RADII} for _ in range(2))
    for peer, tables, radii in peers(codes):
        for radius in radii:
            peer.nflip = radius // tables
            for results, (ours, theirs) in zip((singles, batches), race(index, peer, radius, codes, rng), strict=True):
                results[radius].append((theirs, ours, tables))
        del peer

    print("Times are µs a query.\n")
    print(
        "| Radius | `ball` | FAISS | Its tables | Ratio | `balls` | FAISS | Its tables | Ratio |\n" + "|---" * 9 + "|"
    )
    for radius in RADII:
        cells = [
            f"{ours * 1e6:.2f} | {theirs * 1e6:.2f} | {tables} | {theirs / ours:.1f}x"
            for theirs, ours, tables in (min(singles[radius]), min(batches[radius]))
        ]
        print(f"| {radius} | {' | '.join(cells)} |")


def costs(count):
    """Probes are timed on random codes, with a few candidates each; candidates where 1% share a bucket."""
    codes, rng = random_codes(count), np.random.default_rng(1)
    index, (tables, width, slots) = HammingIndex(BITS), buckets.Layout.of(BITS, count)
    index.add(codes)
    live, covered, radius = np.full(count // 8 + 1, 255, np.uint8), np.zeros(1, np.int64), 14

    def seconds(work, codes):
        batches = [nearby(codes, 0, rng)[:30] for _ in range(ROUNDS + 1)]
        timed = on_fresh_queries(lambda queries: [work(query) for query in queries], batches)
        return best_times({"work": timed}, ROUNDS)["work"] / 30

    def look_up(codes):
        words = as_words(codes)
        filed = buckets.Tables(words, BITS, count)
        return seconds(lambda query: filed.within(words, live, as_words(query[None]), radius, np.inf, covered), codes)

    build = best_times({"build": partial(buckets.Tables, as_words(codes), BITS, count)}, 1)["build"]
    probe = look_up(codes) / buckets.probe_count(tables, width, radius)
    crowded = codes.copy()
    crowded[:, :4] = crowded[rng.integers(0, 100, count), :4]
    candidate = (look_up(crowded) - look_up(codes)) / (count / 100)
    scan = seconds(partial(index.ball, radius=30), codes)
    print(
        f"{count:,} codes, in ns: SCAN_A_BIT {scan / count / BITS * 1e9:.4f}, "
        f"PROBE {(probe - candidate * count / slots) * 1e9:.1f}, CANDIDATE {candidate * 1e9:.1f}, "
        f"FILE_A_ROW {build / tables / count * 1e9:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, help="by default 10 million random codes, or 1 million real")
    parser.add_argument("--real", action="store_true", help="codes of texts, not random ones")
    parser.add_argument("--costs", action="store_true")
    options = parser.parse_args()
    faiss.omp_set_num_threads(1)
    if options.costs:
        for count in (250_000, 1_000_000, 10_000_000):
            costs(count)
    else:
        compare(real_codes(options.count or 10**6) if options.real else random_codes(options.count or 10**7))


if __name__ == "__main__":
    main()
