"""What callers pass, and the forms in which it travels."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any
from urllib.parse import quote

from nearbit.errors import InvalidRequest

_LONGEST_IN_PATH = 512  # an id's limit; names and codes are shorter

type Id = str | int
type Filter = Mapping[str, Any]
type Kernel = Mapping[str, Any]
type Sketch = Mapping[str, Any]
# A string stands for {"text": string}.
type Item = Mapping[str, Any] | str
type Query = Mapping[str, Any] | str


def spelled_out(item: Item) -> Mapping[str, Any]:
    return {"text": item} if isinstance(item, str) else item


def several[Value](values: Iterable[Value]) -> Iterator[Value]:
    """Taken letter by letter, `delete_many("123")` would delete three other documents."""
    if isinstance(values, str | bytes | Mapping):
        raise TypeError(f"Expected an iterable of values, not one {type(values).__name__}. Put it in a list.")
    return iter(values)


def all_spelled_out(items: Iterable[Item] | None) -> list[Mapping[str, Any]] | None:
    return None if items is None else [*map(spelled_out, several(items))]


def batches[Value](values: Iterable[Value], size: int) -> Iterator[list[Value]]:
    remaining = several(values)
    while batch := [*islice(remaining, size)]:
        yield batch


def in_path(name: Id, subject: str, *, slashes: bool = False) -> str:
    """Refuses what would reach another route: `DELETE .../documents/..` drops the collection."""
    if name is None or name == "" or not {".", ".."}.isdisjoint(str(name).split("/")):
        raise InvalidRequest(f"{subject} cannot be empty, or have '.' or '..' as a path segment.")
    if not slashes and "/" in str(name):
        raise InvalidRequest(f"{subject} cannot hold '/'.")
    if len(str(name)) > _LONGEST_IN_PATH:
        raise InvalidRequest(f"{subject} cannot be longer than {_LONGEST_IN_PATH} bytes.")
    try:
        return quote(str(name), safe="")
    except UnicodeEncodeError:
        raise InvalidRequest(f"{subject} holds a lone surrogate, which is not Unicode text.") from None
