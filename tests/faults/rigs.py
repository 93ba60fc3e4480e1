"""Workers on a store under load, the faults that each kind of store can suffer, and the audit that follows one."""

import random
import time
from contextlib import ExitStack

from tests.faults.disks import SmallDisk
from tests.faults.ledger import WRITES, Ledger
from tests.support import texts
from tests.support.proxy import LossyProxy
from tests.support.servers import STARTUP_SECONDS, RedisServer, wait_until
from tests.support.stored import Stored
from tests.support.topologies import SentinelGroup
from tests.support.workers import agreed_answer, frozen, running_workers

NAME = "ledger"
KILLS = "worker_killed_in_mid_write", "worker_killed_in_mid_refit"
SLOW_FAULTS = *KILLS, "log_trimmed"


class Rig:
    """Each fault returns only once it has seen itself take effect, and has been mended."""

    faults = ()

    def __init__(self, directory, workers=2, seed=0):
        self._directory, self._count, self._seed, self._chance = directory, workers, seed, random.Random(seed)

    def __enter__(self):
        with ExitStack() as stack:
            location = self._start_store(stack)
            # The load turns the collection over all the time, so there are refits enough without the quiet ones.
            settings = {"lease_seconds": 2, "quiet_seconds": 3600}
            self._workers = stack.enter_context(running_workers(self._count, self._directory, location, **settings))
            self._views = [worker.collection(NAME) for worker in self._workers]
            self._views[0].create()
            self.ledger = Ledger(self._views, self._seed)
            self.ledger.fill()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    def suffer(self, fault):
        with self.ledger.under_load():
            self.ledger.wait_for_more(*WRITES, each=3)
            getattr(self, fault)()
            self.ledger.wait_for_more(*WRITES, each=3)
        for view in self._views:
            wait_until(lambda view=view: view.request("GET").is_success)
            self.ledger.audit(view.documents())
        search, neighbors, _ = agreed_answer(self._views, texts.texts(1, seed=self._chance.random())[0])
        assert search["hits"]
        assert neighbors["hits"]
        with self._stored() as stored:
            stored.check_buckets(in_mid_refit=True)

    def worker_killed_in_mid_write(self):
        worker, view = self._victim()
        self.ledger.wait_until(lambda: set(self.ledger.requests_to(view)) - {"/fetch"})
        time.sleep(self._chance.uniform(0, 0.003))
        worker.kill()
        self._restart(worker, view)

    def worker_killed_in_mid_refit(self):
        while not self._killed_with_the_lease():
            pass

    def _killed_with_the_lease(self):
        """While it fits, or once its model is stored. Says whether another worker had to fit that version again."""
        (worker, view), least_parts = self._victim(), self._chance.randrange(2)
        with self._stored() as stored:
            self.ledger.wait_until(lambda: not stored.state.staged)
            version = stored.state.model.version
            view.call("POST", "/fit")
            deadline = time.monotonic() + STARTUP_SECONDS
            while not ((staged := (state := stored.state).staged) and staged.parts >= least_parts):
                if state.model.version > version:
                    return False
                assert time.monotonic() < deadline
                time.sleep(0.001)
            worker.kill()
            self._restart(worker, view)
            self.ledger.wait_until(lambda: stored.state.model.version >= staged.version)
            return all(state.model.key != staged.key for state in stored.states())

    def _victim(self):
        return self._chance.choice([*zip(self._workers, self._views, strict=True)])

    def _restart(self, worker, view):
        self.ledger.views.remove(view)
        worker.start()
        self.ledger.views.append(view)


class SqliteRig(Rig):
    faults = *KILLS, "disk_full"

    def _start_store(self, stack):
        self.disk = stack.enter_context(SmallDisk(self._directory / "data"))
        return self.disk.directory

    def _stored(self):
        return Stored(self.disk.directory, NAME)

    def disk_full(self):
        with self.disk.full(self._workers):
            if self.disk.is_mounted:
                # The load's own small writes may well fit in the pages that its deletes free.
                large = [{"text": "printer" + " " * 3_000_000}]
                assert self._victim()[1].refusal("documents", documents=large)[0] == 507
                self.ledger.wait_for_more("delete", each=10)
            else:  # SQLite reports a file that may not grow as an I/O error, and not as a full disk
                self.ledger.wait_for_more("in doubt", each=10)
            assert all(view.hit_ids(text=texts.texts(1)[0]) for view in self._views)


class RedisRig(Rig):
    faults = (*KILLS, "redis_killed", "reply_lost", "log_trimmed", "maxmemory_reached")

    def _start_store(self, stack):
        self._redis = stack.enter_context(RedisServer(self._directory / "redis"))
        self._proxy = stack.enter_context(LossyProxy(self._redis.port))
        return self._proxy.url

    def _stored(self):
        return Stored(self._redis.url, NAME)

    def redis_killed(self):
        self._redis.kill()
        self.ledger.wait_for_more("in doubt", each=4)
        self._redis.start()

    def reply_lost(self):
        """Several in a row, so that the reply to a repeated commit is sometimes lost too."""
        self._proxy.replies_to_lose = self._chance.randint(1, 6)
        self.ledger.wait_until(lambda: not self._proxy.replies_to_lose)

    def log_trimmed(self):
        worker, view = self._victim()
        self.ledger.views.remove(view)
        self.ledger.wait_until(lambda: not self.ledger.requests_to(view))
        with frozen(worker.process.pid), self._stored() as stored:
            self.ledger.wait_for_more(*WRITES)
            position = stored.head
            self.ledger.wait_until(lambda: stored.has_trimmed(position))
        self.ledger.views.append(view)

    def maxmemory_reached(self):
        client = self._redis.client
        client.config_set("maxmemory", client.info("memory")["used_memory"] // 4)
        self.ledger.wait_for_more("refused as full", each=4)
        self.ledger.wait_for_more("delete", "refused as full", each=4)
        client.config_set("maxmemory", 0)


class SentinelRig(Rig):
    faults = ("failover",)

    def _start_store(self, stack):
        self._group = stack.enter_context(SentinelGroup(self._directory / "redis"))
        return self._group.url

    def _stored(self):
        return Stored(self._group.primary.url, NAME)

    def failover(self):
        self._group.fail_over()


RIGS = {"redis": RedisRig, "sentinel": SentinelRig, "sqlite": SqliteRig}
