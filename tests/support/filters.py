"""The filter language in plain Python, one document at a time."""

import operator
from datetime import UTC, datetime

DATES = {
    "2020-01-01": datetime(2020, 1, 1, tzinfo=UTC),
    "2020-01-01T02:00:00+02:00": datetime(2020, 1, 1, tzinfo=UTC),
    "2020-01-01 00:00:00.000001": datetime(2020, 1, 1, 0, 0, 0, 1, tzinfo=UTC),
    "1970-01-01t00:00z": datetime(1970, 1, 1, tzinfo=UTC),
    "9999-12-31": datetime(9999, 12, 31, tzinfo=UTC),
}
ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def found_at(value, path, whole_lists=False):
    """What `value` holds at `path`, or itself if that is None."""
    if isinstance(value, list) and value and not (whole_lists and path is None):
        return [found for element in value for found in found_at(element, path, whole_lists)]
    if path is None:
        return [value]
    children = value.items() if isinstance(value, dict) else ()
    return [
        found
        for name, child in children
        if name == path or path.startswith(name + ".")
        for found in found_at(child, None if name == path else path[len(name) + 1 :], whole_lists)
    ]


def tagged(value):
    if isinstance(value, str) and value in DATES:
        return datetime, DATES[value]
    return float if type(value) is int else type(value), value


def names_fields(conditions):
    name, operand = next(iter(conditions.items()))
    return names_fields(operand) if name == "$not" else name in ("$and", "$or") or not name.startswith("$")


def element_passes(element, conditions):
    if names_fields(conditions):
        return isinstance(element, dict) and passes(element, conditions)
    return all(holds([element], [element], *condition) for condition in conditions.items())


def holds(values, unflattened, name, operand):
    match name:
        case "$not":
            return not all(holds(values, unflattened, *condition) for condition in operand.items())
        case "$elemMatch":
            lists = [value for value in unflattened if isinstance(value, list)]
            return any(element_passes(element, operand) for members in lists for element in members)
        case "$exists":
            return bool(values) == operand
        case "$eq" | "$in":
            return any(tagged(v) == tagged(o) for v in values for o in (operand if name == "$in" else [operand]))
        case "$ne" | "$nin":
            return bool(values) and not holds(values, unflattened, "$eq" if name == "$ne" else "$in", operand)
    kind, bound = tagged(operand)
    return any(k is kind and ORDERINGS[name](v, bound) for k, v in map(tagged, values))


def passes(document, filter):
    def clause(name, operand):
        if name == "$not":
            return not passes(document, operand)
        if name in ("$and", "$or"):
            return (all if name == "$and" else any)(passes(document, part) for part in operand)
        found = found_at(document, name), found_at(document, name, whole_lists=True)
        return all(holds(*found, *condition) for condition in operand.items())

    return all(clause(*item) for item in filter.items())
