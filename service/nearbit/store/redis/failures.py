"""Redis's failures in our words. Its own are never passed on, as they can quote a password or a document."""

import os
import ssl

from redis.exceptions import AuthenticationError, MaxClientsReachedError, ResponseError

from nearbit.errors import NearbitError, StoreFull, StoreUnavailable, UnreadableCollection
from nearbit.store.redis.url import Endpoint

_SENTINEL_RULES = "+sentinel|master +sentinel|replicas +sentinel|get-master-addr-by-name"
_REPLIES = {
    "BUSY": "is running a long script. Try again shortly.",
    "CLUSTERDOWN": "says that the cluster is down. Try again shortly.",
    "LOADING": "is loading its data. Try again shortly.",
    "MISCONF": "cannot write to its disk. See its log.",
    "MOVED": "has handed this collection to another node. Try again shortly.",
    "NOPERM": "does not allow this user a command or key. Grant it: ~nearbit:* +@all -@dangerous +info",
    "NOREPLICAS": "has fewer replicas than its min-replicas-to-write. Try again when they are back.",
    "READONLY": "is no longer the primary. Try again shortly.",
    **dict.fromkeys(["ASK", "TRYAGAIN"], "is moving this collection to another node. Try again shortly."),
}


def refusal(error: ResponseError, endpoint: Endpoint) -> NearbitError:
    """Our error for one that the server replied with."""
    if error.status_code == "OOM":
        return StoreFull("Redis has reached maxmemory. Delete documents, or give it more.")
    if error.status_code == "WRONGTYPE":
        return overwritten()
    return StoreUnavailable(describe_failure(error, endpoint))


def overwritten() -> UnreadableCollection:
    return UnreadableCollection("A Redis key of this collection was overwritten. Restore the collection or drop it.")


def describe_failure(error: Exception, endpoint: Endpoint) -> str:
    return f"Redis at {endpoint} {_fault(error)}"


def _fault(error: Exception) -> str:
    code, cause = getattr(error, "status_code", None), error.__cause__
    if isinstance(error, AuthenticationError):
        return "refused the user name or password in the URL. A sentinel takes sentinel_username and sentinel_password."
    if isinstance(error, MaxClientsReachedError):
        return "has reached maxclients."
    if code == "NOPERM" and "'sentinel|" in str(error):
        return f"is a sentinel that does not allow this user a command. Grant it: {_SENTINEL_RULES}"
    if code in _REPLIES:
        return _REPLIES[code]
    if isinstance(error, ResponseError):
        if "DB index" in str(error) or "SELECT is not allowed" in str(error):
            return "has no database of that number."
        if "No such master" in str(error):
            return "is a sentinel, but watches no primary of the name in the URL."
        return f"refused a command ({code}). Check that the URL's scheme suits the server."
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"has a certificate that cannot be verified ({cause.verify_message}). Name its CA in ssl_ca_certs."
    if isinstance(cause, ssl.SSLError):
        return f"could not agree on TLS ({cause.reason}). Check the URL's scheme and its ssl_ options."
    if isinstance(error, TimeoutError):
        return "did not answer in time. Check that it runs, and that the URL starts with rediss only if it uses TLS."
    if isinstance(cause, OSError) and cause.errno and not isinstance(cause, ConnectionResetError | BrokenPipeError):
        reason = os.strerror(cause.errno) if cause.errno > 0 else cause.strerror
        return f"cannot be reached ({reason}). Check that it runs, and the URL."
    return "closed the connection. Check that it runs, and that the URL starts with rediss if it uses TLS."
