"""Requests that concern copies."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from nearbit.requests.base import DocumentId, Request, TextQuery, example

Threshold = Annotated[float, Field(ge=0.5, le=1)]


class AddOptions(Request):
    skip_duplicates: Threshold | None = Field(
        None, description="Leave out a new document that has this similarity to a stored one. 0.8 suits most uses."
    )
    duplicate_scope: str | None = Field(
        None, min_length=1, description="The dotted path of a metadata field on which copies must also agree."
    )

    @model_validator(mode="after")
    def _scope_has_threshold(self) -> Self:
        if self.duplicate_scope is not None and self.skip_duplicates is None:
            raise ValueError("duplicate_scope goes with skip_duplicates")
        return self


class DuplicatesRequest(TextQuery):
    """With neither `text` nor `id`, it asks for every group of copies."""

    model_config = example({"threshold": 0.8}, {"text": "The printer jams on every job"}, {"id": "t-1"})

    id: DocumentId | None = Field(None, description="The document itself is left out.")
    threshold: Threshold = Field(0.8, description="The least share of three-token shingles that copies have in common.")
    filter: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _checks_at_most_one(self) -> Self:
        if self.text is not None and self.id is not None:
            raise ValueError("give text or id, not both")
        return self
