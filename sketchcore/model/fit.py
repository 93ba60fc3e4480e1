"""Learn a model from texts."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.counter_hash import Stream
from sketchcore.model.index_vectors import index_vectors
from sketchcore.model.lsb import lsb_features
from sketchcore.model.medians import median_thresholds
from sketchcore.model.model import Model
from sketchcore.model.projection import Features
from sketchcore.model.settings import ModelSettings
from sketchcore.text.corpus import Corpus, read_corpus
from sketchcore.text.weights import weighted

# With fewer documents there is nothing to reflect on, and no median to trust.
MIN_DOCUMENTS_TO_LEARN = 50
# The median of a sample this large splits the whole corpus evenly to within about 0.15%.
_MEDIAN_SAMPLE = 1 << 17
# At full strength, IDF lets a short text's one odd word outweigh the words that name its subject.
_IDF_POWER = 0.75


def fit_model(texts: Iterable[str], settings: ModelSettings) -> Model:
    """Read the texts once. Too few of them give plain random indexing, with thresholds of zero."""
    corpus = read_corpus(texts, settings.language, settings.stemmer)
    if settings.method == "reflective":
        corpus = replace(
            corpus, term_weights=corpus.term_weights**_IDF_POWER, new_term_weight=corpus.new_term_weight**_IDF_POWER
        )
    with_words = np.flatnonzero(np.diff(corpus.counts.offsets))
    learns = len(with_words) >= MIN_DOCUMENTS_TO_LEARN and bool((corpus.counts.terms < len(corpus.vocabulary)).any())
    features = _learn(corpus, settings) if learns else index_vectors(corpus.vocabulary.terms.keys, settings)
    model = Model(
        settings=settings,
        documents=len(corpus),
        vocabulary=corpus.vocabulary,
        term_weights=corpus.term_weights,
        new_term_weight=corpus.new_term_weight,
        features=Features.of(features),
        new_term_length=_typical_length(features),
        mean=np.zeros(settings.bits, np.float32),
        thresholds=np.zeros(settings.bits, np.float64),
    )
    if not learns:
        return model
    sample = np.sort(with_words[Stream(settings.seed).permutation(len(with_words))[:_MEDIAN_SAMPLE]])
    projected = model.project(weighted(corpus.counts.take(sample), corpus.term_weights, corpus.new_term_weight))
    mean = projected.mean(axis=0, dtype=np.float64).astype(np.float32)
    return replace(model, mean=mean, thresholds=median_thresholds(projected))


def _learn(corpus: Corpus, settings: ModelSettings) -> Floats:
    # Imported here because a server fits in a child process, and should not pay for SciPy itself.
    from scipy.sparse import csr_array
    from threadpoolctl import threadpool_limits

    from sketchcore.model.reflective import reflective_features

    offsets, terms, weights, _ = corpus.known_weights()
    x = csr_array((weights, terms, offsets), shape=(len(corpus), len(corpus.vocabulary)))
    if settings.method == "reflective":
        # BLAS rounds differently for each number of threads, and its threads spin while they wait for a busy core.
        with threadpool_limits(1, "blas"):
            return reflective_features(x, settings.bits, settings.seed)
    return lsb_features(x, index_vectors(corpus.vocabulary.terms.keys, settings), settings.reflections)


def _typical_length(features: Floats) -> float:
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
