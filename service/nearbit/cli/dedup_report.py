"""What `nearbit dedup` found, as JSON, as CSV and for the terminal."""

import csv
import io
from pathlib import Path
from typing import Any

from nearbit.cli.terminal import counted, excerpt, print_table, say
from nearbit.files.copies import Pair, RowText
from nearbit.files.sources import STANDARD_STREAM

_PAIRS_SHOWN, _SHOWN_LENGTH, _REPORTED_LENGTH = 5, 100, 1000


def pair_record(pair: Pair) -> dict[str, Any]:
    copy, kept = pair.copy, pair.kept
    places = {"copy": str(copy.row.place), "copy_id": copy.id, "kept": str(kept.row.place), "kept_id": kept.id}
    return places | {"similarity": round(pair.similarity, 4)}


def pairs_as_csv(pairs: list[Pair]) -> str:
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    titles = ["copy_title", "kept_title"] if any(pair.copy.title or pair.kept.title for pair in pairs) else []
    writer.writerow(["copy", "copy_id", "kept", "kept_id", "similarity", "copy_text", "kept_text", *titles])
    for pair in pairs:
        cells = [*map(str, pair_record(pair).values()), pair.copy.text, pair.kept.text]
        if titles:
            cells += [pair.copy.title or "", pair.kept.title or ""]
        writer.writerow([_spreadsheet_cell(excerpt(cell, _REPORTED_LENGTH)) for cell in cells])
    return table.getvalue()


def _spreadsheet_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula.

    >>> _spreadsheet_cell("=1+1"), _spreadsheet_cell("1+1")
    ("'=1+1", '1+1')
    """
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def print_summary(rows: int, pairs: list[Pair], output: Path | None, report: Path | None) -> None:
    piped = output == STANDARD_STREAM
    originals = len({pair.kept.row.place for pair in pairs})
    found = f"{counted(len(pairs), 'copy', 'copies')} of {counted(originals, 'earlier row')}" if pairs else "no copies"
    say(f"{counted(rows, 'row')}: {found}.", err=piped, bold=True)
    if piped:
        return
    if pairs:
        # The least alike are the ones to check before trusting a threshold.
        shown = sorted(pairs, key=lambda pair: pair.similarity)[:_PAIRS_SHOWN]
        one_file = len({text.row.place.file for pair in shown for text in (pair.copy, pair.kept)}) == 1
        lines = []
        for pair in shown:
            lines.append([f"{pair.similarity:.2f}", *_shown("keep", pair.kept, one_file)])
            lines.append(["", *_shown("drop", pair.copy, one_file)])
        say()
        print_table(["Similarity", "Row", "The least alike pairs"], lines, right=["Similarity"])
        say()
    if output:
        say(f"Wrote {counted(rows - len(pairs), 'row')} to {output}.")
    if report:
        say(f"Wrote {counted(len(pairs), 'pair')} to {report}.")
    if pairs and not (output or report):
        say("--output FILE writes the rows that are kept, and --report FILE.csv lists every pair.")


def _shown(verdict: str, text: RowText, one_file: bool) -> list[str]:
    place = text.row.place
    name = f"{place.unit} {place.number}" if one_file else str(place)
    return [f"{verdict} {name}", excerpt(": ".join(filter(None, [text.title, text.text])), _SHOWN_LENGTH)]
