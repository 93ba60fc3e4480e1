"""A fitted model: everything that turns a text into its code, and its stored form."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from sketchcore.arrays import Bytes, Floats
from sketchcore.model.index_vectors import index_key
from sketchcore.model.projection import Features, centre, pack_above, sum_features
from sketchcore.model.settings import ModelSettings
from sketchcore.text.bags import Bags
from sketchcore.text.languages import TEXT_RULES
from sketchcore.text.stemming import KnownStems
from sketchcore.text.vocabulary import Vocabulary
from sketchcore.text.weights import weighted

_SCALARS = ("documents", "new_term_weight", "new_term_length", "text_rules")
_ARRAYS = ("term_weights", "mean", "thresholds")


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

    def weigh(self, texts: Sequence[str], known_stems: KnownStems | None = None) -> Bags:
        """Unit TF-IDF rows."""
        return weighted(self.vocabulary.count(texts, known_stems), self.term_weights, self.new_term_weight)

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
            **{name: getattr(self, name) for name in _ARRAYS},
        )
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Model:
        arrays = np.load(io.BytesIO(stored))
        header = json.loads(arrays["header"].tobytes())
        settings = ModelSettings(**header["settings"])
        words = (arrays[name] for name in ("term_hashes", "word_hashes", "word_terms", "spellings"))
        return cls(
            settings=settings,
            vocabulary=Vocabulary(settings.stemmer, *words),
            features=Features(arrays["feature_rows"], arrays["feature_scales"]),
            **{name: header[name] for name in _SCALARS},
            **{name: arrays[name] for name in _ARRAYS},
        )
