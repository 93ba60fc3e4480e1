"""Limits and input checks. Each failure is a ValueError whose message can be shown to a user as it is."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from sketchcore.arrays import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type Rows = Floats | csr_array

MAX_DEGREE = 32
MAX_SIZE = 2**24
MAX_WIDTH = 2**26
MAX_BYTES = 2**30
MAX_OUTPUT_VALUES = 2**31


def check_count(name: str, value: Any, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")


def check_non_negative(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number, zero or more, not {value!r}.")


def check_seed(seed: Any) -> None:
    if not isinstance(seed, Integral):
        raise ValueError(f"seed must be a whole number, not {seed!r}.")


def check_bytes(what: str, needed: int, limit: int, remedy: str) -> None:
    if needed > limit:
        raise ValueError(f"{what} would take {needed:,} bytes, and the limit is {limit:,}. {remedy}")


def check_no_overflow(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError(f"The result overflows {values.dtype}. Scale the vectors down, or lower the degree or gamma.")
    return values


def is_sparse(vectors: Any) -> bool:
    """As `scipy.sparse.issparse`, whose import the server is spared."""
    return hasattr(vectors, "tocsr")


def as_rows(vectors: Any) -> Rows:
    """`vectors` as a finite matrix, dense or CSR. float32 stays float32, and all else becomes float64."""
    if is_sparse(vectors):
        from scipy.sparse import csr_array  # Whoever passes a sparse matrix has paid for this import already.

        rows = csr_array(vectors)
    else:
        try:
            rows = np.asarray(vectors)
        except ValueError:
            raise ValueError("The vectors differ in length. Give them all the same number of entries.") from None
    if rows.dtype.kind not in "biuf":
        raise ValueError("Vectors must hold real numbers.")
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise ValueError(f"Expected a matrix with one non-empty vector in each row, not shape {rows.shape}.")
    rows = rows.astype(np.float32 if rows.dtype == np.float32 else np.float64, copy=False)
    if not np.isfinite(rows if isinstance(rows, np.ndarray) else rows.data).all():
        raise ValueError("A vector holds NaN or infinity. Every entry must be finite.")
    return rows


def as_factors(factors: Sequence[Any], widths: Sequence[int]) -> list[Rows]:
    """One matrix for each of `widths`, all with the same number of rows and the same type."""
    matrices = [as_rows(factor) for factor in factors]
    found = [matrix.shape[1] for matrix in matrices]
    if found != list(widths):
        expected, given = (" and ".join(map(str, each)) for each in (widths, found))
        raise ValueError(f"Expected vectors of width {expected}, but got {given or 'none'}.")
    if len({matrix.shape[0] for matrix in matrices}) > 1:
        raise ValueError("Each side of a pair must have the same number of vectors.")
    dtype = np.result_type(*(matrix.dtype for matrix in matrices))
    return [matrix.astype(dtype, copy=False) for matrix in matrices]


def dense(rows: Rows) -> Floats:
    return np.ascontiguousarray(rows if isinstance(rows, np.ndarray) else rows.toarray())
