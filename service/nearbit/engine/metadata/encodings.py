"""The machine types in which columns keep values. Each value goes to one that holds it exactly."""

import math
import sys
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Encoding:
    """A type code that `array` and NumPy share, its range, and a value outside that range for erased entries."""

    typecode: str
    lowest: float
    highest: float
    erased: float

    def rounded(self, number: float, *, up: bool) -> float:
        """Return the nearest integer or float on one side of `number`. NumPy's own conversion would lose digits."""
        if self.typecode != "d":
            return math.ceil(number) if up else math.floor(number)
        nearest = float(min(max(number, -sys.float_info.max), sys.float_info.max))
        on_wrong_side = nearest < number if up else nearest > number
        return math.nextafter(nearest, math.inf if up else -math.inf) if on_wrong_side else nearest

    def holds(self, number: float) -> bool:
        return self.lowest <= number <= self.highest and self.rounded(number, up=True) == number


INT32 = Encoding("i", -(2**31) + 1, 2**31 - 1, erased=-(2**31))
INT64 = Encoding("q", -(2**63) + 1, 2**63 - 1, erased=-(2**63))
UINT64 = Encoding("Q", 1, 2**64 - 1, erased=0)
FLOAT64 = Encoding("d", -math.inf, math.inf, erased=math.nan)
# Positions in a dictionary of distinct values: for text, and for integers that no machine type holds.
DICTIONARY = Encoding("i", 0, 2**31 - 1, erased=-1)


def encoding_of(value: str | float) -> Encoding:
    if isinstance(value, str):
        return DICTIONARY
    if isinstance(value, float):
        return FLOAT64
    for encoding in (INT32, INT64, UINT64):
        if encoding.lowest <= value <= encoding.highest:
            return encoding
    return DICTIONARY
