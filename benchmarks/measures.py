"""How good a list of hits is."""

import numpy as np


def precision(found, labels, wanted, k):
    return np.mean(
        [sum(labels[row] == label for row in rows[:k]) / k for rows, label in zip(found, wanted, strict=True)]
    )


def ndcg(found, relevant):
    discounts = 1 / np.log2(np.arange(2, 12))
    gains = [
        sum(discounts[place] for place, hit in enumerate(hits[:10]) if hit in wanted) / discounts[: len(wanted)].sum()
        for hits, wanted in zip(found, relevant, strict=True)
    ]
    return {"search nDCG@10": np.mean(gains)}
