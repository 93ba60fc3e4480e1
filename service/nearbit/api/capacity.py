"""How much a worker takes on at once. Past that it refuses, since a queue would only make every answer late."""

from nearbit.config import Config
from nearbit.errors import Overloaded

# Bodies this small are bounded by the number of requests, so queries go on while uploads have the memory.
SMALL_BYTES = 64 << 10


class Capacity:
    """What one worker's requests hold between them. Only a `Claim` changes it."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.requests = 0
        self.buffered_bytes = 0
        self.holders: set[Claim] = set()  # of those bytes


class Claim:
    """One request's share of the capacity, until `release`."""

    __slots__ = ("_bytes", "_capacity")

    def __init__(self, capacity: Capacity) -> None:
        if capacity.requests >= capacity.config.max_requests:
            limit = capacity.config.describe("max_requests")
            raise Overloaded(f"This worker is busy with its limit of {limit} requests. Try again shortly.")
        capacity.requests += 1
        self._capacity, self._bytes = capacity, 0

    def hold(self, size: int) -> None:
        """Make room for `size` bytes of body or answer in all.

        The request that holds the most always has room. Otherwise uploads that each hold a part could be refused in
        turn, and retried, without one ever finishing. So the budget is passed by at most one request's size.
        """
        if size <= SMALL_BYTES or size <= self._bytes:
            return
        capacity = self._capacity
        others = capacity.buffered_bytes - self._bytes
        is_over = others + size > capacity.config.max_buffered_bytes
        if is_over and any(holder._bytes > self._bytes for holder in capacity.holders):
            limit = capacity.config.describe("max_buffered_bytes")
            raise Overloaded(f"Other requests leave no room within {limit} bytes. Try again shortly.")
        capacity.buffered_bytes, self._bytes = others + size, size
        capacity.holders.add(self)

    def release(self) -> None:
        self._capacity.requests -= 1
        if self._bytes:
            self._capacity.buffered_bytes -= self._bytes
            self._capacity.holders.remove(self)
