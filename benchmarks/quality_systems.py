"""nearbit and its peers behind one interface. Each is built from texts alone; labels serve only `classify`."""

from functools import cache
from itertools import count

import numpy as np
import Stemmer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from benchmarks.serving import in_batches, load, ndjson

_serial = count()


def best_rows(scores, k):
    return np.argsort(-scores, axis=1, kind="stable")[:, :k].tolist()


class Nearbit:
    """Over HTTP, with default settings."""

    def __init__(self, service, seed, texts, labels=None, **settings):
        self.collection = service.collection(f"quality{next(_serial)}").create(seed=seed, auto_fit=False, **settings)
        documents = [{"id": row, "text": text} for row, text in enumerate(texts)]
        for document, label in zip(documents, labels or (), strict=False):
            document["metadata"] = {"label": label}
        load(self.collection, ndjson(documents))
        self.collection.fit()

    def codes(self, texts):
        codes = self.collection.post("hash", texts=texts)["codes"]
        return np.frombuffer(bytes.fromhex("".join(codes)), np.uint8).reshape(len(texts), -1)

    def search(self, texts, k, **options):
        return [[row for row, _ in hits] for hits in self.scored(texts, k, **options)]

    def scored(self, texts, k, **options):
        found = in_batches(self.collection, [{"text": text, "k": k, **options} for text in texts])
        return [[(int(hit["id"]), hit["score"]) for hit in hits] for hits in found]

    def classify(self, texts):
        return [label for label, _ in self.best_labels(texts)]

    def best_labels(self, texts):
        """Each text's first label and its score."""
        found = (self.collection.post("classify", text=text, field="label")["labels"] for text in texts)
        return [(labels[0]["label"], labels[0]["score"]) if labels else (None, 0) for labels in found]


class MiniLm:
    """all-MiniLM-L6-v2 by cosine. Its codes are PCA and iterative quantisation, which suit it better than signs."""

    def __init__(self, texts, labels=None):
        self.vectors, self.labels = _embed(tuple(texts)), labels

    def codes(self, texts):
        mean = self.vectors.mean(axis=0)
        axes = np.linalg.svd(self.vectors - mean, full_matrices=False)[2][:128].T
        reduced = (self.vectors - mean) @ axes
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(128, 128)))[0]
        for _ in range(50):
            left, _, right = np.linalg.svd(reduced.T @ np.sign(reduced @ rotation))
            rotation = left @ right
        return np.packbits((_embed(tuple(texts)) - mean) @ axes @ rotation > 0, axis=1)

    def search(self, texts, k):
        return best_rows(_embed(tuple(texts)) @ self.vectors.T, k)

    def classify(self, texts):
        return LinearSVC().fit(self.vectors, self.labels).predict(_embed(tuple(texts)))


class Words:
    """BM25 with stemming for search, and a linear SVM on TF-IDF to classify."""

    def __init__(self, texts, labels=None):
        self.texts, self.labels = texts, labels

    def search(self, texts, k):
        import bm25s

        options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
        index = bm25s.BM25()
        index.index(bm25s.tokenize(self.texts, **options), show_progress=False)
        return index.retrieve(bm25s.tokenize(texts, **options), k=k, show_progress=False)[0].tolist()

    def classify(self, texts):
        tfidf = TfidfVectorizer(sublinear_tf=True)
        return LinearSVC().fit(tfidf.fit_transform(self.texts), self.labels).predict(tfidf.transform(texts))


@cache
def _embed(texts):
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer, Truncation

    session = InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=256)  # as the model was published
    encode, vectors = tokenizer.compile().encode, []
    for text in texts:
        ids = np.array([encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors.append(session.run(None, inputs)[0][0].mean(axis=0))
    return normalize(vectors)
