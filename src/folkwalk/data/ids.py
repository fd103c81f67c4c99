"""What counts as one id: an integer, its digits and a whole float are the same."""

import re
from decimal import Decimal
from uuid import UUID

import numpy as np
import polars as pl
from numpy.typing import NDArray

from folkwalk.errors import FolkwalkError, shown

LARGEST_EXACT_FLOAT = 2**53
ID_RULE = "an id must be text or a whole number (as a float, at most 2^53)"

# What polars takes for white space. Python would add four control characters.
_PADDING = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c <= "\x1f")
_DIGITS = r"0|-?[1-9][0-9]{0,18}"
_is_digits = re.compile(_DIGITS).fullmatch


def canonical(value: object) -> int | str:
    """The id as a 64-bit integer if it is one, however it was written, and otherwise as text."""
    if isinstance(value, str):
        if not _is_digits(value := value.strip(_PADDING)):
            return value
        number = int(value)
    elif isinstance(value, int | np.integer | float | np.floating | Decimal) and _is_whole(value):
        number = int(value)
    elif isinstance(value, UUID):
        return str(value)
    else:
        raise FolkwalkError(f"An id is {shown(value)}; {ID_RULE}.")
    return number if -(2**63) <= number < 2**63 else str(number)


def _is_whole(value: int | np.integer | float | np.floating | Decimal) -> bool:
    if isinstance(value, int | np.integer):
        return not isinstance(value, bool)
    if isinstance(value, Decimal):
        return value.is_finite() and value == value.to_integral_value()
    return float(value).is_integer() and abs(float(value)) <= LARGEST_EXACT_FLOAT


def inexact(floats: pl.Series) -> pl.Series:
    """Which floats cannot be ids. polars counts NaN as larger than any number."""
    floats = floats.cast(pl.Float64)
    return (floats != floats.floor()) | (floats.abs() > LARGEST_EXACT_FLOAT)


def fits(ids: pl.Series, dtype: pl.DataType) -> bool:
    """Whether these ids stay the same ids in another type."""
    if ids.dtype.is_integer() and dtype.is_integer():
        return ids.cast(dtype, strict=False).null_count() == ids.null_count()
    return bool(ids.cast(dtype, strict=False).cast(pl.String).eq_missing(ids.cast(pl.String)).all())


def as_numbers_or_text(ids: pl.Series) -> pl.Series:
    """Integer or text ids as Int64 if their type says so and all of them fit, else as text."""
    if ids.dtype in (pl.Int64, pl.String):
        return ids
    if ids.dtype.is_integer():
        numbers = ids.cast(pl.Int64, strict=False)
        if numbers.null_count() == ids.null_count():
            return numbers
    return ids.cast(pl.String)


def numbers_and_words(ids: pl.Series) -> tuple[NDArray[np.bool_], NDArray[np.int64], pl.Series]:
    """`canonical` for a column of text: which are numbers, those numbers, and the other words."""
    numbers = ids.cast(pl.Int64, strict=False)
    if numbers.null_count() == len(ids):
        return np.zeros(len(ids), np.bool_), np.empty(0, np.int64), ids
    is_number = numbers.cast(pl.String).eq_missing(ids)
    return is_number.to_numpy(), numbers.filter(is_number).to_numpy(), ids.filter(~is_number)
