"""The paper's feature-to-object lists: for each term, the rows that hold it and its weight in each."""

import numpy as np

from sketchcore.arrays import Bools, Bytes, Floats, Ints, borrowed_zeros, with_room
from sketchcore.compiled import kernel
from sketchcore.intrinsics import prefetch
from sketchcore.search.ranking import rank_key
from sketchcore.search.rescoring import cover_favour, length_favour, topic_factor

# A list is a chain of blocks in one pool, newest first, so appending moves nothing. A block is [the block before,
# its size, rows...], and blocks grow with their list up to a size at which the header no longer matters.
_HEADER, _MIN_BLOCK, _MAX_BLOCK = 2, 2, 256
_NEWEST, _USED, _FREQUENCY = range(3)
_MAX_POOL = 2**31 - 1
# An entry holds in a byte the term's weight, with the favour that the score gives to the length of its document.
_LEVELS_PER_UNIT = 100
# A row's two sums share 32 bits: its overlap above, and below it the share of the query that it covers.
_QUERY_LEVELS, _COVER_BITS = 256, 10
_WHOLE = (1 << _COVER_BITS) - 1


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

    def overlaps(self, terms: Ints, weights: Floats, eligible: Bools, budget: int) -> Ints:
        """Rank keys of the eligible rows that hold the query's most telling terms, by what those promise.

        Lists are read whole, as many as fit in `budget` entries and at least one. Only live rows count toward it, so
        the outcome does not depend on what was deleted.
        """
        order = np.argsort(-weights / self.frequencies[terms], kind="stable")
        sums = borrowed_zeros(len(eligible)).view(np.uint32)
        return _accumulate(self._lists, self._rows, self._weights, terms, weights, order, eligible, budget, sums)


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
        stretch = _LEVELS_PER_UNIT * length_favour(offsets[text + 1] - offsets[text])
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
            levels[block + _HEADER + used] = min(int(weights[at] * stretch) + 1, 255)
            lists[term, _NEWEST], lists[term, _USED] = block, used + 1
            lists[term, _FREQUENCY] += 1
    return len(terms), filled


@kernel
def _accumulate(
    lists: Ints,
    rows: Ints,
    levels: Bytes,
    terms: Ints,
    weights: Floats,
    order: Ints,
    eligible: Bools,
    budget: int,
    sums: Ints,
) -> Ints:
    touched, count, spent, unread = np.empty(len(eligible) + 1, np.uint32), np.uint64(0), 0, 0.0
    for i in order:
        term, level = terms[i], int(weights[i] * _QUERY_LEVELS)
        if level <= 0 or (spent and spent + lists[term, _FREQUENCY] > budget):
            unread += max(weights[i], 0) ** 2
            continue
        spent += lists[term, _FREQUENCY]
        step, cover = np.uint32(level << _COVER_BITS), np.uint32(weights[i] * weights[i] * (_WHOLE - 1))
        block, used = lists[term, _NEWEST], lists[term, _USED]
        while block:
            prefetch(rows, rows[block])
            prefetch(levels, rows[block])
            for at in range(np.uint64(block + _HEADER), np.uint64(block + _HEADER + used)):
                row = np.uint32(rows[at])
                touched[count] = row
                count += np.uint64(sums[row] == 0)
                sums[row] += step * levels[at] + cover
            block = rows[block]
            used = rows[block + 1]

    # Any row may hold the terms that were not read.
    favours = np.empty(_WHOLE // 16 + 1, np.float32)
    for sixteens in range(len(favours)):
        covered = (16 * sixteens + 8) / _WHOLE + unread
        favours[sixteens] = cover_favour(covered) * topic_factor(0.0, covered) / topic_factor(0.0, 0.0)
    favours /= np.float32(_LEVELS_PER_UNIT * _QUERY_LEVELS)
    keys, kept = np.empty(count + np.uint64(1), np.int64), np.uint64(0)
    for row in touched[:count]:
        both, sums[row] = sums[row], 0
        keys[kept] = rank_key((both >> _COVER_BITS) * favours[(both & _WHOLE) >> 4], row)
        kept += np.uint64(eligible[row])
    return keys[:kept]
