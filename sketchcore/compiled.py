"""The two ways in which nearbit compiles a function. Neither allows fastmath, so results are the same everywhere."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop, which may make arrays. It releases the GIL and checks no bounds: its caller validates."""
    return cast(Function, njit(nogil=True, _nrt=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile a small step that kernels share. It must not make an array, or get one from a kernel.

    It counts no references, which can take ten times as long as the step itself, so such an array would never be freed.
    """
    return cast(Function, njit(forceinline=True, _nrt=False, cache=True, error_model="numpy")(function))
