"""What the service answers. A field with a default is left out of the JSON while it has that value."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(slots=True)
class Problem:
    code: str
    message: str


@dataclass(slots=True)
class ErrorResult:
    error: Problem


@dataclass(slots=True)
class Status:
    status: str


@dataclass(slots=True)
class Settings:
    method: str
    bits: int
    language: str
    seed: int
    reflections: int
    seed_entries: int
    auto_fit: bool


@dataclass(slots=True)
class FitFailure:
    """Why the latest refit failed. `cause` is out_of_memory, killed, crashed, store, abandoned or error."""

    cause: str
    message: str
    failed_at: datetime


@dataclass(slots=True)
class ModelStatus:
    version: int
    documents: int
    terms: int
    fitting: bool
    failure: FitFailure | None = None  # until a fit succeeds
    languages: list[str] = field(default_factory=list)  # those that it reads, commonest first


@dataclass(slots=True)
class CollectionInfo:
    name: str
    documents: int
    buckets: int
    settings: Settings
    model: ModelStatus


@dataclass(slots=True)
class CollectionList:
    collections: list[CollectionInfo]


@dataclass(slots=True)
class Document:
    id: str
    text: str
    metadata: dict[str, Any]
    expires_at: datetime | None
    code: str
    model_version: int
    title: str | None = None


@dataclass(slots=True)
class DocumentPage:
    documents: list[Document]
    next_cursor: str | None


@dataclass(slots=True)
class FetchResult:
    documents: list[Document]
    missing: list[str]


@dataclass(slots=True)
class DeleteResult:
    deleted: int


@dataclass(slots=True)
class SkippedDuplicate:
    index: int
    id: str
    duplicate_of: str
    similarity: float


@dataclass(slots=True)
class FailedDocument:
    index: int
    code: str
    message: str


@dataclass(slots=True)
class AddResult:
    added: int
    updated: int
    skipped: int
    failed: int
    ids: list[str | None]
    duplicates: list[SkippedDuplicate]
    errors: list[FailedDocument]
    error: Problem | None = None  # only when every document failed


@dataclass(slots=True)
class Codes:
    codes: list[str]
    model_version: int
    stale: bool = False


@dataclass(slots=True)
class Bucket:
    ids: list[str]
    model_version: int


@dataclass(slots=True)
class SketchUsed:
    """`method` is the one that `auto` chose."""

    method: str
    size: int
    seed: int


@dataclass(slots=True)
class Neighbor:
    id: str
    distance: int
    metadata: dict[str, Any]
    estimate: float | None = None


@dataclass(slots=True)
class NeighborsResult:
    hits: list[Neighbor]
    model_version: int
    total: int | None = None
    histogram: list[int] | None = None  # how many documents lie at each distance
    sketch: SketchUsed | None = None
    stale: bool = False


@dataclass(slots=True)
class NeighborsBatchResult:
    results: list[NeighborsResult]


@dataclass(slots=True)
class SharedTerm:
    """`score` is what the term adds to the hit's score, and `words` are its spellings in the hit."""

    term: str
    score: float
    words: list[str]


@dataclass(slots=True)
class Hit:
    id: str
    score: float
    distance: int
    metadata: dict[str, Any]
    text: str | None = None
    terms: list[SharedTerm] | None = None
    title: str | None = None  # comes with the text


@dataclass(slots=True)
class SearchResult:
    hits: list[Hit]
    model_version: int
    took_ms: float
    stale: bool = False


@dataclass(slots=True)
class SearchBatchResult:
    results: list[SearchResult]


@dataclass(slots=True)
class SimilarTerm:
    term: str
    score: float


@dataclass(slots=True)
class SimilarTerms:
    terms: list[SimilarTerm]
    stale: bool = False


@dataclass(slots=True)
class Label:
    """By neighbours, `score` is the chance that the label is right, and `share` is its share of the vote.

    By kernel, `score` is the mean kernel value with the label's documents, and there is no `share`.
    """

    label: str | int | float | bool
    score: float
    share: float | None = None


@dataclass(slots=True)
class Classification:
    labels: list[Label]
    sketch: SketchUsed | None = None
    stale: bool = False


@dataclass(slots=True)
class Copy:
    id: str
    similarity: float


@dataclass(slots=True)
class DuplicateGroup:
    id: str
    duplicates: list[Copy]


@dataclass(slots=True)
class Duplicates:
    """`groups` for a whole collection, or `hits` for one text or id."""

    groups: list[DuplicateGroup] | None = None
    hits: list[Copy] | None = None


@dataclass(slots=True)
class Score:
    estimate: float
    std_error: float
    exact: float | None = None


@dataclass(slots=True)
class Scores:
    scores: list[Score]
    sketch: SketchUsed
    model_version: int | None = None
    stale: bool = False


@dataclass(slots=True)
class Features:
    features: list[list[float]]
    sketch: SketchUsed
    model_version: int | None = None
    stale: bool = False


@dataclass(slots=True)
class Comparison:
    similarity: float
    distance: float
    sketch: SketchUsed
    model_version: int
    stale: bool = False
