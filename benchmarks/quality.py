"""How often the hits are the right ones. Name rows to run only those; `--peers` measures the peers instead.

A labelled corpus stores `train` and queries with `test`, and a hit is right when the labels agree.
"""

import argparse
import random
import re
from collections import defaultdict
from functools import partial

import numpy as np

from benchmarks import corpora, quality_labels, quality_reading, quality_thresholds
from benchmarks.corpora import split
from benchmarks.measures import ndcg, precision
from benchmarks.quality_systems import MiniLm, Nearbit, Words
from benchmarks.serving import in_batches, load, ndjson, serving, wait_for_refits
from sketchcore import HammingIndex

SEEDS = (0, 1, 2)
XQUAD = {"de": "german", "ru": "russian", "tr": "turkish", "ar": "arabic"}


def labelled(name, searched, build):
    (texts, labels), (queries, wanted) = split(name, "train"), split(name, "test")
    system, figures = build(texts, labels), {}
    if hasattr(system, "codes"):
        index = HammingIndex(128)
        index.add(system.codes(texts))
        figures["P@100 of codes"] = precision(index.search(system.codes(queries), 100)[1], labels, wanted, 100)
    if searched:
        found = system.search(queries, 10)
        figures |= {f"search P@{k}": precision(found, labels, wanted, k) for k in (1, 10)}
        figures["classify"] = np.mean(np.array(system.classify(queries)) == wanted)
    return figures


def judged(name, build, rewrite=None):
    (texts, relevant), by_id = corpora.judgements(name), name == "bugs_hadoop"
    texts = rewrite(texts, relevant) if rewrite else texts
    queries = dict(enumerate(texts)) if by_id else {row["id"]: row["text"] for row in corpora.read(f"{name}.queries")}
    asked = [query for query in queries if query in relevant]
    found = build(texts).search([queries[query] for query in asked], 11)
    others = [[row for row in rows if row != query] for query, rows in zip(asked, found, strict=True)]
    return ndcg(others, [relevant[query] for query in asked])


def xquad(code, language, build):
    """With no setting, and with the one that names the language."""
    return {
        f"{measure}, {setting}": value
        for setting in ("auto", language)
        for measure, value in judged(f"xquad_{code}", partial(build, language=setting)).items()
    }


def subjects(build):
    """Keyword search: the query is a subject line, and the test posts that carry it are relevant."""
    texts, threads = split("20ng", "test")[0], defaultdict(set)
    for row, text in enumerate(texts):
        threads[re.search("Subject:(?: *Re:)*(.*)", text)[1].strip()].add(row)
    asked = [subject for subject in threads if len(subject.split()) > 1][:1000]
    return ndcg(build(texts).search(asked, 10), [threads[subject] for subject in asked])


def candidates(build):
    """The queries are held-out entries, and then their first four words. Filters pass rows at random."""
    texts, chance = corpora.texts(corpora.read("dictionaries")), random.Random(0)
    chance.shuffle(texts)
    system = build(texts[500:], [chance.randrange(100) for _ in texts[500:]])
    asked = {"entries": texts[:500], "four words": [" ".join(text.split()[:4]) for text in texts[:500]]}
    figures = {}
    for kind, queries in asked.items():
        for share in (100, 50, 10, 1):
            options = {} if share == 100 else {"filter": {"label": {"$lt": share}}}
            pairs = zip(
                system.search(queries, 10, **options), system.search(queries, 10, exact=True, **options), strict=True
            )
            found = np.mean([len({*rows} & {*best}) / len(best) for rows, best in pairs if best])
            figures[f"share of exact top 10, {kind}, {share}% pass"] = found
    return figures


def incremental(build):
    """Add group by group in batches of 100, never calling `fit`; then compare with one fit at the end."""
    service, seed = build.args
    (texts, labels), (queries, wanted) = split("20ng", "train"), split("20ng", "test")
    order = sorted(range(len(texts)), key=labels.__getitem__)
    collection = service.collection(f"incremental{seed}").create(seed=seed)
    for first in range(0, len(order), 100):
        load(collection, ndjson({"id": row, "text": texts[row]} for row in order[first : first + 100]))

    def measured():
        found = in_batches(collection, [{"text": text} for text in queries])
        return precision([[int(hit["id"]) for hit in hits] for hits in found], labels, wanted, 10)

    wait_for_refits(collection)
    figures = {"P@10 once writes are quiet": measured()}
    collection.fit()
    return figures | {"P@10 after one fit": measured()}


TASKS = {
    **{name: partial(labelled, name, True) for name in ("20ng", "20ng-stripped")},
    **{name: partial(labelled, name, False) for name in ("agnews", "stackoverflow", "thucnews_titles")},
    **{name: partial(judged, name) for name in ("cranfield", "medline", "msmarco_sample", "faq", "bugs_hadoop")},
    "bugs_hadoop-forms": partial(judged, "bugs_hadoop", rewrite=quality_reading.on_forms),
    **{f"xquad_{code}": partial(xquad, code, language) for code, language in XQUAD.items()},
    **quality_reading.TASKS,
    **quality_thresholds.TASKS,
    "20ng-subjects": subjects,
    "dictionaries": candidates,
    "incremental": incremental,
    **quality_labels.TASKS,
}
OURS_ALONE = ("thucnews_titles", "dictionaries", "incremental", *quality_labels.TASKS, *quality_reading.TASKS)
OURS_ALONE += (*quality_thresholds.TASKS, *(f"xquad_{code}" for code in XQUAD))


def report(task, system, runs):
    for measure in runs[0]:
        values = [run[measure] for run in runs]
        each = " ".join(f"{value:.3f}" for value in values)
        print(f"| {task} | {measure} | {system} | {np.mean(values):.3f} | {each} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="row", default=TASKS, help=", ".join(TASKS))
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    for task in arguments.tasks:
        if not arguments.peers:
            with serving("redis") as service:
                report(task, "nearbit", [TASKS[task](partial(Nearbit, service, seed)) for seed in SEEDS])
        elif task not in OURS_ALONE:
            for peer in (MiniLm, Words):
                report(task, peer.__name__, [TASKS[task](peer)])


if __name__ == "__main__":
    main()
