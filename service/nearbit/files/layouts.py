"""Where a JSON object that is no row itself keeps its rows: in an array at some depth, or as a data frame does."""

import shlex
from collections.abc import Iterator
from typing import Any

from nearbit.files.rows import FileError, ReadOptions, folded, has_field, listed

type KeyPath = tuple[str, ...]

LOOK_AHEAD = 100  # rows, among which one must have a text


def has_text(value: Any, options: ReadOptions) -> bool:
    return isinstance(value, dict) and any(has_field(value, name) for name in options.text_fields)


def are_pages(values: list[Any], options: ReadOptions) -> bool:
    """Whether a file's first values are replies such as {"tickets": [...]}, and not rows that lack their text."""
    if options.rows_field:
        return True
    objects = [value for value in values if isinstance(value, dict)]
    if any(has_text(each, options) or has_field(each, options.id_field or "id") for each in objects):
        return False
    return any(any(_find_arrays(each, options)) for each in objects)


def find_rows(file: str, value: Any, options: ReadOptions) -> KeyPath | None:
    """The keys that lead to the array of rows."""
    if not isinstance(value, dict):
        return None
    if options.rows_field:
        return _follow(value, options.rows_field)
    arrays = dict(_find_arrays(value, options))
    paths = [path for path, items in arrays.items() if any(has_text(item, options) for item in items[:LOOK_AHEAD])]
    if len(paths) > 1:
        names = [".".join(path) for path in paths]
        raise FileError(f"{file} has rows in {listed(names)}. Choose, as in --rows-field {shlex.quote(names[0])}.")
    if paths or not arrays:
        return paths[0] if paths else None
    # With no text anywhere, the likeliest array lets a message list its fields.
    sizes = {path: len(str(items)) for path, items in arrays.items()}
    return max(sizes, key=sizes.__getitem__) if 2 * sum(sizes.values()) > len(str(value)) else None


def holds_array(value: Any, path: KeyPath) -> bool:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return isinstance(value, list)


def unpack_frame(value: Any, options: ReadOptions) -> list[dict[str, Any]] | None:
    """The rows of what pandas writes by `columns` (its default), `index` or `split`, or of a list for each column."""
    if not isinstance(value, dict) or not value or options.rows_field:
        return None
    members = [*value.values()]
    if value.keys() - {"index"} == {"columns", "data"} and _are_all(list, members) and _are_all(list, value["data"]):
        rows = [dict(zip(map(str, value["columns"]), cells, strict=False)) for cells in value["data"]]
        return _add_index(rows, value.get("index", ()))
    if _are_all(list, members) and len(members) > 1 and len({*map(len, members)}) == 1:
        if not any(_are_all(dict, cells) for cells in members) or has_text(value, options):
            return [dict(zip(value, cells, strict=True)) for cells in zip(*members, strict=True)]
    elif _are_all(dict, members):
        if _are_columns(value, options):
            index = [*members[0]]
            return _add_index([{name: cells[key] for name, cells in value.items()} for key in index], index)
        is_numbered = all(map(str.isdecimal, value))
        if is_numbered or (len(members) > 1 and all(has_text(each, options) for each in members[:LOOK_AHEAD])):
            return _add_index(members, [*value])
    return None


def _are_columns(value: dict[str, dict[str, Any]], options: ReadOptions) -> bool:
    first, *others = value.values()
    if not first or any(cells.keys() != first.keys() for cells in others):
        return False
    names_text = not {*map(folded, value)}.isdisjoint(map(folded, options.text_fields))
    return all(map(str.isdecimal, first)) or (names_text and bool(others))


def _add_index(rows: list[dict[str, Any]], index: Any) -> list[dict[str, Any]]:
    """One that only counts the rows says nothing."""
    if len(index) != len(rows) or all(str(key) == str(position) for position, key in enumerate(index)):
        return rows
    return [{"index": key} | row for key, row in zip(index, rows, strict=True)]


def _are_all(kind: type, values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _find_arrays(
    value: dict[str, Any], options: ReadOptions, path: KeyPath = ()
) -> Iterator[tuple[KeyPath, list[Any]]]:
    """Those of objects. An object with a text is a row, and its arrays are its own."""
    for key, member in () if has_text(value, options) else value.items():
        if isinstance(member, dict):
            yield from _find_arrays(member, options, (*path, key))
        elif isinstance(member, list) and member and isinstance(member[0], dict):
            yield (*path, key), member


def _follow(value: dict[str, Any], name: str) -> KeyPath | None:
    """A key may hold dots itself."""
    for key, member in value.items():
        if key == name and isinstance(member, list):
            return (key,)
        is_parent = isinstance(member, dict) and name.startswith(f"{key}.")
        if is_parent and (rest := _follow(member, name.removeprefix(f"{key}."))):
            return key, *rest
    return None
