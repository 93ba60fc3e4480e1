"""The Python client. docs/client.md is its guide."""

from nearbit.client.adding import AddSummary, NothingAdded
from nearbit.client.clients import AsyncClient, AsyncCollection, Client, Collection
from nearbit.client.exchange import ConnectionFailed, UnexpectedReply

__all__ = [
    "AddSummary",
    "AsyncClient",
    "AsyncCollection",
    "Client",
    "Collection",
    "ConnectionFailed",
    "NothingAdded",
    "UnexpectedReply",
]
