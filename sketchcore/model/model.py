"""A fitted model: everything that turns a text into its code, and its stored form."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from sketchcore.arrays import Bools, Bytes, Floats
from sketchcore.hash_table import HashTable
from sketchcore.model.index_vectors import index_key
from sketchcore.model.projection import Features, centre, pack_above, sum_features
from sketchcore.model.settings import ModelSettings
from sketchcore.text.bags import Bags
from sketchcore.text.languages import TEXT_RULES
from sketchcore.text.reader import DocumentReader, Reader
from sketchcore.text.stemming import KnownStems
from sketchcore.text.vocabulary import Vocabulary
from sketchcore.text.weights import weighted

_SCALARS = ("documents", "new_term_weight", "new_term_length", "text_rules")
_ARRAYS = ("term_weights", "mean", "thresholds")
_FOREIGN_SHARE, _LEAST_TELLING_WEIGHT = np.float32(0.3), 0.5


@dataclass(frozen=True, eq=False)
class Model:
    """text → `weigh` → `project` → `binarise`. It never changes, so any number of threads may share it."""

    settings: ModelSettings
    documents: int
    vocabulary: Vocabulary
    term_weights: Floats
    new_term_weight: float
    features: Features
    new_term_length: float
    mean: Floats
    thresholds: Floats
    text_rules: dict[str, str] = field(default_factory=TEXT_RULES.copy)
    # Until it has learned, a model is ready for any language: these new terms are other languages' common words.
    foreign_terms: HashTable = field(default_factory=HashTable)

    @property
    def is_outdated(self) -> bool:
        """Whether a new fit would read texts by other rules."""
        reads_plainly = not isinstance(self.vocabulary.reader, DocumentReader)
        return self.text_rules != TEXT_RULES or (reads_plainly and self.settings.method == "reflective")

    @cached_property
    def is_telling(self) -> Bools:
        """Whether each term is worth suggesting: it is spelt as a word, and is not found in most texts."""
        return (self.vocabulary.spelling_lengths > 1) & (self.term_weights > _LEAST_TELLING_WEIGHT)

    def weigh(self, texts: Sequence[str], known_stems: KnownStems | None = None) -> Bags:
        """Unit TF-IDF rows."""
        counts, term_weights = self.vocabulary.count(texts, known_stems), self.term_weights
        if len(self.foreign_terms):
            shares = np.where(self.foreign_terms.find(counts.new_terms) < 0, np.float32(1), _FOREIGN_SHARE)
            term_weights = np.concatenate([term_weights, self.new_term_weight * shares])
        return weighted(counts, term_weights, self.new_term_weight)

    def project(self, weights: Bags) -> Floats:
        """Unit sums of feature vectors."""
        (offsets, terms, values, new_terms), (rows, scales) = weights, self.features
        return sum_features(offsets, terms, values, new_terms, rows, scales, *self._new_term_recipe)

    def binarise(self, projected: Floats) -> Bytes:
        """Codes, with the first dimension in the top bit of the first byte."""
        if projected.shape[1] != len(self.thresholds):
            raise ValueError(f"This model's vectors have {len(self.thresholds)} numbers, not {projected.shape[1]}.")
        return pack_above(projected, self.thresholds)

    def reflect(self, projected: Floats) -> Floats:
        """Reflected vectors: centred on the corpus and made unit again, so that their cosines mean something."""
        return centre(projected, self.mean)

    def code_of(self, reflected: Floats) -> Bytes:
        """The code of the text that would have this unit reflected vector: where its ray meets the unit sphere."""
        along, mean = reflected.astype(np.float64), self.mean.astype(np.float64)
        lead = (along * mean).sum()
        reach = np.sqrt(max(lead**2 + 1 - np.square(mean).sum(), 0)) - lead
        return self.binarise((mean + reach * along)[None]).ravel()

    def codes(self, texts: Sequence[str]) -> Bytes:
        return self.binarise(self.project(self.weigh(texts)))

    def vectors(self, texts: Sequence[str]) -> Floats:
        return self.reflect(self.project(self.weigh(texts)))

    @cached_property
    def _new_term_recipe(self) -> tuple[np.uint64, int, np.float32]:
        return index_key(self.settings.seed), self.settings.seed_entries, np.float32(self.new_term_length)

    def to_bytes(self) -> bytes:
        """An uncompressed NumPy .npz archive, with nothing pickled."""
        header = {"settings": asdict(self.settings)} | {name: getattr(self, name) for name in _SCALARS}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        if isinstance(reader := self.vocabulary.reader, DocumentReader):
            header["languages"], arrays["boilerplate"] = reader.languages, reader.boilerplate.keys
            arrays["foreign_terms"] = self.foreign_terms.keys
        archive = io.BytesIO()
        np.savez(
            archive,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            term_hashes=self.vocabulary.terms.keys,
            word_hashes=self.vocabulary.words.keys,
            word_terms=self.vocabulary.word_terms,
            spellings=self.vocabulary.spellings,
            feature_rows=self.features.rows,
            feature_scales=self.features.scales,
            **arrays,
        )
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Model:
        arrays = np.load(io.BytesIO(stored))
        header = json.loads(arrays["header"].tobytes())
        settings = ModelSettings(**header["settings"])
        words = (arrays[name] for name in ("term_hashes", "word_hashes", "word_terms", "spellings"))
        reader: Reader = settings.plain_reader()
        if "boilerplate" in arrays:
            reader = DocumentReader(settings.language, header["languages"], arrays["boilerplate"])
        return cls(
            settings=settings,
            vocabulary=Vocabulary(reader, *words),
            foreign_terms=HashTable(arrays.get("foreign_terms")),
            features=Features(arrays["feature_rows"], arrays["feature_scales"]),
            **{name: header[name] for name in _SCALARS},
            **{name: arrays[name] for name in _ARRAYS},
        )
