"""Set the interpreter up for serving, and give freed memory back to the system."""

import ctypes
import gc
import platform
import sys

from nearbit.engine.index import Index

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and cannot trim those as it does the main one."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def tune_for_serving() -> None:
    # Nothing loaded so far will die, and a batch of documents makes thousands of objects that form no cycle.
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)
    # A query gives up the GIL for each kernel, and by default a busy thread could then keep it for 5 ms each time.
    sys.setswitchinterval(0.0001)


def release_memory(indexes_in_use: int) -> None:
    # A traceback can hold an old index in a cycle, and a server makes too little garbage to bring on a full pass.
    if len(Index.alive) > indexes_in_use:
        gc.collect()
    trim_heap()


def trim_heap() -> None:
    """glibc keeps what was freed, in the hope that it is wanted again."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
