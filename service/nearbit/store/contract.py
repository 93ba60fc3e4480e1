"""What a store must do. It holds bytes and understands none of them; all other logic sits above it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Protocol

from nearbit.errors import UnreadableCollection

NUMBER_BYTES = 6
PAGE_BYTES = 4 << 20
# A writer that lost a race has this long to catch up and commit, while the others wait.
TURN_MILLISECONDS = 250
# A process that sleeps through more drops than this takes the earlier ones for losses.
REMEMBERED_DROPS = 10_000


class Address(NamedTuple):
    """A collection. The random epoch tells it from an earlier one of the same name."""

    name: str
    epoch: str


class Position(NamedTuple):
    """A place in a log. The random token tells it from the same sequence in a history that a failover lost."""

    sequence: int
    token: str


class Logged(NamedTuple):
    position: Position
    entry: bytes


class Description(NamedTuple):
    address: Address
    header: bytes
    newest: Logged


class Slot(NamedTuple):
    """Where one model and the buckets of its codes are kept."""

    key: str
    shards: int


@dataclass
class Batch:
    """One log entry and all that it changes. A bucket member is a code followed by a big-endian document number."""

    token: str
    entry: bytes
    log_limit: int  # bytes; the oldest entries beyond it go
    slot: Slot
    header: bytes = b""  # only in the batch that creates a collection
    documents: dict[int, bytes] = field(default_factory=dict)
    removed_documents: Sequence[int] = ()
    model_parts: dict[int, bytes] = field(default_factory=dict)
    members: Sequence[bytes] = ()
    removed_members: Sequence[bytes] = ()
    dropped_slot: Slot | None = None

    @property
    def grows(self) -> bool:
        return bool(self.documents or self.model_parts or self.members)


class Outcome(Enum):
    COMMITTED = 0
    CONFLICT = 1  # the head has moved, and this writer now has the turn
    WAIT = 2  # another writer has the turn


class Store(Protocol):
    """Any call may raise `StoreUnavailable`, and a commit `StoreFull`. A write that raises the first may stand."""

    async def open(self) -> None:
        """Refuse a store that cannot be trusted with the data. Reading works without this."""

    async def close(self) -> None: ...

    async def ping(self) -> None: ...

    async def now(self) -> float:
        """The store's clock in Unix seconds. Every process reads the same one, whatever its own machine's says."""

    async def durability(self) -> str:
        """One sentence on what an acknowledged write survives, as the store is configured now."""

    def hazard(self) -> str:
        """Why an open store now refuses writes, as it could not be trusted to keep them. Empty if all is well."""

    async def names(self) -> list[str]:
        """Every collection, sorted."""

    async def addresses(self) -> set[Address]:
        """Every collection, in one cheap read. It may also list some that do not exist."""

    async def describe(self, name: str) -> Description | None: ...

    async def head(self, name: str) -> Position | None: ...

    async def commit(self, address: Address, expected: Position | None, batch: Batch, writer: str) -> Outcome:
        """Apply all of `batch` if the log's head is `expected`, else none of it. `None` expects no such collection.

        A batch that is already in the log reports COMMITTED again, so a commit whose reply was lost can be repeated.
        """

    async def drop(self, name: str) -> bool:
        """Remove a collection, record the drop, and say whether there was one."""

    async def record_drop(self, address: Address) -> None:
        """Note that a collection is gone on purpose. Only its epoch is kept."""

    async def was_dropped(self, address: Address) -> bool:
        """Tells a collection that was dropped from one that the store has lost."""

    async def log(self, address: Address, first: int, limit: int) -> list[Logged]:
        """Up to `limit` of the entries that are still kept, from sequence `first` on."""

    async def numbers(self, address: Address) -> list[int]:
        """Document numbers, ascending. No snapshot: one that comes or goes meanwhile may be there or not."""

    async def documents(self, address: Address, numbers: Sequence[int]) -> list[bytes | None]:
        """The records of the first of `numbers`, and of as many more as reach `PAGE_BYTES`."""

    async def model_part(self, address: Address, slot: Slot, part: int) -> bytes | None: ...

    async def bucket(self, address: Address, slot: Slot, code: bytes) -> list[int]:
        """The numbers filed under `code`, ascending."""


def missing_log(name: str) -> UnreadableCollection:
    return UnreadableCollection(f"The log of '{name}' is missing. Restore the collection or drop it.")


def bucket_bounds(code: bytes) -> tuple[bytes, bytes]:
    """The least and the greatest member that a bucket can hold."""
    return code + b"\x00" * NUMBER_BYTES, code + b"\xff" * NUMBER_BYTES


def number_of(member: bytes) -> int:
    return int.from_bytes(member[-NUMBER_BYTES:])
