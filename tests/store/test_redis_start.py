"""URLs, and what the store checks and says before it serves."""

import asyncio
import traceback
from urllib.parse import quote

import pytest

from nearbit.errors import StoreUnavailable
from nearbit.store import store_at
from nearbit.store.contract import Outcome
from nearbit.store.redis.inspection import check_version
from nearbit.store.redis.url import Endpoint, Login, parse_url
from tests.store.history import History, batch, eventually
from tests.support.servers import free_port
from tests.support.topologies import Node, with_options

pytestmark = pytest.mark.anyio


@pytest.fixture
def refusal(opened):
    """Why a store will not open. Every password in these tests starts with "hunter"."""

    async def message(url):
        with pytest.raises(StoreUnavailable) as caught:
            await opened(url)
        assert "hunter" not in "".join(traceback.format_exception(caught.value, limit=0))
        return str(caught.value)

    return message


@pytest.mark.parametrize(
    ("url", "endpoints", "login"),
    [
        ("redis://cache", [("cache", 6379)], (None, None, 0)),
        ("REDISS://:a%2Fb+c@[::1]:7000/3", [("::1", 7000)], (None, "a/b+c", 3)),
        ("redis://me:p@s:s@cache/?db=2", [("cache", 6379)], ("me", "p@s:s", 2)),
        ("redis+sentinel://a,[::1]:1/main/4", [("a", 26379), ("::1", 1)], (None, None, 4)),
        ("rediss+cluster://me:pass@a:1,b", [("a", 1), ("b", 6379)], ("me", "pass", 0)),
        ("unix://:pass@/run/redis.sock?db=1", [("/run/redis.sock", 0)], (None, "pass", 1)),
    ],
)
def test_a_url_names_servers_and_a_login(url, endpoints, login):
    assert (parse_url(url).endpoints, parse_url(url).login) == (endpoints, Login(*login))


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("127.0.0.1:6379", "must start with redis://"),
        ("http://:hunter@127.0.0.1", "must start with redis://"),
        ("redis://", "needs a host"),
        ("redis://app:hunter", "needs a host"),
        ("redis://127.0.0.1:70000", "port from 1 to 65535"),
        ("redis://127.0.0.1:0", "port from 1 to 65535"),
        ("redis://a..b", "needs a host"),
        ("redis://hunter@127.0.0.1", "redis://:password@host"),
        ("redis://:hunter/2@127.0.0.1", "%2F"),
        ("redis://hunter:1#2@127.0.0.1", "%23"),
        ("redis://app:1?hunter@127.0.0.1", "%3F"),
        ("redis://127.0.0.1/hunter", "number of a database"),
        ("redis://127.0.0.1?timeout=hunter", "option timeout"),
        ("redis://127.0.0.1?timeout=0", "option timeout"),
        ("redis://127.0.0.1?min_replicas=1&wait_for_replicas=false", "protects nothing"),
        ("redis://127.0.0.1?ssl_ca_certs=ca.pem", "must start with rediss"),
        ("rediss://127.0.0.1?ssl_ca_certs=absent.pem", "file in ssl_ca_certs that cannot be read"),
        ("redis://127.0.0.1:1,127.0.0.1:2", "several hosts"),
        ("redis+sentinel://127.0.0.1", "must name the primary"),
        ("redis+cluster://127.0.0.1/1", "only database 0"),
        ("unix://redis.sock", "full path"),
    ],
)
def test_a_bad_url_is_explained_without_being_quoted(url, advice):
    with pytest.raises(StoreUnavailable, match=advice) as caught:
        store_at(url)
    assert "hunter" not in str(caught.value)


def test_tls_files_are_checked_before_connecting(security):
    certificate, key = security.certificate, security.key
    for options, named in [
        ({"ssl_ca_certs": key}, "ssl_ca_certs"),
        ({"ssl_ca_certs": key.parent}, "ssl_ca_certs"),
        ({"ssl_certfile": certificate}, "ssl_keyfile"),
        ({"ssl_keyfile": key}, "ssl_certfile"),
        ({"ssl_certfile": key, "ssl_keyfile": certificate}, "ssl_certfile"),
    ]:
        with pytest.raises(StoreUnavailable, match=named):
            parse_url(with_options("rediss://127.0.0.1", **options))


def test_an_ipv6_address_is_shown_apart_from_its_port():
    assert str(Endpoint("::1", 7000)) == "[::1]:7000"


@pytest.mark.parametrize("form", ["redis://{}", "redis+sentinel://{}/main", "redis+cluster://{}"])
async def test_an_absent_server_is_named(refusal, form):
    address = f"127.0.0.1:{free_port()}"
    assert f"{address} cannot be reached (Connection refused)" in await refusal(form.format(f":hunter@{address}"))


@pytest.mark.parametrize("kind", ["sentinel", "cluster"])
async def test_wrong_passwords_and_unverified_certificates_are_refused(refusal, opened, running, security, kind):
    url = running(kind).url
    password = quote(security.password, safe="")
    assert "user name or password" in await refusal(url.replace(password, "hunter0"))
    assert "user name or password" in await refusal(url.replace(f"app:{password}@", ""))
    assert "user name or password" in await refusal(url.replace("app:", "other:"))
    unknown_ca = with_options(url, ssl_ca_certs="")
    assert "Name its CA in ssl_ca_certs" in await refusal(unknown_ca)
    await opened(with_options(unknown_ca, ssl_cert_reqs="none"))
    other_name = url.replace("@127.0.0.1", "@localhost")
    assert "Hostname mismatch" in await refusal(other_name)
    await opened(with_options(other_name, ssl_check_hostname="false"))
    assert "rediss" in await refusal(url.replace("rediss", "redis").partition("?")[0])


async def test_a_sentinel_has_its_own_password_and_knows_its_primaries(refusal, running):
    url = running("sentinel").url
    assert "sentinel_password" in await refusal(with_options(url, sentinel_password="hunter0"))
    assert "watches no primary of the name" in await refusal(url.replace("/main", "/other"))


async def test_a_sentinel_user_needs_only_what_the_refusal_asks_for(refusal, opened, running, program):
    group = running("sentinel", program)
    administrator = group.sentinels[0].client
    url = with_options(group.url, sentinel_username="watcher", sentinel_password="hunter5")
    assert "sentinel_username" in await refusal(url)
    administrator.execute_command("ACL", "SETUSER", "watcher", "on", ">hunter5")
    try:
        rules = (await refusal(url)).partition("Grant it: ")[2].split()
        administrator.execute_command("ACL", "SETUSER", "watcher", *rules)
        assert (await (await opened(url)).durability()).endswith("each write waits for 1 replica.")
    finally:
        administrator.acl_deluser("watcher")


async def test_a_client_certificate_is_sent(tmp_path, refusal, opened, security):
    with Node(tmp_path, security=security) as server:
        server.client.config_set("tls-auth-clients", "yes")
        assert "TLS" in await refusal(server.url)
        await opened(with_options(server.url, ssl_certfile=security.certificate, ssl_keyfile=security.key))


async def test_a_url_must_suit_its_server(refusal, running, security, program):
    single, group = running("single", program), running("sentinel", program)
    assert "redis+cluster://" in await refusal(running("cluster", program).url.replace("+cluster", ""))
    sentinel = f"rediss://:{quote(security.sentinel_password)}@127.0.0.1:{group.sentinels[0].port}"
    assert "redis+sentinel://" in await refusal(with_options(sentinel, ssl_ca_certs=security.certificate))
    assert "is a replica" in await refusal(group.replicas[0].url)
    assert "scheme" in await refusal(single.url.replace("redis", "redis+cluster"))
    assert "scheme" in await refusal(single.url.replace("redis", "redis+sentinel") + "/main")
    assert "rediss" in await refusal(with_options(single.url.replace("redis", "rediss"), timeout=0.2))
    assert "no database of that number" in await refusal(single.url + "/99")
    assert "password" in await refusal(single.url.replace("//", "//:hunter@"))


async def test_a_unix_socket_and_a_database_number(tmp_path_factory, opened):
    directory = tmp_path_factory.mktemp("unix")  # a socket's path must be short
    with Node(directory, "--unixsocket", "redis.sock") as server:
        await History.begun(await opened(f"unix://{directory}/redis.sock?db=2"), "c")
        assert await (await opened(server.url + "/2")).names() == ["c"]
        assert await (await opened(server.url)).names() == []


async def test_a_server_that_may_evict_is_refused_even_without_config(tmp_path, refusal, opened, program):
    with Node(tmp_path, "--maxmemory-policy", "volatile-lru", program=program) as server:
        await opened(server.url)
        server.client.config_set("maxmemory-policy", "allkeys-lfu")
        server.client.execute_command("ACL", "SETUSER", "default", "-config")
        assert "Set maxmemory-policy to noeviction" in await refusal(server.url)


async def test_every_primary_of_a_cluster_is_checked(refusal, running):
    cluster = running("cluster")
    last = cluster.nodes[-1]
    last.client.config_set("maxmemory-policy", "allkeys-lru")
    try:
        assert f"{last.port} has maxmemory-policy" in await refusal(cluster.url)
    finally:
        last.client.config_set("maxmemory-policy", "noeviction")


@pytest.mark.parametrize("kind", ["single", "sentinel", "cluster"])
async def test_writes_stop_while_a_primary_may_evict(running, opened, kind):
    servers = running(kind)
    store = await opened(servers.url)
    history = await History.begun(store, "evicted")
    primary = servers.owner_of("evicted") if kind == "cluster" else getattr(servers, "primary", servers)

    async def has_hazard(expected):
        return bool(store.hazard()) == expected

    primary.client.config_set("maxmemory-policy", "allkeys-lru")
    try:
        await eventually(lambda: has_hazard(True))
        with pytest.raises(StoreUnavailable, match="maxmemory-policy allkeys-lru"):
            await history.append()
        assert await history.head() == history.position
    finally:
        primary.client.config_set("maxmemory-policy", "noeviction")
    await eventually(lambda: has_hazard(False))
    assert await store.drop("evicted")


async def test_a_restart_without_appendonly_is_seen_by_the_first_write(node, opened, monkeypatch):
    monkeypatch.setattr("nearbit.store.redis.router._SURVEY_SECONDS", 3600)
    store = await opened(node.url)
    node.kill()
    node.command += ["--appendonly", "no"]
    node.start()
    with pytest.raises(StoreUnavailable, match="appendonly off"):
        await History.begun(store, "c")


async def test_a_server_that_is_loading_its_log_is_not_taken_for_one_without(node, opened):
    history = await History.begun(await opened(node.url), "c")
    filler = node.client.pipeline(transaction=False)
    for number in range(4000):
        filler.set("filler", number)
    filler.execute()
    node.kill()
    node.command += ["--key-load-delay", "200"]
    restart, refusals = asyncio.create_task(asyncio.to_thread(node.start)), set()
    while not restart.done():
        try:
            await history.store.ping()
        except StoreUnavailable as error:
            refusals.add(str(error))
        assert not history.store.hazard()
        await asyncio.sleep(0.01)
    assert any("is loading" in each for each in refusals)
    adding = batch()
    assert await eventually(lambda: history.attempt(adding)) is Outcome.COMMITTED


def test_an_old_version_is_refused():
    check_version({"redis_version": "10.0.0"}, Endpoint("cache", 1))
    with pytest.raises(StoreUnavailable, match=r"version 6\.2\.14\. Use Redis 7\.0"):
        check_version({"redis_version": "6.2.14"}, Endpoint("cache", 1))


async def test_a_user_without_permission_is_told_what_to_grant(node, refusal):
    node.client.execute_command("ACL", "SETUSER", "app", "on", ">hunter", "~other:*", "+@all")
    assert "~nearbit:*" in await refusal(node.url.replace("//", "//app:hunter@"))


async def test_durability_follows_the_servers_settings(node, opened):
    store = await opened(node.url)
    assert await store.durability() == "Redis syncs each write to disk before it is acknowledged; it has no replica."
    for change, words in [
        ("CONFIG SET appendfsync everysec", "every second"),
        ("CONFIG SET appendfsync no", "does not always sync"),
        ("CONFIG SET appendfsync always no-appendfsync-on-rewrite yes", "does not always sync"),
        ("ACL SETUSER default -config|get", "will not say"),
        ("CONFIG SET appendonly no", "appendonly off"),
    ]:
        node.client.execute_command(*change.split())
        assert words in await store.durability()
