"""What a server says about itself: whether it can be trusted with the data, and how far."""

from enum import Enum

from redis.exceptions import ResponseError

from nearbit.errors import StoreUnavailable
from nearbit.store.redis.server import Server, online_replicas
from nearbit.store.redis.url import Endpoint, Options

_OLDEST_MAJOR_VERSION = 7  # scripts have flags from here on


class Persistence(Enum):
    """From the weakest to the strongest."""

    SNAPSHOTS = "has appendonly off, so a crash loses every write since its last snapshot, if it takes any"
    UNSYNCED = "logs each write but does not always sync the log, so a power cut can lose many seconds of writes"
    UNKNOWN = "logs each write but will not say how often it syncs the log, so a power cut may lose the latest"
    EVERY_SECOND = "logs each write and syncs the log every second, so a crash can lose up to two seconds of writes"
    ALWAYS = "syncs each write to disk before it is acknowledged"


def replica_lags(found: dict[str, str]) -> list[int]:
    """For each replica that receives writes, the seconds since it last reported."""
    return [int(replica.get("lag", 0)) for replica in online_replicas(found)]


def check_role(found: dict[str, str], endpoint: Endpoint) -> None:
    """For the server of a plain URL."""
    mode = found.get("redis_mode") or found.get("server_mode")  # Valkey's name for it
    if mode in ("sentinel", "cluster"):
        raise StoreUnavailable(f"Redis at {endpoint} runs in {mode} mode. Start the URL with redis+{mode}://.")
    if found.get("role") != "master":
        raise StoreUnavailable(f"Redis at {endpoint} is a replica. Point the URL at its primary.")


def check_version(found: dict[str, str], endpoint: Endpoint) -> None:
    version = found["redis_version"]
    if int(version.partition(".")[0]) < _OLDEST_MAJOR_VERSION:
        raise StoreUnavailable(f"Redis at {endpoint} is version {version}. Use Redis 7.0 or later, or Valkey.")


def find_hazard(primary: Server, replicas: int, options: Options) -> str:
    """The setting by which a primary would lose acknowledged writes, as of its newest INFO. Empty if there is none."""
    if (policy := primary.info.get("maxmemory_policy", "")).startswith("allkeys"):
        return (
            f"Redis at {primary.endpoint} has maxmemory-policy {policy}, so it would silently evict documents. "
            "Set maxmemory-policy to noeviction, in redis.conf or in your provider's settings."
        )
    if primary.is_loading:  # while Redis replays its append-only file, it reports appendonly as off
        return ""
    if options.require_appendonly and not replicas and primary.info and primary.info.get("aof_enabled") != "1":
        return (
            f"Redis at {primary.endpoint} has appendonly off and no working replica, "
            "so a crash or restart would lose acknowledged writes. "
            "Run CONFIG SET appendonly yes, and put the same in redis.conf. "
            "To accept that loss, add require_appendonly=false to the URL's options."
        )
    return ""


async def allows_wait(server: Server) -> bool:
    try:
        await server.read("WAIT", 0, 1)
    except ResponseError:
        return False
    return True


async def persistence(server: Server) -> Persistence:
    if (await server.inspect()).get("aof_enabled") != "1":
        return Persistence.SNAPSHOTS
    try:
        reply = await server.read("CONFIG", "GET", "appendfsync", "no-appendfsync-on-rewrite")
    except ResponseError:
        reply = []
    settings = fields(reply)
    if settings.get("no-appendfsync-on-rewrite") == "yes":
        return Persistence.UNSYNCED
    by_setting = {"always": Persistence.ALWAYS, "everysec": Persistence.EVERY_SECOND, "no": Persistence.UNSYNCED}
    return by_setting.get(settings.get("appendfsync", ""), Persistence.UNKNOWN)


def fields(reply: list[bytes]) -> dict[str, str]:
    """A reply in which names and values alternate."""
    return {name.decode(): value.decode() for name, value in zip(reply[::2], reply[1::2], strict=True)}
