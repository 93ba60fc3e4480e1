"""Write to a store as the engine would, with made-up bytes."""

import asyncio
import time
from secrets import token_hex

from nearbit.errors import StoreUnavailable
from nearbit.store.contract import NUMBER_BYTES, Address, Batch, Outcome, Position, Slot

SLOT, NEXT_SLOT = Slot("first", 8), Slot("second", 16)
CODE, OTHER_CODE = b"\x00\r\n\xff" * 4, b"\x00\r\n\xff" * 3 + b"\x00\r\x0b\x00"


def member(code, number):
    return code + number.to_bytes(NUMBER_BYTES)


def batch(entry=b"entry", log_limit=1 << 20, slot=SLOT, **changes):
    return Batch(token_hex(8), entry, log_limit, slot, **changes)


class History:
    """A collection, and the head that this writer last saw."""

    def __init__(self, store, name):
        self.store, self.address, self.position = store, Address(name, token_hex(8)), None

    @classmethod
    async def begun(cls, store, name, **changes):
        history = cls(store, name)
        await history.append(header=b"header", **changes)
        return history

    async def attempt(self, batch, writer="writer"):
        outcome = await self.store.commit(self.address, self.position, batch, writer)
        if outcome is Outcome.COMMITTED:
            self.position = Position(self.position.sequence + 1 if self.position else 1, batch.token)
        return outcome

    async def append(self, **changes):
        assert await self.attempt(batch(**changes)) is Outcome.COMMITTED

    async def add(self, number):
        """Add a document, sending the same batch until the store acknowledges it."""
        adding = batch(documents={number: b"record"})
        assert await eventually(lambda: self.attempt(adding)) is Outcome.COMMITTED

    async def head(self):
        return await self.store.head(self.address.name)

    async def numbers(self):
        return await self.store.numbers(self.address)

    async def documents(self, numbers):
        return await self.store.documents(self.address, numbers)

    async def log(self, first=1, limit=1000):
        return await self.store.log(self.address, first, limit)

    async def bucket(self, code=CODE, slot=SLOT):
        return await self.store.bucket(self.address, slot, code)

    async def model_part(self, part=0, slot=SLOT):
        return await self.store.model_part(self.address, slot, part)

    async def contents(self):
        numbers = await self.numbers()
        documents = dict(zip(numbers, await self.documents(numbers), strict=True))
        return await self.head(), await self.log(), documents, await self.bucket(), await self.model_part()


async def eventually(call, seconds=60):
    """The first result that is true, from a store that may be unavailable for a while."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := await call():
                return result
            assert time.monotonic() < deadline, f"still false after {seconds} s"
        except StoreUnavailable:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.02)
