"""The paper's feature-to-object lists: for each term, the rows that hold it and its weight in each."""

import numpy as np

from sketchcore.arrays import Bools, Bytes, Floats, Ints, with_room
from sketchcore.compiled import kernel
from sketchcore.search.ranking import best_keys, borrowed_zeros, rank_key, rows_of

# A list is a chain of blocks in one pool, newest first, so appending moves nothing. A block is [the block before,
# its size, rows...], and blocks grow with their list up to a size at which the header no longer matters.
_HEADER, _MIN_BLOCK, _MAX_BLOCK = 2, 2, 256
_NEWEST, _USED, _FREQUENCY = range(3)
_MAX_POOL = 2**31 - 1


class Postings:
    def __init__(self) -> None:
        self._lists: Ints = np.zeros((0, 3), np.int32)
        self._rows: Ints = np.zeros(_HEADER, np.int32)  # block 0 has size 0, and ends every chain
        self._weights: Bytes = np.zeros(_HEADER, np.uint8)
        self._filled = _HEADER

    @property
    def frequencies(self) -> Ints:
        """How many live rows hold each term."""
        return self._lists[:, _FREQUENCY]

    def reserve(self, term_count: int) -> None:
        self._lists = with_room(self._lists, term_count)

    def add(self, first_row: int, offsets: Ints, terms: Ints, weights: Floats) -> None:
        done = 0
        while True:
            pool = self._lists, self._rows, self._weights, self._filled
            done, self._filled = _append(*pool, first_row, offsets, terms, weights, done)
            if done == len(terms):
                return
            room = self._filled + _HEADER + _MAX_BLOCK + len(terms) - done
            if room > _MAX_POOL * 2 // 3:
                raise MemoryError("A collection cannot hold this many words. Split it in two.")
            self._rows, self._weights = with_room(self._rows, room), with_room(self._weights, room)

    def forget(self, terms: Ints) -> None:
        """Count one row fewer for each of `terms`. The entries stay, and searches mask them."""
        np.subtract.at(self.frequencies, terms, 1)

    def best_rows(self, terms: Ints, weights: Floats, eligible: Bools, budget: int, count: int) -> Ints:
        """The `count` eligible rows that score best on the query's most telling terms, from `budget` entries."""
        order = np.argsort(-weights / self.frequencies[terms], kind="stable")
        pool, sums = (self._lists, self._rows, self._weights), borrowed_zeros(len(eligible))
        keys = _accumulate(*pool, terms[order], weights[order], eligible, budget, sums)
        return rows_of(best_keys(keys, count))


@kernel
def _append(
    lists: Ints,
    rows: Ints,
    levels: Bytes,
    filled: int,
    first_row: int,
    offsets: Ints,
    terms: Ints,
    weights: Floats,
    done: int,
) -> tuple[int, int]:
    """Append the entries from `done` on, until the pool is full. Returns how many are done, and the pool's fill."""
    for text in range(len(offsets) - 1):
        for at in range(max(done, offsets[text]), offsets[text + 1]):
            term = terms[at]
            block, used = lists[term, _NEWEST], lists[term, _USED]
            if used == rows[block + 1]:
                size = min(max(_MIN_BLOCK, lists[term, _FREQUENCY] // 2), _MAX_BLOCK)
                if filled + _HEADER + size > len(rows):
                    return at, filled
                rows[filled], rows[filled + 1] = block, size
                block, used, filled = filled, 0, filled + _HEADER + size
            rows[block + _HEADER + used] = first_row + text
            levels[block + _HEADER + used] = np.uint8(weights[at] * 254) + 1
            lists[term, _NEWEST], lists[term, _USED] = block, used + 1
            lists[term, _FREQUENCY] += 1
    return len(terms), filled


@kernel
def _accumulate(
    lists: Ints, rows: Ints, levels: Bytes, terms: Ints, weights: Floats, eligible: Bools, budget: int, sums: Floats
) -> Ints:
    # Only live, eligible entries count toward the budget, so the outcome does not depend on what was deleted.
    touched, count, spent = np.empty(min(budget, len(eligible)) + 1, np.int64), 0, 0
    for i in range(len(terms)):
        weight = weights[i] / np.float32(255)
        block, used = lists[terms[i], _NEWEST], lists[terms[i], _USED]
        while block and spent < budget and weight > 0:
            at = np.uint64(block + _HEADER + used)
            while at > np.uint64(block + _HEADER) and spent < budget:
                at -= np.uint64(1)
                row = np.uint32(rows[at])
                if eligible[row]:
                    touched[np.uint64(count)] = row
                    count += sums[row] == 0
                    sums[row] += weight * levels[at]
                    spent += 1
            block = rows[block]
            used = rows[block + 1]
    for i in range(count):
        row = touched[i]
        touched[i], sums[row] = rank_key(sums[row], row), 0
    return touched[:count]
