"""Read the numbers of a table's column, which are written alike. Alone, `1.250` could be 1250 or 1.25."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,99})(\.\d+)?([eE][+-]?\d{1,3})?", re.ASCII)
_COMMA_NUMBER = re.compile(r"-?(\d+|[1-9]\d{0,2}([. \u00a0\u202f]\d{3})+)(,\d+)?", re.ASCII)
_COMMA_TO_POINT = str.maketrans(",", ".", ". \u00a0\u202f")
_GROUPED_NUMBER = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", re.ASCII)
_AMBIGUOUS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_ACCOUNTING_NEGATIVE = re.compile(r"\((\d[^()]*)\)|(\d.*)-")
_TO_ASCII = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")


@dataclass(frozen=True)
class NumberStyle:
    """How one column writes its numbers. It refuses a cell like 1.250 or 1,250 if its mark is among `doubtful`."""

    decimal_comma: bool = False
    doubtful: str = ".,"

    @classmethod
    def infer(cls, cells: Collection[str], decimal_comma: bool | None, delimiter: str) -> Self:
        """`decimal_comma` is the user's word, if any."""
        if decimal_comma is not None:
            return cls(decimal_comma, "")
        plain = [cell.translate(_TO_ASCII) for cell in cells]
        marked = [cell for cell in plain if _NUMBER.fullmatch(cell) or _GROUPED_NUMBER.fullmatch(cell)]
        if any(("." in cell or "," in cell) and not _AMBIGUOUS.fullmatch(cell) for cell in marked):
            return cls(doubtful="")
        # Commas between cells go with decimal points, but no program writes both 950 and 1.250 for fractions.
        has_thousands = any(map(str.isdecimal, marked)) and any("." in cell and cell[-1] == "0" for cell in marked)
        return cls(doubtful="," if delimiter == "," and not has_thousands else ".,")

    def read(self, cell: str) -> int | float:
        """Raises ValueError."""
        if self.doubtful and self.is_ambiguous(cell):
            raise ValueError(cell)
        match = (not self.decimal_comma and _NUMBER.fullmatch(cell)) or _NUMBER.fullmatch(self._respell(cell))
        if not match or not math.isfinite(number := float(match[0])):
            raise ValueError(cell)
        return number if match[2] or match[3] else int(match[0])

    def is_ambiguous(self, cell: str) -> bool:
        match = len(cell) > 4 and _AMBIGUOUS.fullmatch(cell.translate(_TO_ASCII))
        return bool(match and match[1] in self.doubtful)

    def _respell(self, cell: str) -> str:
        """As JSON would have it."""
        cell = cell.translate(_TO_ASCII)
        # Among whole numbers, (3) and 3- are as likely to be a footnote and a grade.
        if not self.doubtful and (negative := _ACCOUNTING_NEGATIVE.fullmatch(cell)):
            cell = f"-{negative[1] or negative[2]}"
        if self.decimal_comma and _COMMA_NUMBER.fullmatch(cell):
            return cell.translate(_COMMA_TO_POINT)
        return cell.replace(",", "") if _GROUPED_NUMBER.fullmatch(cell) else cell
