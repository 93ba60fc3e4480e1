"""Text to binary codes, as a scikit-learn transformer."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sketchcore.arrays import Bytes, Floats
from sketchcore.model.fit import fit_model
from sketchcore.model.settings import Method, ModelSettings
from sketchcore.text.tokens import in_chunks


class TextHasher(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learn meaning from texts, and give like texts codes that differ in few bits.

    A code is `unit(Σ tfidf(term) · feature(term)) > medians`, packed as by `numpy.packbits`. It depends only on the
    fitted model and the text. A term that `fit` did not meet counts too, through an index vector seeded by its hash.

    "reflective" reads HTML as it is shown, weighs a short first line up and boilerplate down, and matches names by
    their parts and words without their accents. `sketchcore.with_title` marks a title of any length.

    Parameters
    ----------
    method : "reflective" or "lsb"
        How feature vectors are learned. "lsb" is Hromada's Reflective Random Indexing, without stemming.
        "reflective" also reflects between neighbouring documents, and finds topics far better.
    bits : int
        The length of a code (the paper's D), a multiple of 8 from 32 to 1,024. Past 128, little is gained.
    language : str
        "auto" finds the texts' languages. A Snowball language, or "none", forces one stemmer and its common words.
    seed : int
        The same seed and texts give the same model.
    reflections : int
        The paper's I, for "lsb". 0 is plain random indexing.
    seed_entries : int
        The paper's S: how many entries of an index vector are not zero.

    Examples
    --------
    >>> texts = ["the printer jams", "the printer jammed", "a late invoice"]
    >>> codes = TextHasher().fit(texts).transform(texts)
    >>> codes.shape, codes.dtype.name, bool((codes[0] == codes[1]).all())
    ((3, 16), 'uint8', True)
    """

    def __init__(
        self,
        method: Method = ModelSettings.method,
        bits: int = ModelSettings.bits,
        language: str = ModelSettings.language,
        seed: int = ModelSettings.seed,
        reflections: int = ModelSettings.reflections,
        seed_entries: int = ModelSettings.seed_entries,
    ) -> None:
        self.method = method
        self.bits = bits
        self.language = language
        self.seed = seed
        self.reflections = reflections
        self.seed_entries = seed_entries

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Learn from the texts in `X`, which is iterated once. `y` is ignored."""
        self.model_ = fit_model(_checked(X), ModelSettings(**self.get_params()))
        return self

    def fit_transform(self, X: Iterable[str], y: object = None) -> Bytes:
        texts = list(_checked(X))
        return self.fit(texts).transform(texts)

    def transform(self, X: Iterable[str]) -> Bytes:
        """Codes: uint8, of shape (texts, bits / 8)."""
        check_is_fitted(self)
        return _in_chunks(self.model_.codes, X)

    def vectors(self, X: Iterable[str]) -> Floats:
        """Reflected vectors: float32, of shape (texts, bits). Each has unit length, or is zero for a wordless text."""
        check_is_fitted(self)
        return _in_chunks(self.model_.vectors, X)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """A name for each byte of a code. `input_features` is ignored, as a text has no columns."""
        check_is_fitted(self)
        return np.array([f"texthasher{byte}" for byte in range(self.model_.settings.bits // 8)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _in_chunks(encode: Callable[[list[str]], NDArray[Any]], texts: Iterable[str]) -> NDArray[Any]:
    if not (isinstance(texts, list) and {*map(type, texts)} == {str}):
        texts = _checked(texts)
    return np.concatenate([*map(encode, in_chunks(texts))] or [encode([])])


def _checked(texts: Iterable[str]) -> Iterator[str]:
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise ValueError("Expected a list of texts. Put a single text in a list, or select one column of a table.")
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Text {position} is {type(text).__name__}, not str.")
        yield text
