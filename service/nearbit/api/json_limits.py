"""Refuse JSON that is small as text and huge once parsed, by counting its punctuation first."""

from collections.abc import Callable
from typing import Any

from nearbit.config import Config
from nearbit.errors import BodyTooLarge, LimitExceeded

_SCAN_BYTES = 1 << 20

Members = dict[str, Any]


def check_values(text: bytes, config: Config) -> None:
    """The three bytes of `{},` take 70 once parsed. Every value but the outermost follows one of these marks."""
    if _has_more_marks(text, b"{[,", config.max_json_values):
        raise BodyTooLarge(f"The JSON has more than {config.describe('max_json_values')} values. Send it in parts.")


def check_objects(text: bytes, config: Config) -> None:
    """For a body whose objects become models, at a kilobyte each."""
    if _has_more_marks(text, b"{", config.max_json_objects):
        raise BodyTooLarge(f"The JSON has more than {config.describe('max_json_objects')} objects. Send it in parts.")


def key_check(text: bytes, config: Config) -> Callable[[Members], Members] | None:
    """A parser's `object_hook`, if `text` needs one. Validation would build an error for each unknown key."""
    limit = config.max_json_keys
    if len(text) <= limit or text.count(b":") <= limit:
        return None

    def checked(members: Members) -> Members:
        if len(members) > limit:
            raise LimitExceeded(f"An object has more than {config.describe('max_json_keys')} keys. Use a list.")
        return members

    return checked


def _has_more_marks(text: bytes, marks: bytes, limit: int) -> bool:
    """Those within strings do not count."""
    if len(text) <= limit or sum(map(text.count, marks)) <= limit:
        return False
    unescaped = text.replace(rb"\\", b"").replace(rb"\"", b"")
    kept = unescaped.translate(None, bytes(set(range(256)) - set(marks + b'"')))
    found = in_string = 0
    for at in range(0, len(kept), _SCAN_BYTES):
        between_quotes = kept[at : at + _SCAN_BYTES].split(b'"')
        found += sum(map(len, between_quotes[in_string::2]))
        in_string = (in_string + len(between_quotes) - 1) % 2
        if found > limit:
            return True
    return False
