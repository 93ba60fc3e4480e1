"""The two ways in which nearbit compiles a function. Neither allows fastmath, so results are the same everywhere."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL and checks no bounds: its caller validates."""
    return cast(Function, njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile a small step that kernels share."""
    return cast(Function, njit(forceinline=True, cache=True, error_model="numpy")(function))
