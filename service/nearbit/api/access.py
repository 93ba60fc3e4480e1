"""Who may do what. A request that is not listed here as public or as a read needs the admin key."""

import re
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2s
from hmac import compare_digest
from ipaddress import ip_address
from typing import Any

from pydantic import SecretStr

from nearbit.config import Config
from nearbit.errors import Forbidden, Unauthorized

Headers = dict[bytes, bytes]

_PUBLIC_PATHS = frozenset({"/", "/healthz", "/readyz", "/docs", "/openapi.json"})
_PUBLIC_FOLDERS = ("/console/", "/static-offline-docs/")

_COLLECTION = "/collections/{name}"
_QUERIES = "search search/batch neighbors neighbors/batch terms/similar classify duplicates compare score sketch"
READS = [
    *("GET /metrics", "GET /collections", f"GET {_COLLECTION}", "POST /score", "POST /sketch"),
    *(f"GET {_COLLECTION}/{route}" for route in ("documents", "documents/{id}", "buckets/{code}")),
    *(f"POST {_COLLECTION}/{route}" for route in ("fetch", "hash", *_QUERIES.split())),
]
_READ = re.compile("|".join(read.format(name="[^/]+", code="[^/]+", id=".+") for read in READS), re.DOTALL)


def is_public(method: str, path: str) -> bool:
    return method in ("GET", "HEAD") and (path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS))


def is_read(method: str, path: str) -> bool:
    return bool(_READ.fullmatch(f"{'GET' if method == 'HEAD' else method} {path}"))


class Keys:
    """With keys, a web page is kept out as anyone else is: a browser adds no key by itself."""

    def __init__(self, admin_key: SecretStr, read_key: SecretStr | None) -> None:
        self._admin = _digest(admin_key.get_secret_value().encode())
        self._reader = _digest(read_key.get_secret_value().encode()) if read_key else b""

    def check(self, method: str, path: str, headers: Headers) -> None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise Unauthorized("This service needs a key. Add the header 'Authorization: Bearer YOUR_KEY'.")
        digest = _digest(key.strip())
        if compare_digest(digest, self._admin):
            return
        if not compare_digest(digest, self._reader):
            raise Unauthorized("The key is not this service's NEARBIT_API_KEY or NEARBIT_READ_KEY.")
        if not is_read(method, path):
            raise Forbidden("This key can only read. Use the admin key, NEARBIT_API_KEY.")


class NoForeignPages:
    """Without keys, programs may do anything, but not the pages that the user happens to have open."""

    def __init__(self, config: Config) -> None:
        self._hosts = frozenset({"localhost", *config.allowed_hosts})
        self._origins = {origin.encode() for origin in config.cors_origins}

    def check(self, method: str, path: str, headers: Headers) -> None:
        host = headers.get(b"host", b"localhost")  # every browser sends one
        if not _is_ours(host, self._hosts):
            raise Forbidden(
                "Without a key, this service answers only to localhost and IP addresses. "
                "Add the name in your URL to NEARBIT_ALLOWED_HOSTS, or set NEARBIT_API_KEY."
            )
        if origin := headers.get(b"origin"):
            # The scheme is left aside, as a proxy may have taken TLS off.
            allowed = origin.partition(b"://")[2] == host or origin in self._origins
        else:  # images and scripts are fetched without an Origin
            allowed = headers.get(b"sec-fetch-site") not in (b"cross-site", b"same-site")
        if not allowed:
            raise Forbidden(
                "This request comes from another site's page. Add its origin to NEARBIT_CORS_ORIGINS. "
                "If there is a proxy, have it pass the Host header on unchanged."
            )


def policy_for(config: Config) -> Keys | NoForeignPages:
    return Keys(config.api_key, config.read_key) if config.api_key else NoForeignPages(config)


def declare_keys(specification: dict[str, Any]) -> None:
    """Say in an OpenAPI document which key each operation takes, when the service has keys."""
    description = "NEARBIT_API_KEY, or NEARBIT_READ_KEY for reads. Not needed if the service has neither."
    scheme = {"type": "http", "scheme": "bearer", "description": description}
    specification["components"]["securitySchemes"] = {"key": scheme}
    for path, operations in specification["paths"].items():
        for method, operation in operations.items():
            if not is_public(method.upper(), path):
                operation["security"] = [{"key": []}, {}]


def _digest(key: bytes) -> bytes:
    """Digests are all one length, so the time that a comparison takes says nothing of a key's."""
    return blake2s(key).digest()


@lru_cache(maxsize=32)
def _is_ours(host: bytes, names: frozenset[str]) -> bool:
    """A page can point a name of its own at this machine (DNS rebinding), but it cannot own an address."""
    name = re.sub(r":\d*\Z", "", host.decode("latin-1").lower())
    with suppress(ValueError):
        ip_address(name.strip("[]"))
        return True
    return name in names or name.endswith(".localhost")
