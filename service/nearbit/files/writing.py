"""Write the files that commands produce."""

import gzip
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from nearbit.files.rows import FileError
from nearbit.files.sources import STANDARD_STREAM, is_compressed


@contextmanager
def written(path: Path) -> Iterator[BinaryIO]:
    """A file appears whole or not at all, so a failure leaves the last good one. A name in .gz is compressed."""
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
    else:
        with _replacing(path.resolve()) as file:
            if is_compressed(path):
                with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file) as compressed:
                    yield cast(BinaryIO, compressed)
            else:
                yield file


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    require_folder(path)
    draft = path.with_name(f".nearbit-{os.getpid()}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise FileError(f"Cannot write {path}: there is no folder named {path.parent}.")
