"""The steps over a column that NumPy does slowly: testing membership, counting, and scattering matches to rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchcore.arrays import Bools, Ints
from sketchcore.compiled import inlined, kernel

_BLOCK = 256
_FEW = 4
# So sparse a table that a second probe is rare, and the branch on it predictable.
_SLOTS_PER_VALUE = 64
_FIBONACCI = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mark_rows(rows: NDArray[np.uint32], matches: Bools, mask: Bools) -> None:
    """Do `mask[rows[matches]] = True`, with vector instructions where a block has no match or its rows are a run."""
    for start in range(0, len(rows), _BLOCK):
        block_rows, block = rows[start : start + _BLOCK], matches[start : start + _BLOCK].view(np.uint8)
        found = np.uint8(0)
        for i in range(len(block)):
            found = np.uint8(found | block[i])
        if not found:
            continue
        first, gaps = block_rows[0], np.uint32(0)
        for i in range(len(block)):
            gaps = np.uint32(gaps | (np.uint32(block_rows[i] - i) ^ first))
        marks = mask.view(np.uint8)
        if gaps:
            for i in range(len(block)):
                marks[block_rows[i]] |= block[i]
        else:
            run = marks[first:]
            for i in range(len(block)):
                run[i] |= block[i]


def is_among(values: NDArray[Any], wanted: list[float], absent: float) -> Bools:
    """Return `np.isin(values, wanted)`, for one or more wanted values that their type holds, none of them `absent`."""
    if len(wanted) <= _FEW:
        matches: Bools = values == wanted[0]
        for value in wanted[1:]:
            matches |= values == value
        return matches
    lowest, highest = min(wanted), max(wanted)
    if values.dtype == np.int32 and highest - lowest < len(values):
        table = np.zeros(int(highest - lowest) + 1, np.bool_)
        table[np.subtract(wanted, lowest)] = True
        return look_up(values, int(lowest), table)
    # Equal values have equal bits, but for the two zeros of a float.
    zeros = [0.0, -0.0] if 0 in wanted else []
    bits = f"u{values.itemsize}"
    keys = np.array([absent, *wanted, *zeros], values.dtype).view(bits)
    return _probe(values.view(bits), keys[1:], keys[0], (len(keys) * _SLOTS_PER_VALUE).bit_length() - 1)


def count_each(values: NDArray[Any], rows: NDArray[np.uint32], mask: Bools, wanted: list[float], absent: float) -> Ints:
    """Return how many rows of `mask` hold each wanted value, as for `is_among`. A row's entries are side by side."""
    bits = f"u{values.itemsize}"
    keys = np.array([absent, *wanted], values.dtype).view(bits)
    return _count(values.view(bits), rows, mask, keys[1:], keys[0], (len(keys) * _SLOTS_PER_VALUE).bit_length() - 1)


@kernel
def look_up(values: NDArray[np.int32], lowest: int, table: Bools) -> Bools:
    """Return `table[values - lowest]`, and False for what falls outside the table."""
    padded = np.zeros(len(table) + 1, np.bool_)
    padded[:-1] = table
    matches = np.empty(len(values), np.bool_)
    for i in range(len(values)):
        matches[i] = padded[min(np.uint64(values[i] - lowest), np.uint64(len(table)))]
    return matches


@kernel
def _probe(values: Ints, wanted: Ints, empty: int, slot_bits: int) -> Bools:
    table, shift = _table_of(wanted, empty, slot_bits)
    matches = np.empty(len(values), np.bool_)
    for i in range(len(values)):
        matches[i] = table[_slot(table, values[i], empty, shift)] != empty
    return matches


@kernel
def _count(values: Ints, rows: Ints, mask: Bools, wanted: Ints, empty: int, slot_bits: int) -> Ints:
    table, shift = _table_of(wanted, empty, slot_bits)
    counts, last_rows = np.zeros(len(table), np.int64), np.full(len(table), -1, np.int64)
    for i in range(len(values)):
        slot = _slot(table, values[i], empty, shift)  # other values land in empty slots, which are never read
        counts[slot] += mask[rows[i]] & (last_rows[slot] != rows[i])
        last_rows[slot] = rows[i]
    found = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        found[i] = counts[_slot(table, wanted[i], empty, shift)]
    return found


@kernel
def _table_of(wanted: Ints, empty: int, slot_bits: int) -> tuple[Ints, np.uint64]:
    # Linear probing, with room for the longest run after the last slot in place of wrapping around.
    table = np.full((1 << slot_bits) + len(wanted), empty, wanted.dtype)
    shift = np.uint64(64 - slot_bits)
    for value in wanted:
        table[_slot(table, value, empty, shift)] = value
    return table, shift


@inlined
def _slot(table: Ints, value: int, empty: int, shift: np.uint64) -> np.uint64:
    slot = (np.uint64(value) * _FIBONACCI) >> shift
    while min(table[slot] ^ value, table[slot] ^ empty):
        slot += np.uint64(1)
    return slot
