"""Repeat the experiment of Hromada (2014) on the test posts of 20 Newsgroups, and draw its two figures."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot

from benchmarks import corpora
from sketchcore import HammingIndex, TextHasher

BITS, SEEDS = 128, (0, 1, 2)
PAIR = ("comp.graphics/39638", "comp.graphics/39078")
FIGURES = Path(__file__).parents[1] / "docs" / "images" / "paper.png"


def curves(codes, labels):
    """For each radius: the number of clean queries, the mean precision of non-empty balls, and the mean recall."""
    index = HammingIndex(BITS)
    index.add(codes)
    right, found = np.zeros((2, len(codes), BITS + 1))
    for query, code in enumerate(codes):
        distances, rows = index.ball(code, BITS)
        others = rows != query
        found[query] = np.bincount(distances[others], minlength=BITS + 1).cumsum()
        right[query] = np.bincount(distances[others & (labels[rows] == labels[query])], minlength=BITS + 1).cumsum()
    clean = ((right > 0) & (right == found)).sum(axis=0)
    precision = (right / found.clip(1)).sum(axis=0) / (found > 0).sum(axis=0).clip(1)
    return clean, precision, (right / right[:, -1:]).mean(axis=0)


def draw(results):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for name, (clean, precision, recall) in results.items():
        left.plot(100 * recall[recall > 0], 100 * precision[recall > 0], label=name)
        right.plot(clean[:65], label=name)
    left.plot(0.39, 80.6, "k*", label="the paper's best")
    right.plot(38, 3166, "k*")
    left.set(xscale="log", xlim=(0.01, 100), xlabel="Recall (%)", ylabel="Precision (%)", title="Figure 1")
    right.set(xlabel="Hamming radius", ylabel="Clean queries", title="Figure 2")
    left.legend()
    figure.savefig(FIGURES, dpi=90)


def main():
    posts = corpora.read("20ng", "test")
    texts, labels = corpora.texts(posts), np.unique([post["label"] for post in posts], return_inverse=True)[1]
    pair = [next(row for row, post in enumerate(posts) if post["id"].endswith(name)) for name in PAIR]
    print("| I | Seed | Features | Best radius | Clean | Precision | Recall | Buckets | Pair | Worst bit |")
    print("|---" * 10 + "|")
    results = {}
    for reflections in (2, 0):
        for seed in SEEDS:
            hasher = TextHasher("lsb", BITS, seed=seed, reflections=reflections, seed_entries=5)
            codes = hasher.fit_transform(texts)
            clean, precision, recall = found = curves(codes, labels)
            results.setdefault(f"lsb, I={reflections}", found)
            best, worst_bit = clean.argmax(), np.abs(np.unpackbits(codes, axis=1).mean(axis=0) - 0.5).max()
            print(
                f"| {reflections} | {seed} | {len(hasher.model_.vocabulary):,} | {best} | {clean[best]:,} "
                f"| {precision[best]:.1%} | {recall[best]:.2%} | {len(np.unique(codes, axis=0)):,} "
                f"| {np.bitwise_count(codes[pair[0]] ^ codes[pair[1]]).sum()} | 50% ± {worst_bit:.2%} |"
            )
    draw(results)


if __name__ == "__main__":
    main()
