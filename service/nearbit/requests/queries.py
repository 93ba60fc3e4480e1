"""Requests that look for similar things."""

from typing import Any, Self

from pydantic import Field, model_validator

from nearbit.requests.base import Choice, DocumentId, Request, example

DEFAULT_K = 10


class Item(Choice):
    """A text or id stands for its unit reflected vector, and a pair for the outer product of its two items."""

    one_of = ("text", "id", "vector", "pair")

    text: str | None = None
    id: DocumentId | None = None
    vector: list[float] | None = Field(None, min_length=1)
    pair: list["Item"] | None = Field(None, min_length=2, max_length=2)


class HashRequest(Request):
    model_config = example({"texts": ["The printer jams on every job"]})

    texts: list[str]


class NeighborsRequest(Choice):
    model_config = example({"text": "The printer jams", "radius": 24}, {"id": "t-1", "k": 5})
    one_of = ("text", "id", "code")

    text: str | None = None
    id: DocumentId | None = Field(None, description="The document itself is left out.")
    code: str | None = Field(None, description="Hex, as `hash` gives it.")
    radius: int | None = Field(None, ge=0, description="Inclusive. With it, `total` counts the whole ball.")
    k: int | None = Field(None, ge=1, description="10 by default, or the limit on k if only `radius` is given.")
    offset: int = Field(0, ge=0)
    filter: dict[str, Any] | None = None
    model_version: int | None = Field(None, description="The version that made `code`. Another one is refused.")


class NeighborsBatch(Request):
    model_config = example({"queries": [{"text": "The printer jams"}, {"id": "t-1", "radius": 20}]})

    queries: list[NeighborsRequest]


class SearchRequest(Choice):
    model_config = example(
        {"text": "printer jams", "k": 5, "include_text": True},
        {"like": [{"id": "t-1"}], "unlike": [{"text": "toner"}], "filter": {"year": {"$gte": 2020}}},
    )
    one_of = ("text", "id", "like")

    text: str | None = None
    id: DocumentId | None = Field(None, description="The document itself is left out.")
    like: list[Item] | None = Field(None, min_length=1, description="Documents named by id are left out.")
    unlike: list[Item] = Field(default_factory=list)
    k: int = Field(DEFAULT_K, ge=1)
    offset: int | None = Field(None, ge=0, description="Give it on every page, the first too, to rank one fixed pool.")
    filter: dict[str, Any] | None = None
    min_score: float = Field(0, ge=0, le=1)
    exact: bool = Field(False, description="Score every document, not only the candidates.")
    include_text: bool = False
    explain: bool = Field(False, description="List the terms that each hit shares with the query.")

    @model_validator(mode="after")
    def _unlike_has_like(self) -> Self:
        if self.unlike and self.like is None:
            raise ValueError("unlike goes with like")
        return self


class SearchBatch(Request):
    model_config = example({"queries": [{"text": "printer jams"}, {"id": "t-1", "k": 3}]})

    queries: list[SearchRequest]


class SimilarTermsRequest(Request):
    model_config = example({"term": "printer", "k": 5})

    term: str = Field(min_length=1, max_length=1000)
    k: int = Field(DEFAULT_K, ge=1)


class ClassifyRequest(Choice):
    model_config = example({"text": "The printer jams", "field": "team"})
    one_of = ("text", "id")

    text: str | None = None
    id: DocumentId | None = Field(None, description="The document itself has no vote.")
    field: str = Field(min_length=1, description="The dotted path of the metadata that holds labels.")
    filter: dict[str, Any] | None = None
