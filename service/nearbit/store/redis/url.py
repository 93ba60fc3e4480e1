"""What a Redis URL says. No message repeats any part of one, as a mistyped URL can have its password anywhere."""

import re
import ssl
from typing import Annotated, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Meta, Struct

from nearbit.errors import StoreUnavailable

_SCHEME = re.compile(r"redis(?P<tls>s)?(\+(?P<topology>sentinel|cluster))?|unix")
_REDIS_PORT, _SENTINEL_PORT = 6379, 26379


class Endpoint(NamedTuple):
    """A host and port, or the path of a Unix socket and no port."""

    host: str
    port: int = 0

    def __str__(self) -> str:
        if not self.port:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Login(NamedTuple):
    username: str | None
    password: str | None
    db: int = 0


class Options(Struct, frozen=True):
    """The query. Those about TLS have redis-py's names."""

    db: Annotated[int, Meta(ge=0)] = 0
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 3
    min_replicas: Annotated[int, Meta(ge=0)] = 0
    wait_for_replicas: bool = True
    require_appendonly: bool = True
    sentinel_username: str | None = None
    sentinel_password: str | None = None
    ssl_ca_certs: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None
    ssl_cert_reqs: Literal["required", "none"] = "required"
    ssl_check_hostname: bool = True


class RedisUrl(NamedTuple):
    topology: str  # "single", "sentinel" or "cluster"
    endpoints: list[Endpoint]
    service: str  # the name under which the sentinels know the primary
    tls: bool
    login: Login
    options: Options


def parse_url(url: str) -> RedisUrl:
    scheme, _, rest = url.partition("://")
    kind = _SCHEME.fullmatch(scheme.lower())
    if not kind:
        raise _refusal("must start with redis://, redis+sentinel://, redis+cluster:// (rediss for TLS) or unix://")
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    credentials, _, hosts = authority.rpartition("@")
    if "#" in url or "@" in path:
        raise _refusal("has a character that must be percent-encoded: in a password, write # as %23 and / as %2F")
    topology, tls, options = kind["topology"] or "single", bool(kind["tls"]), _options(query)
    if not tls and re.search("(^|&)ssl_", query):
        raise _refusal("has TLS options, so it must start with rediss")
    if options.min_replicas and not options.wait_for_replicas:
        raise _refusal("has min_replicas, which protects nothing with wait_for_replicas=false")
    _check_tls_files(options)

    service, db = "", ""
    if kind[0] == "unix":
        if hosts or not path:
            raise _refusal("must name the socket by its full path, as in unix:///run/redis.sock")
        endpoints = [Endpoint("/" + unquote(path))]
    else:
        port = _SENTINEL_PORT if topology == "sentinel" else _REDIS_PORT
        endpoints = [_endpoint(host, port) for host in hosts.split(",")]
        service, _, db = path.partition("/") if topology == "sentinel" else ("", "", path)
    if topology == "single" and len(endpoints) > 1:
        raise _refusal("lists several hosts, so it must start with redis+sentinel:// or redis+cluster://")
    if topology == "sentinel" and not service:
        raise _refusal("must name the primary that the sentinels watch, as in redis+sentinel://host:26379/mymaster")
    if not re.fullmatch("[0-9]{0,9}", db):
        raise _refusal("must end with the number of a database, or with none")
    username, _, password = credentials.partition(":")
    if username and not password:
        raise _refusal("has a user and no password. For a password alone, write redis://:password@host")
    login = Login(unquote(username) or None, unquote(password) or None, int(db or options.db))
    if topology == "cluster" and login.db:
        raise _refusal("names a database, and a cluster has only database 0")
    return RedisUrl(topology, endpoints, unquote(service), tls, login, options)


def _endpoint(text: str, default_port: int) -> Endpoint:
    try:
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.hostname.encode("idna") and parts.port != 0:
            return Endpoint(parts.hostname, parts.port or default_port)
    except ValueError:
        pass
    raise _refusal("needs a host, and a port from 1 to 65535 if it gives one")


def _options(query: str) -> Options:
    # parse_qs would read the + of a password as a space.
    given = {name: unquote(value) for name, _, value in (pair.partition("=") for pair in query.split("&") if pair)}
    if not given.keys() <= set(Options.__struct_fields__):
        known = ", ".join(Options.__struct_fields__)
        raise _refusal(f"has an unknown option. In a password, write ? as %3F and & as %26. The options are {known}")
    try:
        return msgspec.convert(given, Options, strict=False)
    except msgspec.ValidationError as error:
        name = str(error).rpartition("$.")[2].rstrip("`")
        raise _refusal(f"has a value that the option {name} cannot take") from None


def _check_tls_files(options: Options) -> None:
    """Left until a connection is made, a bad file would look like a fault of the server."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if options.ssl_ca_certs:
            context.load_verify_locations(options.ssl_ca_certs)
    except OSError, ValueError:
        raise _refusal("names a file in ssl_ca_certs that cannot be read as PEM certificates") from None
    try:
        if options.ssl_certfile or options.ssl_keyfile:
            # Given no password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(options.ssl_certfile or "", options.ssl_keyfile, password="")
    except OSError, ValueError:
        raise _refusal(
            "needs a readable PEM certificate in ssl_certfile, and its key, unencrypted, in ssl_keyfile"
        ) from None


def _refusal(fault: str) -> StoreUnavailable:
    return StoreUnavailable(f"The Redis URL {fault}.")
