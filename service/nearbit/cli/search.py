"""`nearbit search`."""

import json
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from nearbit.cli import options
from nearbit.cli.terminal import excerpt, print_json, print_table, say
from nearbit.results import Hit

if TYPE_CHECKING:
    from rich.text import Text

_TEXT_LENGTH, _METADATA_LENGTH, _LEAD_IN = 200, 120, 60


def search(
    name: options.Name,
    words: Annotated[
        list[str] | None, Argument(metavar="TEXT", help="What to look for, or - to read it from standard input.")
    ] = None,
    title: Annotated[str | None, Option(help="The text's title, when the text is a whole document.")] = None,
    id: Annotated[str | None, Option(help="Look for documents like this one, and not like a text.")] = None,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="How many hits.")] = 10,
    filter: Annotated[str | None, Option(metavar="JSON", help='On metadata: {"year": {"$gte": 2020}}.')] = None,
    min_score: Annotated[float | None, Option(min=0, max=1, metavar="S", help="Leave out weaker hits.")] = None,
    distinct: Annotated[
        float | None, Option(min=0.5, max=1, metavar="T", help="Leave out near-copies. 0.8 suits most uses.")
    ] = None,
    as_json: options.AsJson = False,
    url: options.Url = None,
    api_key: options.ApiKey = None,
) -> None:
    """Find the documents most like a text, or like another document."""
    if bool(words) == (id is not None):
        raise typer.BadParameter("Give either a text or --id.", param_hint="TEXT")
    text = sys.stdin.buffer.read().decode(errors="replace") if words == ["-"] else " ".join(words or ())
    choice: dict[str, Any] = {"k": k, "filter": _parsed(filter), "min_score": min_score, "distinct": distinct}
    with options.connect(url, api_key) as client:
        result = client.collection(name).search(
            text if words else None, title=title, id=id, **choice, include_text=True, explain=True
        )
    if as_json:
        print_json(result)
        return
    if result.hits:
        rows = ((f"{hit.score:.3f}", hit.id, _described(hit)) for hit in result.hits)
        print_table(["Score", "Id", "Text"], rows, right=["Score"])
    else:
        cause = "the collection has none of these words" if words else "it has no words, or is the only document"
        limits = {"--filter": filter, "--min-score": min_score, "--distinct": distinct}
        given = " and ".join(option for option, value in limits.items() if value is not None)
        say(f"No hits: {cause}{f', or no document passes {given}' if given else ''}.", err=True)
    if result.stale:
        say("The service cannot reach its store, so the latest writes may be missing.", err=True, fg="yellow")


def _parsed(filter: str | None) -> Any:
    try:
        return None if filter is None else json.loads(filter)
    except ValueError, RecursionError:
        example = """'{"team": "hardware"}'"""
        raise typer.BadParameter(f"This is not JSON. Quote it whole, as in {example}.", param_hint="--filter") from None


def _described(hit: Hit) -> Text:
    """The title, the part of the text with its most telling shared word, and the metadata. Shared words stand out."""
    from rich.text import Text

    text, words = hit.text or "", [word for term in hit.terms or () for word in term.words]
    telling = _pattern(words[:1]).search(text) if words else None
    if telling and telling.end() > _TEXT_LENGTH - _LEAD_IN:
        start = max(0, telling.start() - _LEAD_IN)
        text = "..." + text[text.find(" ", start, telling.start()) + 1 or start :]
    described = Text(excerpt(text, _TEXT_LENGTH))
    if hit.title:
        described = Text.assemble((excerpt(hit.title, _TEXT_LENGTH), "bold"), "\n" if text else "", described)
    if words:
        described.highlight_regex(_pattern(words), "bold yellow")
    if hit.metadata:
        pairs = (f"{name}: {_spelled(value)}" for name, value in hit.metadata.items())
        described.append("\n" + excerpt(", ".join(pairs), _METADATA_LENGTH), "dim")
    return described


def _pattern(words: list[str]) -> re.Pattern[str]:
    # ASCII bounds, since scripts without spaces have none.
    return re.compile(f"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, words))})(?![A-Za-z0-9])", re.IGNORECASE)


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
