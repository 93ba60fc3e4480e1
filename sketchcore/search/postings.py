"""The paper's feature-to-object lists: for each term, the rows that hold it and its weight in each."""

import numpy as np

from sketchcore.arrays import Bools, Bytes, Floats, Ints, borrowed_zeros, with_room
from sketchcore.compiled import inlined, kernel
from sketchcore.intrinsics import prefetch
from sketchcore.search.ranking import rank_key
from sketchcore.search.rescoring import cover_favour, length_favour, topic_factor

_START, _USED, _ROOM, _FREQUENCY = range(4)
_MAX_POOL = 2**31 - 1
# An entry holds in a byte the term's weight, with the favour that the score gives to the length of its document.
_LEVELS_PER_UNIT = 100
# A row's two sums share 32 bits: its overlap above, and below it the share of the query that it covers.
_QUERY_LEVELS, _COVER_BITS = 256, 10
_WHOLE = (1 << _COVER_BITS) - 1
_AHEAD = 4  # lists


class Postings:
    """Each list is one stretch of a pool. A full list moves to the pool's end, and a full pool is packed anew.

    So a query reads long runs, and appending still costs amortised constant time.
    """

    def __init__(self) -> None:
        self._lists: Ints = np.zeros((0, 4), np.int32)
        self._rows: Ints = np.zeros(0, np.uint32)
        self._levels: Bytes = np.zeros(0, np.uint8)
        self._filled = 0

    @property
    def frequencies(self) -> Ints:
        """How many live rows hold each term."""
        return self._lists[:, _FREQUENCY]

    def reserve(self, term_count: int) -> None:
        self._lists = with_room(self._lists, term_count)

    def add(self, first_row: int, offsets: Ints, terms: Ints, weights: Floats) -> None:
        arriving = borrowed_zeros(len(self._lists))
        filled = _make_room(self._lists, self._rows, self._levels, self._filled, terms, arriving)
        self._filled = filled if filled >= 0 else self._repack(np.bincount(terms, minlength=len(self._lists)))
        _append(self._lists, self._rows, self._levels, first_row, offsets, terms, weights)

    def forget(self, terms: Ints) -> None:
        """Count one row fewer for each of `terms`. The entries stay, and searches mask them."""
        np.subtract.at(self.frequencies, terms, 1)

    def overlaps(self, terms: Ints, weights: Floats, eligible: Bools, budget: int) -> Ints:
        """Rank keys of the eligible rows that hold the query's most telling terms, by what those promise.

        Lists are read whole, as many as fit in `budget` entries and at least one. Only live rows count toward it, so
        the outcome does not depend on what was deleted.
        """
        order = _reading_keys(self._lists, terms, weights).argsort(kind="stable")
        sums = borrowed_zeros(len(eligible)).view(np.uint32)
        return _accumulate(self._lists, self._rows, self._levels, terms, weights, order, eligible, budget, sums)

    def _repack(self, arriving: Ints) -> int:
        needed = self._lists[:, _USED] + arriving
        rooms = needed + needed // 4
        size = int(rooms.sum()) * 3 // 2
        if size > _MAX_POOL:
            raise MemoryError("A collection cannot hold this many words. Split it in two.")
        rows, levels = np.empty(size, np.uint32), np.empty(size, np.uint8)
        filled = _pack(self._lists, rooms, self._rows, self._levels, rows, levels)
        self._rows, self._levels = rows, levels
        return filled


@inlined
def _move(
    lists: Ints, term: int, rows: Ints, levels: Bytes, to_rows: Ints, to_levels: Bytes, to: int, room: int
) -> int:
    start, target = np.uint64(lists[term, _START]), np.uint64(to)
    for at in range(np.uint64(lists[term, _USED])):
        to_rows[target + at], to_levels[target + at] = rows[start + at], levels[start + at]
    lists[term, _START], lists[term, _ROOM] = to, room
    return to + room


@kernel
def _pack(lists: Ints, rooms: Ints, rows: Ints, levels: Bytes, to_rows: Ints, to_levels: Bytes) -> int:
    filled = 0
    for term in range(len(lists)):
        filled = _move(lists, term, rows, levels, to_rows, to_levels, filled, rooms[term])
    return filled


@kernel
def _make_room(lists: Ints, rows: Ints, levels: Bytes, filled: int, terms: Ints, arriving: Floats) -> int:
    """Move the lists that `terms` would overflow. Returns the pool's new fill, or -1 if it ran out."""
    for term in terms:
        arriving[term] += 1
    for term in terms:
        needed, arriving[term] = lists[term, _USED] + int(arriving[term]), 0
        if needed > lists[term, _ROOM] and filled >= 0:
            room = needed + needed // 2
            filled = _move(lists, term, rows, levels, rows, levels, filled, room) if filled + room <= len(rows) else -1
    return filled


@kernel
def _append(
    lists: Ints, rows: Ints, levels: Bytes, first_row: int, offsets: Ints, terms: Ints, weights: Floats
) -> None:
    for text in range(len(offsets) - 1):
        stretch = _LEVELS_PER_UNIT * length_favour(offsets[text + 1] - offsets[text])
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            term = np.uint32(terms[at])
            place = np.uint32(lists[term, _START] + lists[term, _USED])
            rows[place], levels[place] = first_row + text, min(int(weights[at] * stretch) + 1, 255)
            lists[term, _USED] += 1
            lists[term, _FREQUENCY] += 1


@kernel
def _reading_keys(lists: Ints, terms: Ints, weights: Floats) -> Floats:
    """Least for the term that tells most for each entry read."""
    keys = np.empty(len(terms))
    for i in range(len(terms)):
        keys[i] = -weights[i] / lists[terms[i], _FREQUENCY]
    return keys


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
    for place in range(len(order)):
        soon = np.int64(lists[terms[order[min(place + _AHEAD, len(order) - 1)]], _START])
        prefetch(rows, soon)
        prefetch(levels, soon)
        term, weight = terms[order[place]], weights[order[place]]
        level = int(weight * _QUERY_LEVELS)
        if level <= 0 or (spent and spent + lists[term, _FREQUENCY] > budget):
            unread += max(weight, 0) ** 2
            continue
        spent += lists[term, _FREQUENCY]
        step, cover = np.uint32(level << _COVER_BITS), np.uint32(weight * weight * (_WHOLE - 1))
        for at in range(np.uint64(lists[term, _START]), np.uint64(lists[term, _START] + lists[term, _USED])):
            row = touched[count] = rows[at]
            before = sums[row]
            sums[row] = before + step * levels[at] + cover
            count += np.uint64(before == 0)
    return _promises(touched, count, sums, unread, eligible)


@kernel
def _promises(touched: Ints, count: np.uint64, sums: Ints, unread: float, eligible: Bools) -> Ints:
    """Any row may hold the `unread` share of the query."""
    favours = np.empty(_WHOLE // 16 + 1, np.float32)
    for sixteens in range(len(favours)):
        covered = (16 * sixteens + 8) / _WHOLE + unread
        favour = cover_favour(covered) * topic_factor(0.0, covered) / topic_factor(0.0, 0.0)
        favours[sixteens] = favour / (_LEVELS_PER_UNIT * _QUERY_LEVELS)
    keys, kept = np.empty(count + np.uint64(1), np.int64), np.uint64(0)
    for at in range(count):
        row = touched[at]
        both, sums[row] = sums[row], 0
        keys[kept] = rank_key(np.int32(both >> _COVER_BITS) * favours[np.uint32((both & _WHOLE) >> 4)], row)
        kept += np.uint64(eligible[row])
    return keys[:kept]
