"""The names of the Redis keys. All of a collection's keys share a hash tag, and so a node."""

from zlib import crc32

from nearbit.store.contract import Address, Slot

REGISTRY, DROPS = "nearbit:collections", "nearbit:drops"


def head_key(name: str) -> str:
    return f"nearbit:{{{name}}}:head"


def shard_of(code: bytes, slot: Slot) -> int:
    """Small sorted sets are packed by Redis, and take a third of the memory of one large one."""
    return crc32(code) % slot.shards


class Keys:
    """The keys of one epoch of a collection."""

    def __init__(self, address: Address) -> None:
        prefix = f"nearbit:{{{address.name}}}:"
        self._base = base = f"{prefix}{address.epoch}:"
        self.log, self.documents, self.slots = base + "log", base + "documents", base + "slots"
        # Scripts know these by their places in KEYS. shared.lua says what the second is for.
        self.fixed = [head_key(address.name), prefix + "absent", self.log, base + "turn", self.documents, self.slots]

    def model(self, slot: Slot) -> str:
        return f"{self._base}model:{slot.key}"

    def buckets(self, slot: Slot, shard: int) -> str:
        return f"{self._base}buckets:{slot.key}:{shard}"

    def all_of(self, slot: Slot) -> list[str]:
        return [self.model(slot), *(self.buckets(slot, shard) for shard in range(slot.shards))]
