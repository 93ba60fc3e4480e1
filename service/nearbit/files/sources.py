"""Find the files that some paths name, and read their lines."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from nearbit.files.rows import FileError, Format, Notes, Place, ReadOptions

STANDARD_STREAM = Path("-")

_FORMATS = {".csv": Format.CSV, ".tsv": Format.TSV, ".tab": Format.TSV, ".json": Format.JSON}
_FORMATS |= dict.fromkeys([".jsonl", ".ndjson"], Format.JSONL)
_FORMATS |= dict.fromkeys([".txt", ".text", ".md", ".markdown", ".rst"], Format.TEXT)
_SPREADSHEETS = {".xlsx", ".xls", ".ods", ".numbers"}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _suffix(path: Path) -> str:
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


class Source:
    """A file or standard input. Without a `format`, its first character will choose between JSON and a table."""

    def __init__(self, path: Path, options: ReadOptions, folder: Path | None = None) -> None:
        """`folder` is the one that the user named, if the file was found in one."""
        self.path, self.folder, self._encoding = path, folder, options.encoding
        self.name = "standard input" if path == STANDARD_STREAM else _shortest_name(path)
        self.format = options.format or _FORMATS.get(_suffix(path))
        self.size = path.stat().st_size if path != STANDARD_STREAM and path.is_file() else None
        self._file: io.BufferedReader | None = None

    @property
    def bytes_read(self) -> int:
        if self._file is None or self.size is None:
            return 0
        return self.size if self._file.closed else self._file.tell()

    def lines(self) -> Iterator[str]:
        """Each with its own line end, so that together they are the file."""
        try:
            with ExitStack() as stack:
                stream = self._file = stack.enter_context(self._opened())
                raw = stack.enter_context(gzip.GzipFile(fileobj=stream)) if is_compressed(self.path) else stream
                yield from stack.enter_context(io.TextIOWrapper(raw, self._encoding, newline=""))
        except UnicodeError as error:
            raise FileError(
                f"{self.name} is not {self._encoding} text ({getattr(error, 'reason', error)}). Name its encoding: "
                "Excel on Windows writes CSV for --encoding cp1252, and Unicode Text for --encoding utf-16."
            ) from None
        except LookupError:
            raise FileError(f"There is no text encoding named {self._encoding!r}.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise FileError(f"{self.name} is not a whole gzip file: {error}.") from None

    def _opened(self) -> io.BufferedReader:
        return open(sys.stdin.fileno(), "rb", closefd=False) if self.path == STANDARD_STREAM else self.path.open("rb")


def find_sources(paths: Iterable[Path], options: ReadOptions, notes: Notes) -> list[Source]:
    """Every path is checked before any is read."""
    sources = []
    for path in paths:
        if path != STANDARD_STREAM and path.is_dir():
            sources += _in_folder(path, options, notes)
        elif path != STANDARD_STREAM and not path.exists():
            raise FileError(f"There is no file or folder named {path}.")
        elif _suffix(path) in _SPREADSHEETS:
            raise FileError(f"{path} is a spreadsheet. Save it as CSV UTF-8.")
        elif _suffix(path) and not (options.format or _suffix(path) in _FORMATS):
            raise FileError(f"{path} has an unknown extension. Give --format: {', '.join(Format)}.")
        else:
            sources.append(Source(path, options))
    return sources


def _in_folder(folder: Path, options: ReadOptions, notes: Notes) -> list[Source]:
    def refuse(error: OSError) -> None:
        raise error

    sources = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            notes.add(Place(_shortest_name(link)), "skipped, as a link to a folder. Name it to have it read.")
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            source = Source(path, options, folder)
            if source.format and source.size is not None:
                sources.append(source)
            else:
                notes.add(Place(source.name), "skipped, as no known kind of file. --format text takes every file.")
    if not sources:
        raise FileError(f"{folder} holds no file that ends in {', '.join(_FORMATS)}. --format text takes every file.")
    return sources


def _shortest_name(path: Path) -> str:
    """The same however the path was typed, since it is a text file's id."""
    whole = Path(os.path.normpath(path.absolute()))
    return (whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole).as_posix()
