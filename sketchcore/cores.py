"""Share rows among threads. Kernels release the GIL, so plain threads use every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def over_slices(work: Callable[[slice], Result], count: int, threads: int | None, least: int = 1) -> list[Result]:
    """Call `work` on consecutive slices of `range(count)`, a thread each, and return the results in order.

    `threads=None` means every core. No thread is started for fewer than `least` rows.
    """
    parts = 1 if count < 2 * least else min(threads or core_count(), count // least)
    slices = [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
    if parts == 1:
        return [work(slices[0])]
    with ThreadPoolExecutor(parts - 1) as pool:
        others = pool.map(work, slices[1:])
        return [work(slices[0]), *others]
