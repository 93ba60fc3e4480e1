"""Text to code, and fitting, on one core, beside scikit-learn's TF-IDF and TruncatedSVD(128)."""

import sys
from functools import partial

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks import corpora
from benchmarks.timing import best_times
from sketchcore import TextHasher

CORPORA = ("20ng", "agnews", "stackoverflow", "thucnews_titles")


def peer(name):
    """float32 and `min_df=2` are its quickest settings. Chinese needs characters and their pairs, as ours has."""
    grams = {"analyzer": "char", "ngram_range": (1, 2)} if name == "thucnews_titles" else {}
    return make_pipeline(TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32, **grams), TruncatedSVD(128))


def one_at_a_time(model, texts):
    for text in texts:
        model.transform([text])


def row(name):
    train, test = (corpora.texts(corpora.read(name, split)) for split in ("train", "test"))
    models = {"ours": TextHasher(), "theirs": peer(name)}

    def times(work, texts, rounds=5):
        return best_times({who: partial(work, model, texts) for who, model in models.items()}, rounds).values()

    fit, their_fit = times(lambda model, texts: model.fit(texts), train, rounds=3)
    many, their_many = times(lambda model, texts: model.transform(texts), test, rounds=10)
    hundred, their_hundred = times(one_at_a_time, test[:100])
    return (
        f"| {name} | {fit:.2f} | {their_fit:.2f} | {their_fit / fit:.1f}x "
        f"| {len(test) / many:,.0f} | {len(test) / their_many:,.0f} | {their_many / many:.1f}x "
        f"| {hundred * 1e4:,.0f} | {their_hundred * 1e4:,.0f} |"
    )


def main():
    print("| Corpus | Fit, s | scikit-learn | Ratio | Texts/s | scikit-learn | Ratio | One text, µs | scikit-learn |")
    print("|---" * 9 + "|")
    with threadpool_limits(1):
        for name in sys.argv[1:] or CORPORA:
            print(row(name), flush=True)


if __name__ == "__main__":
    main()
