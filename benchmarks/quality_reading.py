"""Rows of `benchmarks.quality` for documents as people store them: on forms, in HTML, and in several languages."""

import html
import random

from benchmarks.corpora import split
from benchmarks.measures import precision

FORM = """{}
### Before you start
- [x] I searched the tracker for similar reports
- [x] I agree to follow the code of conduct
### What went wrong?
{}
### Steps that show it
_No response_
### What should happen instead?
_No response_
### Browser and operating system
_No response_
### Screenshots or logs
_No response_"""
EDITOR = '<div><p class="MsoNormal"><span style="font-size: 11pt; font-family: Calibri">{}</span></p></div>'


def on_forms(texts, relevant):
    """A tenth of the reports, and the later one of each duplicate pair, are filed on a form."""
    chosen = {*random.Random(1).sample(range(len(texts)), len(texts) // 10)}
    chosen |= {row for row, twins in relevant.items() if row > max(twins)}
    return [FORM.format(*text.partition("\n")[::2]) if row in chosen else text for row, text in enumerate(texts)]


def rich_text(build):
    """2% of 3,000 titles come from an editor. Each of those asks for the others, as does the same title when bare."""
    texts, labels = (column[:3000] for column in split("stackoverflow", "train"))
    figures = {}
    for kind, stored in (
        ("bare", texts),
        ("in HTML", [EDITOR.format(html.escape(t)) for t in texts[:60]] + texts[60:]),
    ):
        found = [
            [row for row in rows if row != asked] for asked, rows in enumerate(build(stored).search(stored[:60], 11))
        ]
        figures[f"P@10, {kind}"] = precision(found, labels, labels[:60], 10)
    return figures


def mixed_languages(build):
    """2,000 texts of each corpus at most, in one collection and in one each."""
    names = ("gnad", "agnews", "thucnews_titles")
    stored = {name: [column[:2000] for column in split(name, "train")] for name in names}
    together = build([text for texts, _ in stored.values() for text in texts])
    all_labels = [(name, label) for name, (_, labels) in stored.items() for label in labels]
    figures = {}
    for name, (texts, labels) in stored.items():
        queries, wanted = (column[:200] for column in split(name, "test"))
        alone = precision(build(texts).search(queries, 5), labels, wanted, 5)
        mixed = precision(together.search(queries, 5), all_labels, [(name, label) for label in wanted], 5)
        figures |= {f"{name} P@5 alone": alone, f"{name} share of that when mixed": mixed / alone}
    return figures


TASKS = {"rich-text": rich_text, "mixed-languages": mixed_languages}
