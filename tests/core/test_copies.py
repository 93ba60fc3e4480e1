import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchcore.copies import find_copies
from sketchcore.copies.bands import MOST_CANDIDATES, NO_SCOPE, BandTable, Rows, bands_for
from sketchcore.copies.fingerprints import MINIMA, fingerprints_of, least_agreement, resembling
from sketchcore.copies.sieve import sift
from sketchcore.counter_hash import draw, mix
from sketchcore.text.shingles import Shingles
from tests.support.copies import greedy_originals, jaccard, passage, reworded, shingle_set

ORDER = "Thank you for your purchase, we have now shipped order"
PIECES = [
    *"ab AB  1-+#>?.,:!\n\0@[`{éßİ打印ก\u0e49\u0301。，\u2028\u00ad\ud800😀",
    "a b c d e f g h i j ",
    "打印机" * 7,
]
odd_texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def originals(*texts, **options):
    return find_copies(texts, **options).originals.tolist()


def fingerprints(texts):
    return fingerprints_of(Shingles.of(texts))


def rows_of(texts):
    return Rows(fingerprints(texts), np.zeros(len(texts), np.int64), np.ones(len(texts), np.bool_))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(odd_texts, odd_texts, odd_texts)
def test_shingles_and_similarity_match_plain_python(shared, one, other):
    texts = [shared + one, shared + other]
    shingles = Shingles.of(texts)
    distinct = [len(set(own)) for own in np.split(shingles.hashes, shingles.offsets[1:-1])]
    assert distinct == [len(shingle_set(text)) for text in texts]
    assert shingles.similarities(np.array([0]), shingles, np.array([1])).tolist() == [jaccard(*texts)]


def test_fingerprints_match_numpy():
    shingles = Shingles.of([passage(0)])
    multipliers = np.array([draw(np.uint64(0), lane) | 1 for lane in range(MINIMA)], np.uint64).astype(np.uint32)
    minima = np.outer(shingles.hashes.astype(np.uint32), multipliers).min(axis=0)
    digest = int(shingles.hashes.sum()) | 1
    expected = [mix(np.uint64(least)) for least in minima] + [digest >> shift for shift in range(0, 64, 16)]
    assert fingerprints_of(shingles).tolist() == [[lane % 2**16 for lane in expected]]


def test_fingerprints_agree_as_independent_minhashes_would():
    texts = [passage(seed) for seed in range(1000)]
    equal = (fingerprints(texts) == fingerprints([reworded(text, 20, f"{n}/") for n, text in enumerate(texts)]))[
        :, :MINIMA
    ].sum(axis=1)
    assert equal.mean() == pytest.approx(MINIMA / 2, abs=1)
    assert equal.var() == pytest.approx(MINIMA / 4, rel=0.2)


def test_the_scan_matches_numpy():
    rows = fingerprints([reworded(passage(0), count) for count in range(60)])
    eligible = np.arange(60) % 3 > 0
    expected = np.flatnonzero(eligible & ((rows == rows[0]).sum(axis=1) >= least_agreement(0.8)))
    assert 0 < len(expected) < eligible.sum()
    assert resembling(rows, eligible, rows[0], 0.8).tolist() == expected.tolist()


@pytest.mark.parametrize("threshold", [0.5, 0.65, 0.8, 0.9, 1])
def test_copies_match_brute_force(threshold):
    chance = random.Random(0)
    texts = [reworded(passage(chance.randrange(40)), chance.randrange(25), chance.choice("ab")) for _ in range(300)]
    sets = [shingle_set(text) for text in texts]
    pairs = [
        (b, a) for a, b in combinations(range(300), 2) if len(sets[a] & sets[b]) / len(sets[a] | sets[b]) >= threshold
    ]
    found, similarities = find_copies(texts, threshold)
    assert pairs
    assert found.tolist() == greedy_originals(300, pairs)
    assert similarities.tolist() == [jaccard(texts[at], texts[to]) if to >= 0 else 0 for at, to in enumerate(found)]


@pytest.mark.parametrize(("threshold", "count"), [(0.5, 20), (0.6, 15), (0.875, 4)])
def test_pairs_right_at_the_threshold_are_found_and_none_below(threshold, count):
    texts = [passage(seed) for seed in range(2000)]
    at, below = (
        find_copies(texts + [reworded(text, n, f"{at}/") for at, text in enumerate(texts)], threshold)
        for n in (count, count + 1)
    )
    assert (at.originals[2000:] == np.arange(2000)).mean() >= 0.99
    assert (below.originals == -1).all()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Printer  jams.", "printer jams"),
        ("café", "cafe\u0301"),
        ("STRASSE", "straße"),
        ("打印机坏了。", "打印机 坏了"),
        ("pay\u00a0now", "pay\nnow"),
    ],
)
def test_case_spacing_and_normal_form_do_not_matter(one, other):
    assert originals(one, other) == [-1, 0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("balance -100", "balance 100"),
        ("C#", "C++"),
        ("a < b", "a > b"),
        ("1.5 kg", "1,5 kg"),
        ("5 €", "5 $"),
        ("great 😀", "great 😡"),
        ("printer jams", "printers jam"),
        ("dog bites man", "man bites dog"),
        ("x\ud800", "x\ud801"),
        (f"{ORDER} 10041", f"{ORDER} 10042"),
        (f"{'- ' * 30}{ORDER} 10041", f"{'- ' * 30}{ORDER} 10042"),
        ("感谢您的购买我们今天已经发出了您的订单号码是10041", "感谢您的购买我们今天已经发出了您的订单号码是10042"),
        ("", ""),
        (" \n", " \n"),
        ("?!", "?!"),
    ],
)
def test_in_doubt_both_are_kept(one, other):
    assert originals(one, other, threshold=0.5) == [-1, -1]


def test_near_copies_begin_at_twenty_words():
    assert [originals(passage(0, n), reworded(passage(0, n), 1))[1] for n in (19, 20)] == [-1, 0]


def test_copies_point_to_the_earliest_and_form_no_chain():
    text = passage(0)
    assert originals("yes", "no", "yes", "yes") == [-1, -1, 0, 0]
    assert originals(text, reworded(text, 5), f"{passage(1, 5)} {reworded(text, 5)}") == [-1, 0, -1]


def test_copies_share_a_scope():
    assert originals(*["yes"] * 5, scopes=[-1, -2, None, -2, None]) == [-1, -1, -1, 1, 2]
    assert originals(*["yes"] * 2000, scopes=[*range(1000)] * 2) == [-1] * 1000 + [*range(1000)]


def test_protected_texts_are_kept_and_come_first():
    assert sift(Shingles.of(["a"] * 3), 0.8, protected=np.array([False, True, True])).originals.tolist() == [1, -1, -1]


def test_texts_are_read_once_in_chunks():
    assert originals() == []
    assert find_copies(f"row {n % 9000}" for n in range(20_000)).originals[9000:].tolist() == [
        *range(9000),
        *range(2000),
    ]


def test_copies_are_found_in_a_crowd_that_shares_boilerplate():
    texts = [f"{passage(0, 45)} {passage(seed, 17)}" for seed in range(1, 5001)]
    found = find_copies(texts + [reworded(text, 4) for text in texts] + texts).originals.reshape(3, -1)
    assert (found[0] == -1).all()
    assert (found[1] == np.arange(5000)).mean() >= 0.99
    assert (found[2] == np.arange(5000)).all()


def test_a_table_proposes_few_rows_and_only_live_ones_in_scope():
    rows, table = rows_of([passage(0)] * 1000), BandTable.empty(bands_for(0.8), 1000)
    table.add(rows, np.arange(1000))

    def proposed(scope=0):
        return table.candidates(rows, rows.fingerprints[:1], np.array([scope]), 0.8)[:, 1].tolist()

    assert proposed()[0] == 0
    assert len(proposed()) <= MOST_CANDIDATES
    assert proposed(1) == proposed(NO_SCOPE) == []
    rows.live[np.arange(1000) != 700] = False
    assert proposed() == [700]
    with pytest.raises(ValueError, match="room"):
        table.add(rows, np.arange(1))


def test_dead_rows_do_not_crowd_out_their_successor():
    rows, table = rows_of([passage(0)] * 300), BandTable.empty(bands_for(0.5), 300)
    for row in range(300):
        rows.live[:row] = False
        table.add(rows, np.array([row]))
    assert table.candidates(rows, fingerprints([reworded(passage(0), 18)]), rows.scopes[:1], 0.5).tolist() == [[0, 299]]


@pytest.mark.parametrize("threshold", [0.49, 1.01, 80, float("nan")])
def test_a_threshold_out_of_range_is_refused(threshold):
    with pytest.raises(ValueError, match=r"from 0\.5 to 1"):
        find_copies(["a"], threshold)


def test_mistaken_arguments_are_refused():
    with pytest.raises(ValueError, match="one scope for each text"):
        find_copies(["a", "b"], scopes=[1])
    with pytest.raises(TypeError, match="not one string"):
        find_copies("text")
