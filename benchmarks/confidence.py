"""Fit the coefficients of `classify`'s confidence, for sketchcore/search/confidence.py. Rerun it when scores change.

It reads only `train` splits, and neither gnad nor thucnews_titles, which `benchmarks.quality` checks the result on.
"""

import random
from collections import defaultdict

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from benchmarks import corpora
from sketchcore.model.fit import fit_model
from sketchcore.model.settings import ModelSettings
from sketchcore.search.confidence import RELATEDNESS, SHARPNESS, count_votes
from sketchcore.search.searcher import Encoded, Searcher
from sketchcore.search.votes import VOTERS, weigh_voters

# For each corpus, those whose texts have none of its labels. News has business and technology, so it gets fewer.
UNRELATED = {
    "banking77": ("agnews", "stackoverflow", "20ng-stripped", "medline", "cranfield"),
    "stackoverflow": ("agnews", "banking77", "medline", "cranfield"),
    "agnews": ("banking77", "cranfield"),
    "20ng": ("banking77",),
    "20ng-stripped": ("banking77",),
}
_EMPTY_WORDS = ("the", "a", "of", "and", "is", "it", "to", "in", "this", "hello", "thanks", "please", "what", "ok")
_HELD_OUT, _MOST_STORED, _TOP_LABELS = 500, 9000, 8
_UNRELATED_WEIGHT = 0.35  # of letting an unrelated text reach 0.5, against the log loss of a related one


def examples_of(name):
    if name in ("medline", "cranfield"):
        return [(text, None) for text in corpora.texts(corpora.read(name))]
    return list(zip(*corpora.split(name, "train"), strict=True))


def unrelated_texts(sources, count, chance):
    """Whole texts, their beginnings, and a few words that say nothing."""
    for number in range(count):
        words = chance.choice(chance.choice(sources))[0].split()
        if number % 5 == 0:
            words = chance.sample(_EMPTY_WORDS, chance.randint(1, 3))
        yield " ".join(words[: chance.randint(4, 10)] if number % 2 else words), None


def collections_of(examples, chance):
    """Collections as users have them, each as its kind, what it stores, what it is asked, and whether it is fitted."""
    asked, stored = examples[:_HELD_OUT], examples[_HELD_OUT:][:_MOST_STORED]
    groups = defaultdict(list)
    for example in stored:
        groups[example[1]].append(example)
    names = sorted(groups)

    def subset(sizes):
        kept = [example for name, size in sizes.items() for example in chance.sample(groups[name], size)]
        return kept, [example for example in asked if example[1] in sizes]

    def at_most(size, some):
        return {name: min(size, len(groups[name])) for name in some}

    yield "whole", stored, asked, True
    yield "unfitted", stored[:1000], asked[:200], False
    yield "short queries", stored, [(" ".join(text.split()[:8]), name) for text, name in asked[:300]], True
    yield "few examples", *subset(at_most(max(5, 200 // len(names)), names)), True
    for _ in range(40):
        kept, about = subset(at_most(chance.choice([1, 1, 2, 3, 5, 10]), chance.sample(names, chance.randint(1, 4))))
        yield "tiny", kept, about[:12], False
    for _ in range(3):
        some = chance.sample(names, min(10, len(names)))
        kept, about = subset(at_most(600, some[::2]) | at_most(10, some[1::2]))
        yield "rare labels", kept, [each for each in about if each[1] in some[::2] or chance.random() < 0.3], True
        largest = at_most(600, some[:1])
        kept, about = subset(at_most(largest[some[0]] * 2 // 3 // len(some[1:]), some[1:]) | largest)
        yield "one large label", kept, about[:150], True
    for noise, count in ((0.3, len(names)), (0.6, 3), (1, 2)):
        noisy = [
            (text, chance.randrange(count) if chance.random() < noise else names.index(name) % count)
            for text, name in stored[:3000]
        ]
        yield "noisy labels", noisy[150:], noisy[:150], True


def counts_of(stored, asked, fitted):
    """For each query that gets a vote: the count, which of its labels is right, and whether the query is related."""
    texts = [text for text, _ in stored]
    searcher = Searcher(fit_model(texts if fitted else [], ModelSettings()))
    searcher.add(Encoded.of(searcher.model, texts))
    names, labels, examples = np.unique([name for _, name in stored], return_inverse=True, return_counts=True)
    for text, wanted in asked:
        query = searcher.text_query(text)
        if len(rows := searcher.search(query, VOTERS)[1]):
            holds = labels[rows, None] == np.arange(len(names))
            if count := count_votes(weigh_voters(searcher, query, rows), holds, examples):
                yield count, names[count.labels] == wanted, wanted is not None


def gather():
    """The counts by corpus, kind of collection, and whether their queries are related."""
    chance, groups = random.Random(0), defaultdict(list)
    examples = {name: examples_of(name) for name in (*UNRELATED, "medline", "cranfield")}
    for name, others in UNRELATED.items():
        for kind, stored, asked, fitted in collections_of(examples[name], chance):
            unrelated = unrelated_texts([examples[other] for other in others], len(asked) // 3 + 1, chance)
            for count, right, related in counts_of(stored, [*asked, *unrelated], fitted):
                groups[name, kind, related].append((count, right))
    return groups


class Sample:
    """Counts as arrays. Their documents have one label each, so a label's lead is a softmax of the votes."""

    def __init__(self, groups):
        counts = [each for group in groups.values() for each in group]
        self.log_votes = np.full((len(counts), _TOP_LABELS), -50.0)
        self.right = np.zeros(self.log_votes.shape, bool)
        for row, (count, right) in enumerate(counts):
            best = np.argsort(-count.votes)[:_TOP_LABELS]
            self.log_votes[row, : len(best)], self.right[row, : len(best)] = np.log(count.votes[best]), right[best]
        self.sharpness = np.array([count.sharpness_features for count, _ in counts])
        self.relatedness = np.array([count.relatedness_features for count, _ in counts])
        self.related = np.array([related for (*_, related), group in groups.items() for _ in group])
        self.weights = np.array([1 / len(group) / len(groups) for group in groups.values() for _ in group])

    def confidences(self, coefficients):
        sharpness, relatedness = np.split(coefficients, [len(SHARPNESS)])
        leads = softmax(np.exp(self.sharpness @ sharpness)[:, None] * self.log_votes, axis=1)
        return leads * expit(self.relatedness @ relatedness)[:, None]

    def loss(self, coefficients):
        """An unrelated text costs only near 0.5 and above. Its log loss would make every related text's score timid."""
        scores = 0.001 + 0.998 * self.confidences(coefficients)
        wrong = -np.log(np.where(self.right, scores, 1 - scores)).sum(axis=1)
        passed = _UNRELATED_WEIGHT * expit((scores[:, 0] - 0.45) / 0.08)
        return np.where(self.related, wrong, passed) @ self.weights


def main():
    groups = gather()
    sample, current = Sample(groups), np.array([*SHARPNESS, *RELATEDNESS])
    fitted = minimize(sample.loss, current).x.round(2)
    print("| Corpus | Collection | Right | Mean score | Scored 0.5 | Of those, right | Unrelated, scored 0.5 |")
    for name, kind, _ in filter(lambda key: key[2], list(groups)):
        related, unrelated = (Sample({key: groups[key]}) for key in ((name, kind, True), (name, kind, False)))
        scores, right = related.confidences(fitted)[:, 0], related.right[:, 0]
        figures = right, scores, scores >= 0.5, right[scores >= 0.5], unrelated.confidences(fitted)[:, 0] >= 0.5
        print(f"| {name} | {kind} |", *(f"{np.mean(figure):.2f} |" for figure in figures))
    print(f"Loss {sample.loss(current):.4f} with the current coefficients, and {sample.loss(fitted):.4f} with these:")
    for name, values in zip(("SHARPNESS", "RELATEDNESS"), np.split(fitted, [len(SHARPNESS)]), strict=True):
        print(f"{name} = {tuple(values.tolist())}")


if __name__ == "__main__":
    main()
