"""Find the rows that copy earlier rows, and cut them out of their file."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nearbit.files.exports import is_marker
from nearbit.files.reading import take_title_and_text
from nearbit.files.rows import BYTE_ORDER_MARK, FileError, ReadOptions, Row, value_of
from sketchcore.text.titles import with_title

_LEADING_COMMA = re.compile(r"\A\s*,")


class RowText(NamedTuple):
    """Copies have the same `scope`."""

    row: Row
    title: str | None
    text: str
    id: str
    scope: str


class Pair(NamedTuple):
    copy: RowText
    kept: RowText
    similarity: float


def texts_of(rows: Iterable[Row], options: ReadOptions) -> tuple[list[RowText], list[str]]:
    """The texts, each in the scope of its `other_fields`, and the problems of rows that have none."""
    texts, problems = [], []
    for row in rows:
        if is_marker(row):
            continue
        id = value_of(row.fields, options.id_field or "id")
        values = [value_of(row.fields, name) for name in options.other_fields]
        scope = json.dumps(values, sort_keys=True) if values else ""
        try:
            texts.append(RowText(row, *take_title_and_text(row, options), "" if id is None else str(id), scope))
        except ValueError as error:
            problems.append(f"{row.place}: {error}")
    return texts, problems


def pairs_among(texts: list[RowText], threshold: float) -> list[Pair]:
    from sketchcore.copies import find_copies  # loads numba

    contents = [with_title(each.title, each.text) for each in texts]
    originals, similarities = find_copies(contents, threshold, [each.scope for each in texts])
    found = zip(texts, originals.tolist(), similarities.tolist(), strict=True)
    return [Pair(text, texts[original], similarity) for text, original, similarity in found if original >= 0]


def without_copies(whole: str, pairs: list[Pair]) -> Iterator[str]:
    """Cutting the copies out leaves every other cell, quote, line end and title as it was."""
    if scattered := [pair.copy.row for pair in pairs if pair.copy.row.start == pair.copy.row.end]:
        raise FileError(
            f"{scattered[0].place.file} is laid out as a data frame, so rows cannot be cut out of it. "
            "Save it with to_json(orient='records'), or list the copies with --report."
        )
    offset = int(whole.startswith(BYTE_ORDER_MARK))
    starts = [0, *(offset + pair.copy.row.end for pair in pairs)]
    ends = [*(offset + pair.copy.row.start for pair in pairs), len(whole)]
    last = ""
    for start, end in zip(starts, ends, strict=True):
        if piece := whole[start:end]:
            # A JSON array that has lost its first element must lose the comma after it too.
            yield _LEADING_COMMA.sub("", piece) if last.endswith("[") else piece
            last = piece
