"""Turn the parts that queries share (a text, an id, a code, a filter) into what an index works with."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from nearbit.config import Config
from nearbit.engine.index import Index
from nearbit.engine.intake import check_text
from nearbit.engine.metadata import Filter, leaves, parse_filter, values_at
from nearbit.engine.metadata.language import Beyond, ElemMatch
from nearbit.engine.metadata.values import Kind
from nearbit.errors import InvalidRequest
from sketchcore.arrays import Bools, Bytes, Floats
from sketchcore.search.query import Query

type LabelKey = tuple[bool, str | int | float]  # with whether it is a boolean, since to Python True is 1

# Within all of these, a query takes a millisecond or two at most.
_QUICK_K, _QUICK_CHARACTERS, _QUICK_ROWS = 100, 20_000, 3_000_000
_ROWS_PER_PASS = 50_000  # what a filter's pass over a column costs before it reads a row


def is_slow(index: Index, k: int, text: str | None, filter: Filter | None) -> bool:
    rows = len(index.ids) + (0 if filter is None else _passes(filter) * (len(index.ids) + _ROWS_PER_PASS))
    return k > _QUICK_K or len(text or "") > _QUICK_CHARACTERS or rows > _QUICK_ROWS


def parsed_filter(filter: dict[str, Any] | None, config: Config) -> Filter | None:
    return _parsed(filter, config, refuse_empty=False) if filter else None


def required_filter(filter: dict[str, Any], config: Config) -> Filter:
    """For a delete, where an empty filter or operand is more likely a slip than a wish to match everything."""
    return _parsed(filter, config, refuse_empty=True)


def _parsed(sent: dict[str, Any], config: Config, refuse_empty: bool) -> Filter:
    filter = parse_filter(
        sent, max_depth=config.max_depth, max_terms=config.max_filter_terms, refuse_empty=refuse_empty
    )
    config.require("max_filter_conditions", sum(1 for _ in leaves(filter)), "The number of the filter's conditions")
    return filter


def _passes(filter: Filter) -> int:
    """About how many plain passes over a column the filter costs. A range over text compares strings in Python."""
    if any(isinstance(test, ElemMatch) for test in leaves(filter)):
        return _QUICK_ROWS  # never quick, since it may have to index every document's elements first
    return sum(
        100 if isinstance(test, Beyond) and test.kind is Kind.TEXT else 1 + len(getattr(test, "operands", ())) // 100
        for test in leaves(filter)
    )


def mask_of(index: Index, filter: Filter | None, left_out: Iterable[str | None] = ()) -> Bools | None:
    """Which rows pass the filter and have none of these ids, or None if all do."""
    rows = [index.row(document_id) for document_id in left_out if document_id is not None]
    if filter is None and not rows:
        return None
    mask = np.ones(len(index.ids), np.bool_) if filter is None else index.columns.mask(filter)
    mask[rows] = False
    return mask


def query_of(index: Index, text: str | None, document_id: str | None, config: Config) -> Query:
    if document_id is not None:
        return index.searcher.row_query(index.row(document_id))
    check_text(text or "", config)
    return index.searcher.text_query(text or "")


def vector_of(index: Index, text: str | None, document_id: str | None) -> Floats:
    """The reflected vector of what `query_of` has accepted."""
    if document_id is None:
        vectors = index.model.vectors([text or ""])
    else:
        vectors = index.searcher.vectors(np.array([index.row(document_id)]))
    return vectors.ravel().astype(np.float64)


def labels_at(metadata: dict[str, Any], field: str) -> list[LabelKey]:
    return [*dict.fromkeys((isinstance(label, bool), label) for label in values_at(metadata, field))]


def parsed_code(code: str, bits: int) -> Bytes:
    if len(code) != bits // 4 or not re.fullmatch("[0-9a-fA-F]*", code):
        raise InvalidRequest(f"A code of this collection is {bits // 4} hexadecimal digits.")
    return np.frombuffer(bytearray.fromhex(code), np.uint8)
