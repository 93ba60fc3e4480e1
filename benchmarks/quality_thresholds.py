"""Rows of `benchmarks.quality` that show what each `min_score` keeps."""

from functools import partial

import numpy as np

from benchmarks import corpora

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5)


def duplicate_reports(build):
    """Each report asks for five others."""
    texts, relevant = corpora.judgements("bugs_hadoop")
    found = [[hit for hit in hits if hit[0] != asked][:5] for asked, hits in enumerate(build(texts).scored(texts, 6))]
    figures = {}
    for least in THRESHOLDS:
        kept = [{row for row, score in hits if score >= least} for hits in found]
        figures[f"{least}: duplicate shown"] = np.mean([bool(kept[row] & twins) for row, twins in relevant.items()])
        figures[f"{least}: others with a hit"] = np.mean([bool(k) for row, k in enumerate(kept) if row not in relevant])
    return figures


def related_articles(name, build):
    """Each test text asks for three. A hit is right when the labels agree."""
    (texts, labels), (queries, wanted) = corpora.split(name, "train"), corpora.split(name, "test")
    found = zip(build(texts).scored(queries, 3), wanted, strict=True)
    scores, is_right = np.array([(score, labels[row] == label) for hits, label in found for row, score in hits]).T
    figures = {}
    for least in THRESHOLDS:
        figures[f"{least}: places filled"] = np.count_nonzero(scores >= least) / (3 * len(queries))
        figures[f"{least}: right"] = is_right[scores >= least].mean()
    return figures


TASKS = {
    "bugs_hadoop-thresholds": duplicate_reports,
    **{f"{name}-thresholds": partial(related_articles, name) for name in ("20ng-stripped", "agnews", "gnad")},
}
