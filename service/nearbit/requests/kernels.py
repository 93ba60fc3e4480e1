"""Requests that go through a kernel and its sketch."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from nearbit.requests.base import Choice, DocumentId, Request, TextQuery, example
from sketchcore.model.settings import MAX_SEED
from sketchcore.tensor.checks import MAX_DEGREE
from sketchcore.tensor.kernels import Gaussian, Kernel, Polynomial
from sketchcore.tensor.methods import METHODS


class Item(Choice, TextQuery):
    """A text or id stands for its unit reflected vector, and a pair for the outer product of its two items."""

    one_of = ("text", "id", "vector", "pair")

    id: DocumentId | None = None
    vector: list[float] | None = Field(None, min_length=1, fail_fast=True)
    pair: list[Item] | None = Field(None, min_length=2, max_length=2, fail_fast=True)


class KernelChoice(Request):
    """(gamma · ⟨x, y⟩ + coef0) ^ degree, or for `gaussian` exp(-gamma · ‖x - y‖²)."""

    type: Literal["polynomial", "gaussian"] = "polynomial"
    degree: int = Field(2, ge=1, le=MAX_DEGREE)
    gamma: float = Field(1, ge=0)
    coef0: float = Field(1, ge=0)

    @model_validator(mode="after")
    def _has_only_its_own_parameters(self) -> Self:
        if self.type == "gaussian" and self.model_fields_set & {"degree", "coef0"}:
            raise ValueError("a gaussian kernel takes only gamma")
        return self

    def built(self) -> Kernel:
        return Gaussian(self.gamma) if self.type == "gaussian" else Polynomial(self.degree, self.gamma, self.coef0)


class SketchChoice(Request):
    method: str = Field("auto", json_schema_extra={"enum": [*METHODS]})
    size: int = Field(2048, ge=1, description="The number of features. The error falls as 1/√size.")
    seed: int = Field(0, ge=0, le=MAX_SEED)


class Sketched(Request):
    kernel: KernelChoice = Field(default_factory=KernelChoice)
    sketch: SketchChoice = Field(default_factory=SketchChoice)


class ScoreRequest(Sketched):
    model_config = example(
        {"query": {"vector": [0.6, 0.8]}, "candidates": [{"vector": [1, 0]}, {"vector": [0, 1]}], "exact": True},
        {
            "query": {"text": "printer jams"},
            "candidates": [{"id": "t-1"}],
            "kernel": {"type": "gaussian", "gamma": 0.5},
        },
    )

    query: Item
    candidates: list[Item] = Field(fail_fast=True)
    exact: bool = Field(False, description="Also give the kernel's true value.")


class SketchRequest(Sketched):
    model_config = example({"items": [{"pair": [{"vector": [1, 2, 3]}, {"vector": [4, 5]}]}], "sketch": {"size": 8}})

    items: list[Item] = Field(min_length=1, fail_fast=True)


class CompareRequest(Sketched):
    model_config = example({"a": {"team": "hardware"}, "b": {"year": {"$gte": 2026}}})

    a: dict[str, Any]
    b: dict[str, Any]
