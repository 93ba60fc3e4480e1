"""Requests that look for similar things."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from nearbit.requests.base import Choice, DocumentId, Request, TextQuery, example
from nearbit.requests.kernels import Item, Sketched

DEFAULT_K = 10


class TitledText(TextQuery):
    text: str


class HashRequest(Request):
    model_config = example({"texts": ["The printer jams on every job"]})

    texts: list[str | TitledText] = Field(fail_fast=True)

    @property
    def contents(self) -> list[str]:
        return [each if isinstance(each, str) else each.content or "" for each in self.texts]


class NeighborsRequest(Choice, TextQuery):
    model_config = example({"text": "The printer jams", "radius": 24}, {"id": "t-1", "k": 5})
    one_of = ("text", "id", "code")

    id: DocumentId | None = Field(None, description="The document itself is left out.")
    code: str | None = Field(None, description="Hex, as `hash` gives it.")
    radius: int | None = Field(None, ge=0, description="Inclusive. With it, `total` counts the whole ball.")
    k: int | None = Field(None, ge=1, description="10 by default, or the limit on k if only `radius` is given.")
    offset: int = Field(0, ge=0)
    filter: dict[str, Any] | None = None
    model_version: int | None = Field(None, description="The version that made `code`. Another one is refused.")
    histogram: bool = Field(False, description="Count the documents at each distance, to choose a radius by.")
    rerank: Sketched | None = Field(None, description="Order the ball, or else the page, by sketched score.")

    @model_validator(mode="after")
    def _has_a_vector_to_rerank_by(self) -> Self:
        if self.rerank and self.code is not None:
            raise ValueError("rerank needs a text or an id, since a code has no vector")
        return self


class NeighborsBatch(Request):
    model_config = example({"queries": [{"text": "The printer jams"}, {"id": "t-1", "radius": 20}]})

    queries: list[NeighborsRequest] = Field(fail_fast=True)


class SearchRequest(Choice, TextQuery):
    model_config = example(
        {"text": "printer jams", "k": 5, "include_text": True},
        {"like": [{"id": "t-1"}], "unlike": [{"text": "toner"}], "filter": {"year": {"$gte": 2020}}},
    )
    one_of = ("text", "id", "like")

    id: DocumentId | None = Field(None, description="The document itself is left out.")
    like: list[Item] | None = Field(
        None, min_length=1, fail_fast=True, description="Documents named by id are left out."
    )
    unlike: list[Item] = Field(default_factory=list, fail_fast=True)
    k: int = Field(DEFAULT_K, ge=1)
    offset: int | None = Field(None, ge=0, description="Give it on every page, the first too, to rank one fixed pool.")
    filter: dict[str, Any] | None = None
    min_score: float = Field(0, ge=0, le=1)
    exact: bool = Field(False, description="Score every document, not only the candidates.")
    include_text: bool = Field(False, description="Give each hit its text, and its title if it has one.")
    explain: bool = Field(False, description="List the terms that each hit shares with the query.")
    distinct: float | None = Field(
        None, ge=0.5, le=1, description="Leave out copies of the query or of a better hit, by this Jaccard overlap."
    )

    @model_validator(mode="after")
    def _unlike_has_like(self) -> Self:
        if self.unlike and self.like is None:
            raise ValueError("unlike goes with like")
        return self


class SearchBatch(Request):
    model_config = example({"queries": [{"text": "printer jams"}, {"id": "t-1", "k": 3}]})

    queries: list[SearchRequest] = Field(fail_fast=True)


class SimilarTermsRequest(Request):
    model_config = example({"term": "printer", "k": 5})

    term: str = Field(min_length=1, max_length=1000)
    k: int = Field(DEFAULT_K, ge=1)


class ClassifyRequest(Choice, TextQuery, Sketched):
    model_config = example({"text": "The printer jams", "field": "team"})
    one_of = ("text", "id")

    id: DocumentId | None = Field(None, description="The document itself has no vote.")
    field: str = Field(
        min_length=1, max_length=10_000, description="The dotted path of the metadata that holds labels."
    )
    filter: dict[str, Any] | None = None
    min_score: float = Field(0, ge=0, description="Leave out the labels whose `score` is lower.")
    method: Literal["neighbors", "kernel"] = "neighbors"

    @model_validator(mode="after")
    def _sketches_only_for_a_kernel(self) -> Self:
        if self.method != "kernel" and self.model_fields_set & {"kernel", "sketch"}:
            raise ValueError('kernel and sketch go with the method "kernel"')
        return self

    @model_validator(mode="after")
    def _min_score_can_be_reached(self) -> Self:
        if self.method != "kernel" and self.min_score > 1:  # a kernel's values have no such bound
            raise ValueError("min_score is a chance from 0 to 1")
        return self
