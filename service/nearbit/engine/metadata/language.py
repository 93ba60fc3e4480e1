"""The filter language: JSON is validated and reduced to a tree of seven kinds of node."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nearbit.engine.metadata.values import Kind, typed
from nearbit.errors import InvalidFilter

_ORDERINGS = ("$gt", "$gte", "$lt", "$lte")
_LONGEST_QUOTE = 80
_LONGEST_PATH = 10_000


@dataclass(frozen=True, slots=True)
class Exists:
    path: str


@dataclass(frozen=True, slots=True)
class Among:
    """Some value at `path` is one of `operands`."""

    path: str
    kind: Kind
    operands: frozenset[Any]


@dataclass(frozen=True, slots=True)
class Beyond:
    """Some value at `path` lies above `bound`, or below it."""

    path: str
    kind: Kind
    bound: Any
    above: bool
    inclusive: bool


@dataclass(frozen=True, slots=True)
class ElemMatch:
    """Some element of a list at `path` passes `part`, whose paths are whole: they begin with `path`."""

    path: str
    part: Filter
    objects_only: bool


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Filter, ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Filter, ...]


@dataclass(frozen=True, slots=True)
class Not:
    part: Filter


type Filter = Exists | Among | Beyond | ElemMatch | And | Or | Not


def parse_filter(filter: dict[str, Any], *, max_depth: int, max_terms: int, refuse_empty: bool = False) -> Filter:
    """Validate a filter and return it as an immutable, hashable tree, or raise `InvalidFilter`.

    A flat filter has depth 1, and each `$and`, `$or`, `$not` or `$elemMatch` adds one. Each comparison is a term, as is
    each value of `$in` or `$nin`. `refuse_empty` refuses `{}` and `[]` anywhere, since they can match everything.
    """
    return _Parser(max_depth, max_terms, refuse_empty).filter(filter, depth=1)


def leaves(filter: Filter) -> Iterator[Exists | Among | Beyond | ElemMatch]:
    """Each takes one pass over a column. An `ElemMatch` is followed by the tests inside it."""
    match filter:
        case And() | Or():
            for part in filter.parts:
                yield from leaves(part)
        case Not():
            yield from leaves(filter.part)
        case ElemMatch():
            yield filter
            yield from leaves(filter.part)
        case _:
            yield filter


def quoted(name: str) -> str:
    """Return a field's or an operator's name as a message shows it."""
    return repr(name if len(name) <= _LONGEST_QUOTE else name[:_LONGEST_QUOTE] + "...")


@dataclass
class _Parser:
    max_depth: int
    max_terms: int
    refuse_empty: bool
    terms: int = 0

    def filter(self, filter: Any, depth: int, prefix: str = "") -> Filter:
        """Inside an `$elemMatch`, fields are those of an element, and `prefix` is the list's path and a dot."""
        if not isinstance(filter, dict):
            raise InvalidFilter('A filter must be an object, such as {"lang": "en"}.')
        self._check_depth(depth)
        self._check_size(filter, "A filter")
        return _joined(And, [self._clause(name, filter[name], depth, prefix) for name in sorted(filter)])

    def _clause(self, name: str, operand: Any, depth: int, prefix: str) -> Filter:
        if name == "$not":
            return Not(self.filter(operand, depth + 1, prefix))
        if name in ("$and", "$or"):
            if not isinstance(operand, list):
                raise InvalidFilter(f"{name} takes a list of filters.")
            self._check_size(operand, name)
            return _joined(And if name == "$and" else Or, [self.filter(part, depth + 1, prefix) for part in operand])
        if len(path := prefix + name) > _LONGEST_PATH:
            raise InvalidFilter(f"The path {quoted(path)} is longer than the limit of {_LONGEST_PATH} characters.")
        if name.startswith("$"):
            raise InvalidFilter(f"Unknown operator {quoted(name)} in place of a field. Use a field, $and, $or or $not.")
        if isinstance(operand, dict):
            return self._conditions(path, operand, depth)
        return self._condition(path, "$eq", operand, depth)

    def _conditions(self, path: str, conditions: Any, depth: int) -> Filter:
        if not isinstance(conditions, dict) or not conditions:
            raise InvalidFilter(f'The condition on {quoted(path)} needs an operator, as in {{"$eq": 1}}.')
        self._check_depth(depth)
        self._check_size(conditions, "A condition")
        return _joined(And, [self._condition(path, name, conditions[name], depth) for name in sorted(conditions)])

    def _condition(self, path: str, operator: str, operand: Any, depth: int) -> Filter:
        subject = f"{operator} on {quoted(path)}"
        if operator == "$not":
            return Not(self._conditions(path, operand, depth + 1))
        if operator in ("$in", "$nin"):
            if not isinstance(operand, list):
                raise InvalidFilter(f"{subject} takes a list of values.")
            self._check_size(operand, subject)
            self._count(len(operand))
            return _membership(path, operand, subject, negated=operator == "$nin")
        self._count(1)
        if operator == "$elemMatch":
            return self._elem_match(path, operand, depth + 1)
        if operator in ("$eq", "$ne"):
            return _membership(path, [operand], subject, negated=operator == "$ne")
        if operator in _ORDERINGS:
            kind, bound = _scalar(operand, subject)
            if kind in (Kind.BOOLEAN, Kind.NULL):
                raise InvalidFilter(f"{subject} takes a number, an ISO 8601 date or text.")
            return Beyond(path, kind, bound, above=operator in ("$gt", "$gte"), inclusive=operator in ("$gte", "$lte"))
        if operator == "$exists":
            if not isinstance(operand, bool):
                raise InvalidFilter(f"{subject} takes true or false.")
            return Exists(path) if operand else Not(Exists(path))
        raise InvalidFilter(
            f"Unknown operator {quoted(operator)} on {quoted(path)}. Use $eq, $ne, $in, $nin, $gt, $gte, $lt, $lte, "
            '$exists, $elemMatch or $not. To reach into an object, use a dotted path such as "author.name".'
        )

    def _elem_match(self, path: str, conditions: Any, depth: int) -> Filter:
        subject = f"$elemMatch on {quoted(path)}"
        if not isinstance(conditions, dict) or not conditions:
            raise InvalidFilter(
                f'{subject} takes an object of conditions: on the fields of an element, as in {{"size": 40}}, or on '
                'the element itself, as in {"$gt": 1, "$lt": 5}.'
            )
        on_fields = set(self._are_on_fields(conditions, depth))
        if len(on_fields) > 1:
            raise InvalidFilter(
                f"{subject} mixes operators on the element itself with fields, $and or $or. Put each operator under "
                'a field, as in {"size": {"$gt": 40}}, or give operators alone.'
            )
        if True in on_fields:
            return ElemMatch(path, self.filter(conditions, depth, prefix=f"{path}."), objects_only=True)
        return ElemMatch(path, self._conditions(path, conditions, depth), objects_only=False)

    def _are_on_fields(self, conditions: dict[str, Any], depth: int) -> Iterator[bool]:
        """For each condition, whether it is about an element's fields. `$not` is about whatever it holds."""
        self._check_depth(depth)
        for name, operand in conditions.items():
            if name != "$not":
                yield name in ("$and", "$or") or not name.startswith("$")
            elif isinstance(operand, dict):
                yield from self._are_on_fields(operand, depth + 1)

    def _check_depth(self, depth: int) -> None:
        if depth > self.max_depth:
            raise InvalidFilter(f"The filter is nested deeper than the limit of {self.max_depth} levels. Flatten it.")

    def _check_size(self, members: list[Any] | dict[str, Any], subject: str) -> None:
        if not members:
            if self.refuse_empty:
                raise InvalidFilter(f"{subject} must not be empty in a delete. Say which documents to delete.")
            self._count(1)
        elif len(members) > self.max_terms:  # Each member is at least one term, so there is no need to read them.
            self._count(len(members))

    def _count(self, terms: int) -> None:
        self.terms += terms
        if self.terms > self.max_terms:
            raise InvalidFilter(
                f"The filter has more than the limit of {self.max_terms} terms, counting each comparison and each "
                "value of $in or $nin. Split it over several requests."
            )


def _joined(join: type[And] | type[Or], parts: list[Filter]) -> Filter:
    return parts[0] if len(parts) == 1 else join(tuple(parts))


def _membership(path: str, operands: list[Any], subject: str, *, negated: bool) -> Filter:
    by_kind = defaultdict(list)
    for operand in operands:
        kind, value = _scalar(operand, subject)
        by_kind[kind].append(value)
    among = _joined(Or, [Among(path, kind, frozenset(by_kind[kind])) for kind in sorted(by_kind)])
    return And((Exists(path), Not(among))) if negated else among


def _scalar(operand: Any, subject: str) -> tuple[Kind, Any]:
    if isinstance(operand, list | dict):
        raise InvalidFilter(
            f"{subject} cannot compare with a list or an object. Use $in for any of several values, $and for all of "
            "them, or a dotted path to reach into an object."
        )
    if isinstance(operand, float) and not math.isfinite(operand):
        raise InvalidFilter(f"{subject} takes a finite number, not {operand}.")
    return typed(operand)
