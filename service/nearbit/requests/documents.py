"""Requests that write, read and delete documents."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from nearbit.requests.base import Choice, DocumentId, Request, example

_A_CENTURY = 100 * 366 * 86_400


class NewDocument(Request):
    id: DocumentId | None = Field(None, description="Derived from text and metadata if missing.")
    text: str
    metadata: dict[str, Any] | None = None
    ttl: float | None = Field(None, gt=0, le=_A_CENTURY, description="Seconds until the document is deleted.")
    expires_at: Annotated[datetime, Field(strict=False)] | None = Field(None, description="UTC if it has no offset.")

    @field_validator("expires_at")
    @classmethod
    def _alone_and_in_utc_by_default(cls, moment: datetime | None, earlier: ValidationInfo) -> datetime | None:
        if moment and earlier.data.get("ttl"):
            raise ValueError("give ttl or expires_at, not both")
        return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


class NewDocuments(Request):
    """The documents stay unchecked here, so that a bad one can fail alone."""

    documents: list[Any]


class MetadataPatch(Request):
    model_config = example({"metadata": {"status": "closed", "assignee": None}})

    metadata: dict[str, Any] = Field(description="Merged into the document's, as in RFC 7386: null removes a key.")


class PageOptions(Request):
    limit: int = Field(100, ge=1)
    cursor: str | None = Field(None, pattern=r"^[0-9]{0,15}$", description="The `next_cursor` of the page before.")


class FetchRequest(Request):
    model_config = example({"ids": ["t-1", "t-2"]})

    ids: list[DocumentId] = Field(fail_fast=True)


class DeleteRequest(Choice):
    model_config = example({"ids": ["t-1"]}, {"filter": {"status": "closed"}, "dry_run": True})
    one_of = ("ids", "filter")

    ids: list[DocumentId] | None = Field(None, fail_fast=True)
    filter: dict[str, Any] | None = None
    dry_run: bool = Field(False, description="Count, and delete nothing.")
