"""Metadata filters: the language, and the columns on which it is evaluated."""

from nearbit.engine.metadata.columns import Columns
from nearbit.engine.metadata.language import Filter, leaves, parse_filter
from nearbit.engine.metadata.values import values_at

__all__ = ["Columns", "Filter", "leaves", "parse_filter", "values_at"]
