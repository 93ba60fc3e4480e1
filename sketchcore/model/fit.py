"""Learn a model from texts."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sketchcore.arrays import Floats
from sketchcore.counter_hash import Stream
from sketchcore.hash_table import HashTable
from sketchcore.model.index_vectors import index_vectors
from sketchcore.model.lsb import lsb_features
from sketchcore.model.medians import median_thresholds
from sketchcore.model.model import Model
from sketchcore.model.projection import Features
from sketchcore.model.settings import ModelSettings
from sketchcore.text.corpus import Corpus, read_corpus
from sketchcore.text.languages import AUTO, foreign_words
from sketchcore.text.survey import Survey, survey
from sketchcore.text.vocabulary import Vocabulary
from sketchcore.text.weights import weighted

# With fewer documents there is nothing to reflect on, and no median to trust.
MIN_DOCUMENTS_TO_LEARN = 50
# The median of a sample this large splits the whole corpus evenly to within about 0.15%.
_MEDIAN_SAMPLE = 1 << 17
# At full strength, IDF lets a short text's one odd word outweigh the words that name its subject.
_IDF_POWER = 0.75


def fit_model(texts: Iterable[str], settings: ModelSettings) -> Model:
    """`texts` is iterated once. Too few of them give plain random indexing, with thresholds of zero."""
    corpus = _read(texts, settings)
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
        awaits_languages = settings.method == "reflective" and settings.language == AUTO
        return replace(model, foreign_terms=_foreign_terms(corpus.vocabulary)) if awaits_languages else model
    sample = np.sort(with_words[Stream(settings.seed).permutation(len(with_words))[:_MEDIAN_SAMPLE]])
    projected = model.project(weighted(corpus.counts.take(sample), corpus.term_weights, corpus.new_term_weight))
    mean = projected.mean(axis=0, dtype=np.float64).astype(np.float32)
    return replace(model, mean=mean, thresholds=median_thresholds(projected))


def _read(texts: Iterable[str], settings: ModelSettings) -> Corpus:
    if settings.method == "lsb":
        return read_corpus(texts, Survey(settings.plain_reader()))
    texts = list(texts)
    corpus = read_corpus(texts, survey(texts, settings.language, Stream(settings.seed).child(3)))
    return replace(
        corpus, term_weights=corpus.term_weights**_IDF_POWER, new_term_weight=corpus.new_term_weight**_IDF_POWER
    )


def _learn(corpus: Corpus, settings: ModelSettings) -> Floats:
    # Imported here because a server fits in a child process, and should not pay for SciPy itself.
    from scipy.sparse import csr_array
    from threadpoolctl import threadpool_limits

    from sketchcore.model.multilingual import features_by_language

    offsets, terms, weights, _ = corpus.known_weights()
    x = csr_array((weights, terms, offsets), shape=(len(corpus), len(corpus.vocabulary)))
    if settings.method == "reflective":
        # A language with too few texts to learn from goes with the commonest.
        is_large = np.bincount(corpus.languages) >= MIN_DOCUMENTS_TO_LEARN
        # BLAS rounds differently for each number of threads, and its threads spin while they wait for a busy core.
        with threadpool_limits(1, "blas"):
            return features_by_language(x, corpus.languages * is_large[corpus.languages], settings.bits, settings.seed)
    return lsb_features(x, index_vectors(corpus.vocabulary.terms.keys, settings), settings.reflections)


def _foreign_terms(vocabulary: Vocabulary) -> HashTable:
    return HashTable(vocabulary.count([" ".join(sorted(foreign_words()))]).new_terms)


def _typical_length(features: Floats) -> float:
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
