"""Print for people and for programs. Users' text is never markup, and never a command to the terminal."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import typer

if TYPE_CHECKING:
    from rich.text import Text

# Control characters, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROLS_THAT_JSON_ALLOWS = re.compile(b"\xc2([\x80-\x9f])")
_PIPED_WIDTH, _MOST_EXAMPLES = 160, 10


def visible(text: str) -> str:
    r"""
    >>> print(visible("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def excerpt(text: str, length: int) -> str:
    """The start of a text, on one line."""
    words = " ".join(text[: 20 * length].split())
    return visible(words if len(words) <= length and len(text) <= 20 * length else words[: length - 3] + "...")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def say(line: str = "", *, err: bool = False, **style: Any) -> None:
    line, stream = visible(line), sys.stderr if err else sys.stdout
    typer.secho(line.encode(stream.encoding, "backslashreplace").decode(stream.encoding), stream, **style)


def complain(message: str) -> None:
    _say_wrapped(f"Error: {message}", "red")


def remark(lines: Iterable[str]) -> None:
    for line in lines:
        _say_wrapped(f"Note: {line}", "yellow")


def _say_wrapped(message: str, colour: str) -> None:
    """A log gets it on one line."""
    lines = [visible(message)]
    if sys.stderr.isatty():
        width = typer.get_terminal_size().columns
        lines = textwrap.wrap(lines[0], width, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
    for line in lines:
        say(line, err=True, fg=colour)


def say_some(heading: str, lines: Sequence[str], every: bool = False, **style: Any) -> None:
    if lines:
        say(heading, err=True, **style)
        for line in lines if every else lines[:_MOST_EXAMPLES]:
            say(f"  {line}", err=True)
        if len(lines) > _MOST_EXAMPLES and not every:
            say(f"  and {len(lines) - _MOST_EXAMPLES:,} more, which --json lists.", err=True)


def json_line(value: Any) -> bytes:
    try:
        line = msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, in a file's name or a row that will be refused
        line = json.dumps(value, default=msgspec.to_builtins).encode()
    return _CONTROLS_THAT_JSON_ALLOWS.sub(lambda match: b"\\u%04x" % match[1][0], line) + b"\n"


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(json_line(value))
    sys.stdout.buffer.flush()


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str | Text]], *, right: Sequence[str] = ()) -> None:
    """Columns named in `right` hold numbers. Cells that are `Text` have been made `visible` already."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(titles))
    for title in titles:
        table.add_column(
            Text(title), justify="right" if title in right else "left", no_wrap=title in right, overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(visible(cell)) if isinstance(cell, str) else cell for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    with console.capture() as drawn:
        console.print(table)
    text = "\n".join(line.rstrip() for line in drawn.get().splitlines())
    typer.echo(text.encode(console.encoding, "backslashreplace").decode(console.encoding))
