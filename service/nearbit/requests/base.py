"""The pieces that requests share."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from sketchcore.text.titles import with_title

MAX_ID_BYTES = 512
MAX_TITLE_CHARACTERS = 2000
_MOST_NAMED = 5


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, protected_namespaces=())


class Choice(Request):
    """A request in which exactly one of the fields named in `one_of` is given."""

    one_of: ClassVar[tuple[str, ...]]

    @model_validator(mode="after")
    def _has_exactly_one(self) -> Self:
        if sum(getattr(self, name) is not None for name in self.one_of) != 1:
            raise ValueError(f"give exactly one of {', '.join(self.one_of)}")
        return self


def example(*examples: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [*examples]})


def _document_id(value: Any) -> str:
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str) or not value:
        raise ValueError("an id is a non-empty string or an integer")
    if len(value.encode()) > MAX_ID_BYTES:
        raise ValueError(f"an id has at most {MAX_ID_BYTES} bytes")
    if "." in value and not {".", ".."}.isdisjoint(value.split("/")):
        raise ValueError("an id cannot have '.' or '..' as a path segment, since a URL could not name it")
    return value


DocumentId = Annotated[str, PlainValidator(_document_id, json_schema_input_type=str | int)]


def _none_if_blank(title: str) -> str | None:
    return title if title.strip() else None


Title = Annotated[str, Field(max_length=MAX_TITLE_CHARACTERS), AfterValidator(_none_if_blank)]


class TextQuery(Request):
    """A request that can take a text, and with it a title, as a document does."""

    text: str | None = None
    title: Title | None = Field(None, description="Goes with `text`, and is read as a document's title is.")

    @field_validator("title")
    @classmethod
    def _goes_with_text(cls, title: str | None, earlier: ValidationInfo) -> str | None:
        if title and earlier.data.get("text", "") is None:
            raise ValueError("goes with text, which may be empty")
        return title

    @property
    def content(self) -> str | None:
        """Title and text as the one string that sketchcore reads. None if the request has no text."""
        return with_title(self.title, self.text or "") if self.title else self.text


def describe_errors(error: ValidationError) -> str:
    """One sentence that names each faulty field, and quotes no value."""
    problems = []
    for detail in error.errors(include_url=False, include_input=False)[:_MOST_NAMED]:
        field = ".".join(map(str, detail["loc"]))[:200]
        if detail["type"] == "extra_forbidden":
            reason = "unknown field"
        elif detail["type"] == "string_unicode" or isinstance(detail.get("ctx", {}).get("error"), UnicodeError):
            reason = "holds a lone surrogate, which is not Unicode text"
        else:
            reason = detail["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {reason}" if field else reason)
    return "; ".join(problems).encode(errors="replace").decode() + "."
