"""Real Redis servers on loopback: with replicas, under Sentinel, as a Cluster, with passwords and with TLS."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.servers import RedisServer, free_port, wait_until

PROGRAMS = ["redis-server", *filter(None, os.environ.get("NEARBIT_TEST_SERVERS", "").split(os.pathsep))]
# The least that docs/storage.md asks for: nearbit's own keys, and of the dangerous commands INFO alone.
ACL_RULES = ["~nearbit:*", "+@all", "-@dangerous", "+info"]


@dataclass(frozen=True)
class Security:
    """A user, passwords that need escaping in a URL, and a self-signed certificate for 127.0.0.1."""

    certificate: Path
    key: Path
    user = "app"
    password = "hunter2/@:?#+%"
    sentinel_password = "hunter3&=+"
    admin_password = "hunter4"

    @classmethod
    def made_in(cls, directory):
        made = cls(directory / "certificate.pem", directory / "key.pem")
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", made.key, "-out", made.certificate]
        subprocess.run([*command.split(), *files], check=True, capture_output=True)
        return made

    def server_options(self, port):
        options = f"--port 0 --tls-port {port} --tls-auth-clients no --tls-replication yes --tls-cluster yes".split()
        files = {
            "--tls-cert-file": self.certificate,
            "--tls-key-file": self.key,
            "--tls-ca-cert-file": self.certificate,
        }
        return options + [str(word) for pair in files.items() for word in pair]

    def client_options(self, password):
        return {"ssl": True, "ssl_ca_certs": str(self.certificate), "password": password}


def url_of(kind, nodes, security, path="", **options):
    hosts = ",".join(f"127.0.0.1:{node.port}" for node in nodes)
    if not security:
        return f"redis{kind}://{hosts}{path}"
    query = urlencode({"ssl_ca_certs": security.certificate, **options})
    return f"rediss{kind}://{security.user}:{quote(security.password, safe='')}@{hosts}{path}?{query}"


def with_options(url, **options):
    return url + ("&" if "?" in url else "?") + urlencode(options)


class Node(RedisServer):
    """A server in a directory of its own. `client` is its administrator's."""

    def __init__(self, directory, *options, program="redis-server", security=None):
        super().__init__(directory, "--repl-diskless-sync-delay", "0", *options, program=program)
        self.url = url_of("", [self], security)
        access = security.client_options(security.admin_password) if security else {}
        self.client = redis.Redis("127.0.0.1", self.port, protocol=2, retry=Retry(NoBackoff(), 1), **access)
        if security:
            self.command += security.server_options(self.port)
            self.command += ["--requirepass", security.admin_password, "--masterauth", security.admin_password]
            self.command += ["--user", security.user, "on", f">{security.password}", *ACL_RULES]
        self._own_command = self.command

    def stop(self):
        if self.process:
            self.kill()

    def start_as_replica_of(self, primary):
        self.command = [*self._own_command, "--replicaof", "127.0.0.1", str(primary.port)]
        self.start()
        primary.wait_for_replica(self)
        return self

    def wait_for_replica(self, replica):
        """Until it receives writes, which is up to a second after it reports its link as up."""

        def receives():
            self.client.function_flush()  # a write that needs no key
            written = self.client.info("replication")["master_repl_offset"]
            found = replica.client.info("replication")
            return found.get("master_link_status") == "up" and found["slave_repl_offset"] >= written > 0

        wait_until(receives)

    @contextmanager
    def hung(self):
        """It keeps its connections and accepts new ones, but answers nothing."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Sentinel(Node):
    def __init__(self, directory, primary, quorum, program, security):
        super().__init__(directory, program=program)
        lines = [
            f"sentinel monitor {SentinelGroup.NAME} 127.0.0.1 {primary.port} {quorum}",
            f"sentinel down-after-milliseconds {SentinelGroup.NAME} 1000",
            f"sentinel failover-timeout {SentinelGroup.NAME} 5000",
        ]
        self.command = [self.command[0], str(directory / "sentinel.conf"), "--sentinel"]
        self.command += ["--bind", "127.0.0.1", "--port", str(self.port)]
        if security:
            lines.append(f"sentinel auth-pass {SentinelGroup.NAME} {security.admin_password}")
            lines.append(f'requirepass "{security.sentinel_password}"')
            self.command += security.server_options(self.port)
            self.client = redis.Redis("127.0.0.1", self.port, **security.client_options(security.sentinel_password))
        (directory / "sentinel.conf").write_text("\n".join(lines) + "\n")

    def start(self):
        super().start()
        self.client.execute_command("SENTINEL", "DEBUG", "info-period", 100, "ping-period", 400, "publish-period", 500)
        return self


class Group:
    """Servers that start and stop together."""

    def __enter__(self):
        with ExitStack() as self._stack:
            self._start()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _own(self, node):
        self._stack.callback(node.stop)
        return node


class SentinelGroup(Group):
    """A primary, its replicas and their sentinels. Use it in a `with`."""

    NAME = "main"

    def __init__(self, directory, *options, replicas=1, sentinels=1, program="redis-server", security=None):
        self.nodes = [
            Node(directory / f"node{number}", *options, program=program, security=security)
            for number in range(1 + replicas)
        ]
        self.sentinels = [
            Sentinel(directory / f"sentinel{number}", self.nodes[0], sentinels // 2 + 1, program, security)
            for number in range(sentinels)
        ]
        own = {"sentinel_password": security.sentinel_password} if security else {}
        self.url = url_of("+sentinel", self.sentinels, security, f"/{self.NAME}", **own)

    def _start(self):
        first, *others = map(self._own, self.nodes)
        first.start()
        for node in others:
            node.start_as_replica_of(first)
        for sentinel in self.sentinels:
            self._own(sentinel).start()
        wait_until(self._can_fail_over)

    @property
    def primary(self):
        port = self.sentinels[0].client.sentinel_get_master_addr_by_name(self.NAME, return_responses=True)[1]
        return next(node for node in self.nodes if node.port == int(port))

    @property
    def replicas(self):
        primary = self.primary
        return [node for node in self.nodes if node is not primary]

    def fail_over(self, crash=True):
        """Replace the primary, after `kill -9` or on an operator's command. Returns once it is a replica."""
        old = self.primary
        if crash:
            old.kill()
        else:
            self.sentinels[0].client.execute_command("SENTINEL", "FAILOVER", self.NAME)
        wait_until(lambda: self.primary is not old)
        if crash:
            old.start_as_replica_of(self.primary)
        else:
            self.primary.wait_for_replica(old)
        wait_until(self._can_fail_over)

    def _can_fail_over(self):
        for sentinel in self.sentinels:
            primary = sentinel.client.sentinel_master(self.NAME, return_responses=True)
            replicas = sentinel.client.sentinel_slaves(self.NAME)
            fit = [each for each in replicas if each["flags"] == "slave" and each["master-link-status"] == "ok"]
            found = primary["flags"], primary["num-other-sentinels"] + 1, len(fit) + 1
            if found != ("master", len(self.sentinels), len(self.nodes)):
                return False
        return True


class Cluster(Group):
    """Primaries that share the hash slots evenly. Use it in a `with`."""

    def __init__(self, directory, *options, primaries=2, program="redis-server", security=None):
        self._directory, self._options, self._program, self._security = directory, options, program, security
        self.nodes = []
        for _ in range(primaries):
            self._new_node()
        self.url = url_of("+cluster", self.nodes[:1], security)

    def _new_node(self):
        bus_port = free_port()
        options = f"--cluster-enabled yes --cluster-port {bus_port} --cluster-node-timeout 1500".split()
        directory = self._directory / f"node{len(self.nodes)}"
        node = Node(directory, *options, *self._options, program=self._program, security=self._security)
        node.bus_port = bus_port
        self.nodes.append(node)
        return node

    def _start(self):
        bounds = [16384 * number // len(self.nodes) for number in range(len(self.nodes) + 1)]
        for number, node in enumerate(self.nodes):
            command(self._own(node).start(), "ADDSLOTSRANGE", bounds[number], bounds[number + 1] - 1)
            command(node, "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(self.nodes):
            self._introduce(node, self.nodes[:number])
        wait_until(lambda: all(b"cluster_state:ok" in command(node, "INFO") for node in self.nodes))

    def _introduce(self, node, others):
        for other in others:
            command(node, "MEET", "127.0.0.1", other.port, other.bus_port)
        wait_until(lambda: all(command(other, "MYID") in command(node, "NODES") for other in others))

    def add_replica_of(self, primary):
        others, node = self.nodes.copy(), self._own(self._new_node()).start()
        self._introduce(node, others)
        command(node, "REPLICATE", command(primary, "MYID"))
        primary.wait_for_replica(node)
        wait_until(lambda: all(command(node, "MYID") in repr(command(each, "SLOTS")).encode() for each in others))
        return node

    def owner_of(self, name):
        """The primary that holds a collection."""
        slot = command(self.nodes[0], "KEYSLOT", name)
        port = next(owner[1] for first, last, owner, *_ in command(self.nodes[0], "SLOTS") if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    def migration_of(self, name):
        """Move a collection's hash slot to another primary as resharding does, and yield between its keys."""
        slot, source = command(self.nodes[0], "KEYSLOT", name), self.owner_of(name)
        target = next(node for node in self.nodes if node is not source)
        command(target, "SETSLOT", slot, "IMPORTING", command(source, "MYID"))
        command(source, "SETSLOT", slot, "MIGRATING", command(target, "MYID"))
        password = self._security and self._security.admin_password
        while keys := command(source, "GETKEYSINSLOT", slot, 1):
            yield
            source.client.migrate("127.0.0.1", target.port, keys, 0, 5000, auth=password)
        yield
        for node in (target, source):
            command(node, "SETSLOT", slot, "NODE", command(target, "MYID"))


def command(node, *words):
    """A CLUSTER command's reply, unparsed."""
    return node.client.execute_command("cluster", *words)
