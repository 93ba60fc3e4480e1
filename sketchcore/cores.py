"""Share rows among threads. Kernels release the GIL, so plain threads use every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def core_count() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    """Threads are kept, because a new one may spend its first milliseconds on the core of the one that started it."""
    return ThreadPoolExecutor(max(core_count() - 1, 1), thread_name_prefix="sketchcore")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def over_slices[Result](
    work: Callable[[slice], Result], count: int, threads: int | None, least: int = 1, most: int | None = None
) -> list[Result]:
    """Call `work` on consecutive slices of `range(count)`, of at most `most` rows, and return the results in order.

    `threads=None` means every core. No thread is used for fewer than `least` rows. Each takes the next slice when it
    is free, so nobody waits for a thread that is busy elsewhere.
    """
    threads = 1 if count < 2 * least else min(threads or core_count(), count // least)
    parts = threads * (-(-count // (threads * most)) if most and count else 1)
    waiting, results = iter(range(parts)), {}

    def take_slices() -> None:
        for part in waiting:
            results[part] = work(slice(count * part // parts, count * (part + 1) // parts))

    others = [_pool().submit(take_slices) for _ in range(threads - 1)]
    take_slices()
    for other in others:
        if not other.cancel():
            other.result()
    return [results[part] for part in range(parts)]
