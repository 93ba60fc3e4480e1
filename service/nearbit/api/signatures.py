"""Refuse, when a route is defined, what FastAPI would run for it and a `LeanRoute` would not."""

import inspect
from collections.abc import Iterator
from typing import get_type_hints

from fastapi import FastAPI, params
from fastapi.datastructures import DefaultPlaceholder
from fastapi.routing import APIRoute, iter_route_contexts
from pydantic import BaseModel

# None of these has an effect unless it is set.
_IGNORED_OPTIONS = (
    *("max_body_size", "form_limits", "response_model_include", "response_model_exclude"),
    *("response_model_exclude_unset", "response_model_exclude_none"),
)
_ADVICE = "Do that in the handler, or for every route in the Guard."


def check_route(route: APIRoute) -> None:
    """A dependency that is skipped could be the one that checks a key."""
    if ignored := [*_find_ignored(route)]:
        raise TypeError(f"The lean route {route.name} would ignore {', '.join(ignored)}. {_ADVICE}")


def check_application(app: FastAPI, route_class: type[APIRoute]) -> None:
    """An application and `include_router` can each add dependencies to routes that are defined already."""
    lean = [each for each in iter_route_contexts(app.routes) if isinstance(each.original_route, route_class)]
    if app.router.dependencies or any(each.dependencies for each in lean):
        raise TypeError(f"Lean routes would ignore the dependencies of an application or a router. {_ADVICE}")


def _find_ignored(route: APIRoute) -> Iterator[str]:
    dependant, hints = route.dependant, get_type_hints(route.endpoint)
    if dependant.dependencies:
        yield "its dependencies"
    yield from (option for option in _IGNORED_OPTIONS if getattr(route, option))
    if not isinstance(route.response_class, DefaultPlaceholder):
        yield "response_class"

    passed = {field.name for field in dependant.path_params if hints.get(field.name) is str}
    for name, fields in (("options", dependant.query_params), ("body", dependant.body_params)):
        is_model = isinstance(hints.get(name), type) and issubclass(hints[name], BaseModel)
        if is_model and any(field.name == name and _is_plain(field.field_info) for field in fields):
            passed.add(name)
    for position, name in enumerate(inspect.signature(route.endpoint).parameters):
        if not (name in passed if position else name == dependant.request_param_name):
            yield f"the kind of its parameter {name!r}"


def _is_plain(declaration: object) -> bool:
    return not (isinstance(declaration, params.Form) or getattr(declaration, "embed", False))
