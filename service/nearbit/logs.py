"""One line for each event, as text or JSON, with the request's id and without secrets or documents' text."""

import json
import logging
import re
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from nearbit.config import Config
from nearbit.errors import NearbitError

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_PLAIN_WORD = re.compile(r"[\w./{}:-]+", re.ASCII)
_URL_PASSWORD = re.compile(r"://[^:/]*:(.+)@|[?&]\w*password=([^&]+)")


def log_to_stderr(config: Config) -> None:
    """Take over this process's logging, with its warnings and uncaught exceptions."""
    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(config))
    logging.basicConfig(level=config.log_level.upper(), handlers=[handler], force=True)
    # Other libraries' chatter is of no use to an operator, and may quote what was sent to the store.
    logging.root.setLevel(max(logging.root.level, logging.WARNING))
    for name in ("nearbit", "uvicorn", "uvicorn.error"):
        logging.getLogger(name).setLevel(config.log_level.upper())
    logging.captureWarnings(True)
    sys.excepthook = lambda *failure: logging.getLogger("nearbit").critical("The process failed.", exc_info=failure)


class LineFormatter(logging.Formatter):
    """A record's `extra={"fields": {...}}` become fields of the line."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self._as_json = config.log_format == "json"
        self._secrets = sorted(_secrets(config), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = self._redacted(_message(record))
        fields: dict[str, Any] = {**getattr(record, "fields", {}), "request_id": request_id.get()}
        fields = {name: value for name, value in fields.items() if value is not None} | {"pid": record.process}
        error = record.exc_info[1] if record.exc_info else None
        trace = self._redacted(_trace(error)) if error else ""
        if self._as_json:
            line = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": message}
            return json.dumps(line | fields | ({"exception": trace} if trace else {}))
        pairs = " ".join(f"{name}={_quoted(value)}" for name, value in fields.items())
        return "\n".join([f"{time} {record.levelname} {_printable(message)} {pairs}", *trace.splitlines()])

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _secrets(config: Config) -> set[str]:
    passwords = ["".join(found) for found in _URL_PASSWORD.findall(config.store_location)]
    keys = [key.get_secret_value() for key in (config.api_key, config.read_key) if key]
    return {*keys, *passwords, *map(unquote, passwords)}


def _message(record: logging.LogRecord) -> str:
    message = _summary(record.msg) if isinstance(record.msg, BaseException) else str(record.msg)
    if record.name == "asyncio":  # goes on to quote a callback's arguments or a task's result
        return re.split(r"[(\n]", message, maxsplit=1)[0]
    arguments = record.args
    if isinstance(arguments, tuple):
        arguments = tuple(_summary(each) if isinstance(each, BaseException) else each for each in arguments)
    return (message % arguments if arguments else message).strip()


def _summary(error: BaseException) -> str:
    """An exception's message may quote a document, unless nearbit or the operating system wrote it."""
    if isinstance(error, NearbitError):
        return str(error)
    name = type(error).__qualname__
    return f"{name}: {error.strerror}" if isinstance(error, OSError) and error.strerror else name


def _trace(error: BaseException | None) -> str:
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return "\nwhich led to\n".join(
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(each.__traceback__))}"
        + _printable(_summary(each))
        for each in reversed(chain)
    )


def _printable(text: str) -> str:
    """Line breaks and terminal escapes are spelt out, so that no value can pass for a line of its own."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _quoted(value: object) -> str:
    return value if isinstance(value, str) and _PLAIN_WORD.fullmatch(value) else json.dumps(value)
