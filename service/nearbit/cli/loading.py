"""Send the documents of files to a collection, reading each batch while the service stores the one before."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from msgspec import Raw

from nearbit.cli.creation import PendingCreation
from nearbit.cli.load_report import LoadReport, RowRemark
from nearbit.cli.terminal import counted, json_line
from nearbit.client import Collection, NothingAdded
from nearbit.client.adding import BATCH_BYTES, BATCH_DOCUMENTS
from nearbit.client.encoding import encode_document
from nearbit.files.documents import Entry
from nearbit.files.exports import Opening
from nearbit.files.rows import FileError, listed
from nearbit.files.sources import Source

# Batches start small and double, so that the service has work at once.
_FIRST_BATCH_BYTES = 1 << 20


class Load:
    def __init__(
        self,
        collection: Collection,
        settings: dict[str, Any],
        skip_duplicates: float | None,
        duplicate_scope: str | None,
    ) -> None:
        self._collection, self._creation = collection, PendingCreation(collection, settings)
        self._copy_rule: dict[str, Any] = {"skip_duplicates": skip_duplicates, "duplicate_scope": duplicate_scope}
        self._report = LoadReport()
        self._restores_a_model = False

    def run(self, entries: Iterable[Entry | Opening], show_progress: Callable[[int], None]) -> LoadReport:
        started, report = time.monotonic(), self._report
        try:
            with ThreadPoolExecutor(1) as sender:
                sending: Future[None] | None = None
                for batch in self._batches(entries):
                    if sending:
                        sending.result()
                    else:
                        self._check_scope([entry for entry, _ in batch])
                    self._creation.create_for(entry.document for entry, _ in batch)
                    show_progress(report.accepted)
                    sending = sender.submit(self._send, batch)
                if sending:
                    sending.result()
            if report.accepted or (self._creation.has_export and not report.errors):  # an export may be empty
                self._creation.create()
            if self._restores_a_model and report.accepted:
                self._collection.fit()
        except Exception as error:
            if report.accepted:
                error.add_note(f"{counted(report.accepted, 'row')} went in first. Adding all again is safe.")
            raise
        report.seconds = time.monotonic() - started
        return report

    def _batches(self, entries: Iterable[Entry | Opening]) -> Iterator[list[tuple[Entry, Raw]]]:
        """Documents are encoded here, or the service would sit idle while the sender did it."""
        batch: list[tuple[Entry, Raw]] = []
        size, room = 0, _FIRST_BATCH_BYTES
        for entry in entries:
            if isinstance(entry, Opening):
                self._creation.adopt(entry.settings)
                self._restores_a_model |= entry.fitted
            elif entry.problem:
                self._report.errors.append(RowRemark(entry.place, entry.problem))
            else:
                body = Raw(encode_document(entry.document))
                if batch and (len(batch) == BATCH_DOCUMENTS or size + len(body) > room):
                    yield batch
                    batch, size, room = [], 0, min(2 * room, BATCH_BYTES)
                batch.append((entry, body))
                size += len(body)
        if batch:
            yield batch

    def _check_scope(self, first: list[Entry]) -> None:
        scope = self._copy_rule["duplicate_scope"]
        names = dict.fromkeys(name for entry in first for name in entry.document.get("metadata", ()))
        # Misspelt, it would put all rows in one scope, and skip some that are wanted.
        if scope and scope not in names and scope.partition(".")[0] not in names:
            raise FileError(f"--duplicate-scope names no field of the metadata, which has {listed(names) or 'none'}.")

    def _send(self, batch: list[tuple[Entry, Raw]]) -> None:
        try:
            summary = self._collection.add((body for _, body in batch), **self._copy_rule)
        except NothingAdded as refusal:
            summary = refusal.summary
        self._report.record([entry for entry, _ in batch], summary)


def preview(entries: Iterable[Entry | Opening]) -> LoadReport:
    report = LoadReport()
    for entry in entries:
        if isinstance(entry, Opening):
            continue
        if entry.problem:
            report.errors.append(RowRemark(entry.place, entry.problem))
        else:
            sys.stdout.buffer.write(json_line(entry.document))
            report.added += 1
    sys.stdout.buffer.flush()
    return report


@contextmanager
def progress_bar(sources: Sequence[Source]) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of rows done. Only a terminal gets a bar."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    sizes = [source.size for source in sources]
    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
        task = progress.add_task("Adding", total=None if None in sizes else sum(filter(None, sizes)))
        yield lambda rows: progress.update(
            task, description=counted(rows, "row"), completed=sum(source.bytes_read for source in sources)
        )
