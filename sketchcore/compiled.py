"""The two ways in which nearbit compiles a function. Neither allows fastmath, so results are the same everywhere."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit

from sketchcore.kernel_cache import cache_for


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop, which may make arrays. It releases the GIL and checks no bounds: its caller validates."""
    return _compiled(function, nogil=True, _nrt=True)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small step that kernels share. It must not make or return an array, or get one from a kernel.

    It counts no references, which can take ten times as long as the step itself. Such an array would be freed too
    soon, or never.
    """
    return _compiled(function, forceinline=True, _nrt=False)


def _compiled[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    dispatcher = njit(error_model="numpy", **options)(function)
    dispatcher._cache = cache_for(function)
    return cast(Function, dispatcher)
