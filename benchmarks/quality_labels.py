"""The rows of `benchmarks.quality` on `classify`: what its scores are worth, rare labels, and unrelated texts."""

import random
from collections import defaultdict
from functools import partial
from itertools import pairwise

import numpy as np

from benchmarks.corpora import split

_BANDS = (0, 0.3, 0.5, 0.7, 0.85, 0.95, 1)
_CHOICES_OF_TAGS = 4  # for each seed


def outcomes(system, texts, wanted):
    """Whether each text's first label is right, and its score."""
    labels, scores = zip(*system.best_labels(texts), strict=True)
    return np.array([label == right for label, right in zip(labels, wanted, strict=True)]), np.array(scores)


def confidence(name, build):
    right, scores = outcomes(build(*split(name, "train")), *split(name, "test"))
    figures = {
        "classify": right.mean(),
        "share scored 0.5 or more": np.mean(scores >= 0.5),
        "right among those": right[scores >= 0.5].mean(),
    }
    bands, gap = np.digitize(scores, _BANDS[1:-1]), 0
    for band, (low, high) in enumerate(pairwise(_BANDS)):
        inside = bands == band
        figures[f"share scored {low} to {high}"] = inside.mean()
        figures[f"right among {low} to {high}"] = right[inside].mean() if inside.any() else np.nan
        gap += abs(right[inside].sum() - scores[inside].sum()) / len(scores)
    return figures | {"expected calibration error": gap}


def questions_by_tag(part):
    questions = defaultdict(list)
    for text, tag in zip(*split("stackoverflow", part), strict=True):
        questions[tag].append(text)
    return questions


def examples(questions, sizes):
    """Up to so many texts of each tag, and their tags."""
    pairs = [(text, tag) for tag, size in sizes.items() for text in questions[tag][:size]]
    return [text for text, _ in pairs], [tag for _, tag in pairs]


def rare_labels(build):
    """600 examples of each of five tags, and 10 of each of five others."""
    train, test, chance = questions_by_tag("train"), questions_by_tag("test"), random.Random(build.args[1])
    right = defaultdict(list)
    for _ in range(_CHOICES_OF_TAGS):
        tags = chance.sample(sorted(train), 10)
        system = build(*examples(train, dict.fromkeys(tags[:5], 600) | dict.fromkeys(tags[5:], 10)))
        for kind, some in (("common", tags[:5]), ("rare", tags[5:])):
            right[f"classify, {kind} tags"].append(outcomes(system, *examples(test, dict.fromkeys(some)))[0].mean())
    return {measure: np.mean(values) for measure, values in right.items()}


def unrelated(build):
    """Programming questions, 60% under one tag, are asked about 100 sports stories, and about their headlines alone."""
    train, chance = questions_by_tag("train"), random.Random(build.args[1])
    stories = [text for text, topic in zip(*split("agnews", "test"), strict=True) if topic == "Sports"][:100]
    passed = {}
    for others in (1, 4, 9, 19):
        largest, *rest = chance.sample(sorted(train), 1 + others)
        size = min(600, len(train[largest]))
        system = build(*examples(train, {largest: size} | dict.fromkeys(rest, size * 2 // 3 // others)))
        for kind, texts in (("stories", stories), ("headlines", [story.partition("\n")[0] for story in stories])):
            measure = f"sports {kind} scored 0.5 or more, {1 + others} tags"
            passed[measure] = np.mean([score >= 0.5 for _, score in system.best_labels(texts)])
    return passed


TASKS = {
    **{
        f"{name}-confidence": partial(confidence, name)
        for name in ("banking77", "stackoverflow", "agnews", "20ng", "gnad", "thucnews_titles")
    },
    "rare-labels": rare_labels,
    "unrelated": unrelated,
}
