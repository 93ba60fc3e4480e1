"""Requests that write, read and delete documents."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PlainValidator, ValidationInfo, field_validator

from nearbit.requests.base import Choice, DocumentId, Request, Title, example

_A_CENTURY = 100 * 366 * 86_400
_ISO_DATE = re.compile(r"\d{4}(-\d\d-\d\d|\d{4})([Tt ].+)?")
_EARLIEST_YEAR = 2000
_LONGEST_DAY = timedelta(hours=36)  # from the start of a date in UTC to its end in the last time zone


def _parse_expiry(value: Any) -> datetime:
    """A moment in the past deletes the document, so nothing is guessed. A number could be a year, a span or a stamp."""
    moment = None
    if isinstance(value, str) and _ISO_DATE.fullmatch(value):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value.upper())
    if moment is None:
        raise ValueError(
            'give an ISO 8601 date as a string, such as "2030-01-31" or "2030-01-31T12:00:00Z". '
            "For a number of seconds from now, give ttl"
        )
    if moment.year < _EARLIEST_YEAR:  # many languages write an unset date as the year 1, 1900 or 1970
        raise ValueError(f"a date before {_EARLIEST_YEAR} is taken for a mistake. For no expiry, send null")
    if moment.tzinfo:
        return moment
    moment, now = moment.replace(tzinfo=UTC), datetime.now(UTC)
    if now - _LONGEST_DAY < moment <= now:
        raise ValueError(
            "without an offset this is read as UTC, where it has just passed, so the document would be deleted. "
            'Give a time with its offset, such as "2030-01-31T23:59:59-08:00", or give ttl'
        )
    return moment


Expiry = Annotated[datetime, PlainValidator(_parse_expiry, json_schema_input_type=datetime)]


class NewDocument(Request):
    model_config = ConfigDict(json_schema_extra={"anyOf": [{"required": ["text"]}, {"required": ["title"]}]})

    id: DocumentId | None = Field(None, description="Derived from title, text and metadata if missing.")
    title: Title | None = Field(None, description="Weighs more than the text. A blank one counts as none.")
    text: str | None = Field(None, description="It may be left out only if there is a title, and is then empty.")
    metadata: dict[str, Any] | None = None
    ttl: float | None = Field(None, gt=0, le=_A_CENTURY, description="Seconds until the document is deleted.")
    expires_at: Expiry | None = Field(None, description="ISO 8601, in UTC if it has no offset. A number is refused.")

    @field_validator("expires_at")
    @classmethod
    def _excludes_ttl(cls, moment: datetime | None, earlier: ValidationInfo) -> datetime | None:
        if moment and earlier.data.get("ttl"):
            raise ValueError("give ttl or expires_at, not both")
        return moment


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
