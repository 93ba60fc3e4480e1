"""The procedures of docs/storage.md, with the same commands."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

from tests.support.servers import wait_until


def run_sql(directory, script):
    with closing(sqlite3.connect(directory / "nearbit.sqlite3")) as database:
        database.executescript(script)


def back_up_sqlite(directory, backup):
    run_sql(directory, f"VACUUM INTO '{backup}'")


def restore_sqlite(backup, directory):
    directory.mkdir()
    shutil.copy(backup, directory / "nearbit.sqlite3")


def erase_from_sqlite(directory):
    run_sql(directory, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


def back_up_redis(server, backup):
    """With the client that came with the server."""
    client = server.command[0].removesuffix("server") + "cli"
    subprocess.run([client, "-p", str(server.port), "--rdb", backup], check=True, capture_output=True)


def restore_redis(backup, directory):
    """For a server with `appendonly yes`, which would ignore a dump.rdb."""
    (directory / "appendonlydir").mkdir(parents=True)
    shutil.copy(backup, directory / "appendonlydir/backup.rdb")
    (directory / "appendonlydir/appendonly.aof.manifest").write_text("file backup.rdb seq 1 type b\n")


def erase_from_redis(server):
    def idle():
        found = server.client.info("persistence")
        return not (found["aof_rewrite_in_progress"] or found["aof_rewrite_scheduled"])

    wait_until(idle)
    server.client.bgrewriteaof()
    wait_until(idle)
    assert server.client.info("persistence")["aof_last_bgrewrite_status"] == "ok"
    server.client.save()
