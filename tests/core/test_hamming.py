"""HammingIndex against a plain NumPy twin."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from threading import Barrier, get_ident

import numpy as np
import pytest

from sketchcore import HammingIndex
from sketchcore.cores import over_slices
from sketchcore.search import buckets, scan
from sketchcore.search.packed import as_words, bit_field

LENGTHS = [32, 40, 64, 128, 136, 248, 256, 1016, 1024]


def random_codes(rng, count, bits):
    return rng.integers(0, 256, (count, bits // 8), np.uint8)


def clustered_codes(rng, count, bits):
    """Noisy copies of a few centres, among them the codes of all zeros and of all ones."""
    centres = rng.random((12, bits)) < np.array([0, 1, *[0.5] * 10])[:, None]
    noise = rng.random((count, bits)) < rng.choice([0, 2 / bits, 8 / bits, 0.3], (count, 1))
    return np.packbits(centres[np.arange(count) % 12] ^ noise, axis=1)


def index_of(codes):
    index = HammingIndex(8 * codes.shape[1])
    index.add(codes)
    return index


def twin_ball(codes, code, radius, eligible=True):
    distances = np.bitwise_count(codes ^ code).sum(axis=1, dtype=int)
    rows = np.flatnonzero((distances <= radius) & eligible)
    rows = rows[np.argsort(distances[rows], kind="stable")]
    return distances[rows], rows


def twin_balls(codes, queries, radius, eligible=True):
    distances, rows = zip(*(twin_ball(codes, query, radius, eligible) for query in queries), strict=True)
    return np.cumsum([0, *map(len, rows)]), np.concatenate(distances), np.concatenate(rows)


def twin_search(codes, queries, k, eligible=True):
    distances, rows = np.full((len(queries), k), 2**31 - 1), np.full((len(queries), k), -1)
    for number, query in enumerate(queries):
        near, found = twin_ball(codes, query, np.inf, eligible)
        distances[number, : len(near)], rows[number, : len(near)] = near[:k], found[:k]
    return distances, rows


def assert_same(result, expected):
    for found, wanted in zip(result, expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
    assert (result[-2].dtype, result[-1].dtype) == (np.int32, np.int64)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def work(monkeypatch):
    """Records how many rows each build files, and how many each ball scans."""
    log = {"filed": [], "scanned": []}
    build, within = buckets.Tables.__init__, scan.Planes.within

    def logged_build(self, codes, bits, count):
        log["filed"].append(count)
        build(self, codes, bits, count)

    def logged_within(self, codes, eligible, starts, stop, queries, radius):
        log["scanned"].extend((stop - starts).tolist())
        return within(self, codes, eligible, starts, stop, queries, radius)

    monkeypatch.setattr(buckets.Tables, "__init__", logged_build)
    monkeypatch.setattr(scan.Planes, "within", logged_within)
    return log


@pytest.mark.parametrize("bits", LENGTHS)
@pytest.mark.parametrize("make", [random_codes, clustered_codes])
def test_search_and_ball_match_the_twin(rng, bits, make):
    codes = make(rng, 1_700, bits)
    index, queries = index_of(codes), np.concatenate([codes[:6], ~codes[:2], random_codes(rng, 2, bits)])
    for k in (1, 10, 600, 1_700, 2_000):
        assert_same(index.search(queries, k), twin_search(codes, queries, k))
        assert_same(index.search(queries[:1], k), twin_search(codes, queries[:1], k))
    for radius in (0, 3, bits // 2, bits - 1, bits, 10**30):
        assert_same(index.balls(queries, radius), twin_balls(codes, queries, radius))
        for query in queries:
            assert_same(index.ball(query, radius), twin_ball(codes, query, radius))


@pytest.mark.parametrize("bits", LENGTHS)
def test_codes_and_distances_of_given_rows(rng, bits):
    codes, rows = random_codes(rng, 100, bits), rng.integers(0, 100, 50)
    index = index_of(codes)
    index.remove(rows[:5])
    np.testing.assert_array_equal(index.codes(rows), codes[rows])
    np.testing.assert_array_equal(index.distances(codes[0], rows), np.bitwise_count(codes[rows] ^ codes[0]).sum(axis=1))
    assert index.codes([]).shape == (0, bits // 8)


def test_fields_may_straddle_words(rng):
    codes = random_codes(rng, 1, 136)
    whole = int.from_bytes(codes.tobytes(), "little")
    for start in range(136 - 27 + 1):
        assert bit_field(as_words(codes), 0, start, 27) == whole >> start & 2**27 - 1


@pytest.mark.parametrize("share", [0, 0.002, 0.5, 1])
def test_adds_removals_and_masks_in_any_mix(rng, share):
    codes, live = clustered_codes(rng, 3_000, 72), np.ones(3_000, bool)
    index, added = HammingIndex(72), 0
    for size in (0, 1, 1, 5, 2, 502, 1, 1, 0, 1_024, 7, 1_456):
        index.add(codes[added : added + size])
        added += size
        doomed = rng.integers(0, added or 1, added // 10)
        index.remove(doomed)
        live[doomed] = False
        mask = rng.random(added) < share
        eligible = live[:added] & mask
        assert len(index) == live[:added].sum()
        assert_same(index.search(codes[:3], 20), twin_search(codes[:added], codes[:3], 20, live[:added]))
        assert_same(index.search(codes[:3], 20, mask), twin_search(codes[:added], codes[:3], 20, eligible))
        assert_same(index.ball(codes[2], 30, mask), twin_ball(codes[:added], codes[2], 30, eligible))


@pytest.mark.parametrize("k", [1, 7, 10_000])
def test_equal_codes_go_to_the_lower_rows(k):
    codes = np.full((100_000, 16), 90, np.uint8)
    queries = np.stack([codes[0], ~codes[0]])
    assert_same(index_of(codes).search(queries, k), twin_search(codes, queries, k))


@pytest.mark.parametrize("k", [1, 3, 40, 100])
def test_rows_that_come_ever_nearer_overflow_nothing(k):
    codes = np.packbits(np.tri(129, 128, -1, bool)[::-1].repeat(40, axis=0), axis=1)
    assert_same(index_of(codes).search(codes[-2:], k), twin_search(codes, codes[-2:], k))


@pytest.mark.parametrize("k", [5, 40, 300])
def test_a_misleading_sample_loses_nothing(rng, k):
    """Near rows recur with each period in turn, so at some period the sample holds them all and guesses too low."""
    codes = random_codes(rng, 4_000, 64)
    for period in range(8, 50):
        planted = codes.copy()
        planted[period // 2 :: period][: k - 1] = codes[0]
        planted[0] = ~codes[0]
        assert_same(index_of(planted).search(codes[:3], k), twin_search(planted, codes[:3], k))


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_a_large_batch_on_any_number_of_threads(rng, threads):
    codes, queries = random_codes(rng, 1_000, 128), random_codes(rng, 301, 128)
    assert_same(index_of(codes).search(queries, 5, threads=threads), twin_search(codes, queries, 5))
    assert index_of(codes).search(queries[:0], 5, threads=threads)[1].shape == (0, 5)


@pytest.mark.parametrize("count", [0, 1, 7, 64, 65, 1_000])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_slices_cover_the_rows_in_order(count, threads):
    slices = over_slices(lambda some: range(count)[some], count, threads, most=64)
    assert [row for rows in slices for row in rows] == list(range(count))
    assert max(map(len, slices)) <= 64


def test_an_error_on_another_thread_reaches_the_caller():
    both, caller = Barrier(2, timeout=30), get_ident()

    def fail_elsewhere(some):
        both.wait()
        if get_ident() != caller:
            raise MemoryError

    with pytest.raises(MemoryError):
        over_slices(fail_elsewhere, 2, threads=2)


def test_no_codes_have_no_balls(rng):
    codes = random_codes(rng, 3, 128)
    assert_same(index_of(codes).balls(codes[:0], 5), ([0], [], []))
    assert_same(HammingIndex().balls(codes, 5), ([0, 0, 0, 0], [], []))


def test_arrays_of_any_layout_are_read_and_never_kept(rng):
    codes = np.asfortranarray(random_codes(rng, 50, 64))
    index, original = index_of(codes[::2]), codes[::2].copy()
    codes[:] = 0
    query, mask = np.frombuffer(original[3].tobytes(), np.uint8), (np.arange(50) % 4 == 2)[::2]
    assert_same(index.ball(query, np.uint8(32), mask), twin_ball(original, query, 32, mask))


@pytest.mark.parametrize(
    ("bits", "size", "tables"), [(32, 70_000, 1), (40, 3_000, 3), (128, 3_000, 5), (1024, 3_000, 5)]
)
def test_look_ups_match_the_twin(rng, monkeypatch, work, bits, size, tables):
    monkeypatch.setattr(buckets, "SCAN_A_BIT", 1e9)
    codes, live, mask = clustered_codes(rng, size, bits), rng.random(size) < 0.9, rng.random(size) < 0.5
    index = index_of(codes)
    index.remove(np.flatnonzero(~live))
    for radius in range(4 * tables):
        for query in codes[:4]:
            assert_same(index.ball(query, radius), twin_ball(codes, query, radius, live))
            assert_same(index.ball(query, radius, mask), twin_ball(codes, query, radius, live & mask))
        assert_same(index.balls(codes[:9], radius, mask), twin_balls(codes, codes[:9], radius, live & mask))
    assert buckets.Layout.of(bits, size).tables == tables
    assert work == {"filed": [size], "scanned": []}


def ask_until_built(index, code, work):
    builds, asked = len(work["filed"]), 0
    while len(work["filed"]) == builds and asked < 20_000:
        index.ball(code, 2)
        asked += 1
    return asked


def test_the_cheaper_path_is_taken(rng, work):
    codes = random_codes(rng, 60_000, 128)
    codes[-20_000:] = codes[-1]
    index = index_of(codes)

    def rows_scanned(code, radius):
        work["scanned"].clear()
        assert_same(index.ball(code, radius), twin_ball(codes, code, radius))
        return sum(work["scanned"])

    for _ in range(2_000):
        index.ball(codes[0], 30)
    assert rows_scanned(codes[0], 2) == 60_000
    assert work["filed"] == [], "neither wide balls nor one small one pay for tables"
    assert 50 < ask_until_built(index, codes[0], work) < 2_000
    assert rows_scanned(codes[0], 2) == 0
    assert rows_scanned(codes[0], 30) == 60_000, "too many buckets"
    assert rows_scanned(codes[-1], 2) == 60_000, "too full a bucket"


def test_each_ball_of_a_batch_takes_its_own_path(rng, work):
    codes, mask = random_codes(rng, 61_000, 128), rng.random(61_000) < 0.5
    codes[1::3] = codes[1]
    codes[-100:] = codes[:100]
    index, queries = index_of(codes[:60_000]), codes[[1, *range(0, 390, 3), 4]]
    index.balls(codes[:3_000:3], 2)
    index.add(codes[60_000:])
    work["scanned"].clear()
    assert_same(index.balls(queries, 2, mask), twin_balls(codes, queries, 2, mask))
    assert work == {"filed": [60_000], "scanned": [61_000, *[1_000] * 130, 61_000]}


def test_a_small_index_never_builds_tables(rng, work):
    codes = random_codes(rng, 5_000, 128)
    ask_until_built(index_of(codes), codes[0], work)
    assert work["filed"] == []


def test_tables_follow_adds_and_removals(rng, work):
    codes = np.tile(random_codes(rng, 20_001, 128), (3, 1))
    index = index_of(codes[:40_002])
    ask_until_built(index, codes[0], work)
    index.add(codes[40_002:])
    index.remove([0, 60_002])
    for expected_scans in ([20_001] * 2, []):
        work["scanned"].clear()
        assert index.ball(codes[0], 2)[1].tolist() == [20_001, 40_002]
        assert index.ball(codes[-1], 2)[1].tolist() == [20_000, 40_001]
        assert work["scanned"] == expected_scans
        ask_until_built(index, codes[0], work)
    assert work["filed"] == [40_002, 60_003]


def test_concurrent_readers_build_once(rng, work):
    codes = random_codes(rng, 200_000, 128)
    index = index_of(codes)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda code: index.ball(code, 1)[1].tolist(), codes[:3_000]))
    assert found == [[row] for row in range(3_000)]
    assert work["filed"] == [200_000]


@pytest.mark.parametrize("copy", [deepcopy, lambda index: pickle.loads(pickle.dumps(index))])
def test_a_copy_is_independent(rng, copy):
    codes = random_codes(rng, 600, 128)
    index = index_of(codes)
    other = copy(index)
    index.remove([0])
    assert_same(other.ball(codes[0], 60), twin_ball(codes, codes[0], 60))


def test_small_indexes_are_small(rng):
    codes = random_codes(rng, 10, 128)
    index_of(codes)
    tracemalloc.start()
    indexes = [HammingIndex() for _ in range(100)]
    empty = tracemalloc.get_traced_memory()[0]
    for index in indexes:
        index.add(codes)
    filled = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert empty < 100 * 2_000
    assert filled < 100 * 12_000


CODES = np.zeros((3, 16), np.uint8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda index: HammingIndex(24), ValueError, "from 32 to 1024"),
        (lambda index: HammingIndex(100), ValueError, "multiple of 8"),
        (lambda index: HammingIndex(1032), ValueError, "from 32 to 1024"),
        (lambda index: index.add(CODES[0]), ValueError, r"shape \(n, 16\)"),
        (lambda index: index.add(CODES.astype(int)), ValueError, "must be uint8"),
        (lambda index: index.add(np.zeros((3, 128), np.uint8)), ValueError, "packbits"),
        (lambda index: index.add(np.broadcast_to(CODES[0], (2**32, 16))), ValueError, "at most 4,294,967,295"),
        (lambda index: index.remove([0, 3]), IndexError, "no row 3"),
        (lambda index: index.remove([True, False, True]), ValueError, "integers"),
        (lambda index: index.codes([-1]), IndexError, "no row -1"),
        (lambda index: index.distances(CODES[0], [0.5]), ValueError, "integers"),
        (lambda index: index.search(CODES, 0), ValueError, "k must be at least 1"),
        (lambda index: index.search(CODES, 1.5), TypeError, "integer"),
        (lambda index: index.search(CODES, 1, threads=0), ValueError, "threads must be at least 1"),
        (lambda index: index.search(CODES, 1, np.ones(2, bool)), ValueError, "each of the 3 rows"),
        (lambda index: index.ball(CODES[0], 1, np.arange(3)), ValueError, "a bool for each"),
        (lambda index: index.ball(CODES, 1), ValueError, r"shape \(16,\)"),
        (lambda index: index.ball(CODES[0], -1), ValueError, "radius must be at least 0"),
        (lambda index: index.balls(CODES[0], 1), ValueError, r"shape \(n, 16\)"),
        (lambda index: index.balls(CODES, -1), ValueError, "radius must be at least 0"),
        (lambda index: index.balls(CODES, 1, np.ones(2, bool)), ValueError, "each of the 3 rows"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, error, message):
    index = index_of(CODES)
    with pytest.raises(error, match=message):
        call(index)
    assert index.search(CODES[:1], 4)[1].tolist() == [[0, 1, 2, -1]]


def test_the_portable_adder_matches_the_twin(tmp_path):
    """With AVX-512 the other tests never reach the code that every other CPU runs."""
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = f"""
import runpy, sys, numpy
tests = runpy.run_path({__file__!r})
for bits in (128, 1024):
    tests["test_search_and_ball_match_the_twin"](numpy.random.default_rng(0), bits, tests["clustered_codes"])
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
