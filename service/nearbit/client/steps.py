"""Write an operation once, and run it either blocking or awaited.

An operation is a generator that does no I/O. It yields each step that must wait, and is sent the step's outcome.
"""

import time
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from functools import wraps
from typing import Any, Concatenate, NamedTuple, Self, overload

import httpx

END = object()


class Pause(NamedTuple):
    seconds: float


class Next(NamedTuple):
    """The outcome is the next item, or `END`."""

    items: Iterator[Any] | AsyncIterator[Any]


# The outcome of a request is its response, or the error that httpx raised.
type Steps[Result] = Generator[httpx.Request | Pause | Next, Any, Result]


class Blocking:
    _http: httpx.Client

    def _run[Result](self, steps: Steps[Result]) -> Result:
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as finished:
                result: Result = finished.value
                return result
            if isinstance(step, Next):
                if not isinstance(step.items, Iterator):
                    raise TypeError("An asynchronous iterable needs AsyncClient.")
                outcome = next(step.items, END)
            elif isinstance(step, Pause):
                time.sleep(step.seconds)
            else:
                try:
                    outcome = self._http.send(step)
                except httpx.RequestError as error:
                    outcome = error


class Awaiting:
    _http: httpx.AsyncClient

    async def _run[Result](self, steps: Steps[Result]) -> Result:
        import asyncio  # here, so that blocking programs start without it

        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as finished:
                result: Result = finished.value
                return result
            if isinstance(step, Next):
                outcome = next(step.items, END) if isinstance(step.items, Iterator) else await anext(step.items, END)
            elif isinstance(step, Pause):
                await asyncio.sleep(step.seconds)
            else:
                try:
                    outcome = await self._http.send(step)
                except httpx.RequestError as error:
                    outcome = error


class operation[**Arguments, Result]:
    """Turns a method that returns steps into a plain method of a `Blocking` class and a coroutine of an `Awaiting`."""

    def __init__(self, steps: Callable[Concatenate[Any, Arguments], Steps[Result]]) -> None:
        @wraps(steps)
        def run(instance: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Any:
            return instance._run(steps(instance, *arguments, **options))

        self._method = run

    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(self, instance: Awaiting, owner: type) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    def __get__(self, instance: Any, owner: type) -> Any:
        return self._method.__get__(instance, owner)
