"""From cells to numbers, however a column writes them."""

import numpy as np
import polars as pl

from folkwalk.data.raw import NO_VALUE, Notation, RawColumn, option

_SMALLEST, _LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
_FLAGS = dict.fromkeys(["true", "True", "TRUE"], "1") | dict.fromkeys(
    ["false", "False", "FALSE"], "0"
)
_EITHER = "its mark may set off decimals or thousands"
_PATTERNS = {
    ".": r"^[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?$",
    ",": r"^[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?$",
}


def numbers(column: RawColumn) -> pl.Series:
    """Finite Float64, null where a cell is empty or NaN, as pandas leaves it."""
    rule = "it must be a number" + column.cure(column.cells.name)
    values = _parsed(column, rule).cast(pl.Float64)
    if not np.isfinite(float(values.sum())):
        values = values.fill_nan(None)
        column.refuse(~values.is_finite(), rule)
    return values


def amounts(column: RawColumn, *, signed: bool = False) -> pl.Series:
    """Float32 from 0 up, null where a cell is empty."""
    rule = f"it must be a number from 0 to {_LARGEST:.1e}" + column.cure(column.cells.name)
    values = _parsed(column, rule)
    values = values if values.dtype.is_float() else values.cast(pl.Float64)
    if not values.count():
        return values.cast(pl.Float32)
    least = -_LARGEST if signed else 0
    low, high = float(values.min()), float(values.nan_max())  # type: ignore[arg-type]
    if not (low >= least and high <= _LARGEST):
        column.refuse(~values.is_between(least, _LARGEST), rule)
    if low < _SMALLEST:
        # Zero is a dismissal, so a tiny amount must not round to it. -0.0 becomes 0.0.
        if (tiny := values.is_between(0, _SMALLEST, "none")).any():
            values = values.set(tiny.fill_null(False), _SMALLEST)
        if np.signbit(values.filter(values == 0).to_numpy()).any():
            values = values.set((values == 0).fill_null(False), 0.0)
    return values.cast(pl.Float32)


def _parsed(column: RawColumn, rule: str) -> pl.Series:
    cells, notation = column.cells, column.notation or Notation()
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells
    if cells.dtype == pl.String and not notation.may_group_with_points and notation.decimal != ",":
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count():
            if column.notation and not notation.decimal:
                _refuse_thousands(column)
            return values
    cells = column.text(rule).replace(_FLAGS | dict.fromkeys(NO_VALUE))
    values = _written(column, cells, notation)
    column.refuse(values.is_null() & cells.is_not_null(), rule)
    return values


def _refuse_thousands(column: RawColumn) -> None:
    """Whoever writes decimals as 1.200 also writes 2.000, so beside a bare 2 it may be 1,200."""
    pointed = column.cells.str.contains(".", literal=True)
    if pointed.any() and not pointed.all():
        cells = column.cells.filter(pointed)
        if cells.str.contains(r"^[1-9]\d{0,2}\.\d{3}$").all() and cells.str.ends_with("0").any():
            column.refuse(pointed, f"{_EITHER}. Give {option('decimal')}")


def _written(column: RawColumn, cells: pl.Series, notation: Notation) -> pl.Series:
    """Numbers as people write them: 12,5 or 1,234.5 or 1 234,5."""
    if cells.str.contains("[^0-9.,]").any():
        cells = cells.str.normalize("NFKC").str.replace_all(r"(\d)[ '’](\d{3})", "${1}${2}")
    fits = {mark: cells.str.contains(pattern) for mark, pattern in _PATTERNS.items()}
    mark = notation.decimal
    if mark is None:
        lead = int(fits[","].sum()) - int(fits["."].sum())
        if not (fits["."] ^ fits[","]).any():
            doubtful = cells.str.contains("[.,]" if notation.may_group_with_points else ",")
            cure = f"Give {option('decimal')}" if column.notation else "Give numbers, not text"
            rule = f"{_EITHER}. {cure}"
            column.refuse(doubtful & fits["."], rule)
        # One stray comma must not turn every 1.250 into a thousand and more.
        points = not notation.may_group_with_points and cells.str.contains(r"^\d+\.\d+$").any()
        mark = "," if lead > (1 if points else 0) else "."
    if mark == "," and cells.str.contains("[.,]").any():
        column.remarks.append("decimal commas")
    plain = cells.str.replace_many({".": "", ",": "."} if mark == "," else {",": ""})
    return plain.cast(pl.Float64, strict=False).set(~fits[mark].fill_null(False), None)
