"""Similarity search that learns meaning from your own texts."""

from typing import TYPE_CHECKING

from sketchcore.lazy import lazy_exports

if TYPE_CHECKING:
    from nearbit.client import AsyncClient, Client
    from nearbit.errors import NearbitError

__all__ = ["AsyncClient", "Client", "NearbitError"]

# The server is in this package too, and has no use for httpx.
__getattr__ = lazy_exports(__name__, {"AsyncClient": "client", "Client": "client", "NearbitError": "errors"})
