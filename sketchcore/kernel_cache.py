"""Keep compiled kernels on disk, for as long as nothing that went into them has changed.

numba's own cache watches only a kernel's file, so it misses a change in a step or constant from another one.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from secrets import token_hex
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.serialize import dumps


def cache_for(function: Callable[..., Any]) -> Any:
    """Where numba would put it. With no writable folder, each process compiles for itself."""
    try:
        found = FunctionCache(function)
    except RuntimeError:
        return NullCache()
    stamp = _stamp(function.__module__.partition(".")[0])
    found._cache_file = _Overloads(Path(found.cache_path), f"{function.__module__}.{function.__name__}", stamp)
    return found


class _Overloads:
    """A file for each signature and CPU. Its name says all that it depends on, so processes need no shared index."""

    def __init__(self, folder: Path, name: str, stamp: str) -> None:
        self._folder, self._name, self._stamp = folder, name, stamp

    def load(self, key: object) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # missing, or cut short by a crash
            return pickle.loads(self._path(key).read_bytes())

    def save(self, key: object, overload: object) -> None:
        draft = self._folder / f"{self._name}-{token_hex(8)}.draft"
        with suppress(OSError):  # a full disk costs only the next start's time
            for other in self._folder.glob(f"{self._name}-*.nbc"):
                if self._stamp not in other.name:
                    other.unlink(missing_ok=True)
            try:
                draft.write_bytes(dumps(overload))
                draft.replace(self._path(key))
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._name}-{self._stamp}-{_digest(repr(key).encode())}.nbc"


@cache
def _stamp(package: str) -> str:
    """Of the sources that a kernel in `package` can call, and of what compiles them."""
    if package == __package__:
        base = f"{sys.version} {numba.__version__} {llvmlite.__version__} {np.__version__}"
    else:
        base = _stamp(__package__)
    sources = sorted(
        path for root in getattr(sys.modules[package], "__path__", ()) for path in Path(root).rglob("*.py")
    )
    return _digest(base.encode(), *(path.read_bytes() for path in sources))


def _digest(*parts: bytes) -> str:
    return blake2b(b"\0".join(parts), digest_size=8).hexdigest()
