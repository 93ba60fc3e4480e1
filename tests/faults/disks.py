"""A data directory whose disk can be made full."""

import resource
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from secrets import token_hex

from nearbit.store.sqlite.files import FILE_NAME

_FILE_SIZE_LIMIT = 64 << 10


class SmallDisk:
    """A small tmpfs for whoever may mount one. For anyone else, a limit on the size of the workers' files."""

    def __init__(self, directory):
        directory.mkdir(parents=True)
        self.directory = directory

    def __enter__(self):
        command = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", self.directory]
        self.is_mounted = subprocess.run(command, capture_output=True).returncode == 0
        return self

    def __exit__(self, *_):
        if self.is_mounted:
            subprocess.run(["umount", "--lazy", self.directory], check=True)

    @contextmanager
    def full(self, workers):
        # SQLite would otherwise go on in the space that its write-ahead log already has.
        with closing(sqlite3.connect(self.directory / FILE_NAME, timeout=60)) as database:
            while database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                pass
        with self.ballast() if self.is_mounted else _limited(workers):
            yield

    @contextmanager
    def ballast(self):
        """Take whatever room is left."""
        path = self.directory / f"ballast-{token_hex(4)}"
        with suppress(OSError), path.open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(1 << 20))
        try:
            yield
        finally:
            path.unlink()


@contextmanager
def _limited(workers):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for worker in workers:
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (_FILE_SIZE_LIMIT, usual[1]))
    try:
        yield
    finally:
        for worker in workers:
            resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, usual)
