"""The rules for each kind of column, with errors that point at the first cell to break them."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from folkwalk.data.frames import bad_value, to_columns
from folkwalk.data.ids import ID_RULE, inexact
from folkwalk.data.notations import from_epoch, from_flag_words, from_time_text
from folkwalk.data.rows import UNDATED, Times

_FLOAT32 = np.finfo(np.float32)
_TIME_RULE = "give a date, ISO text such as 2024-05-31T12:00:00Z, or a count since 1970"


class Checked:
    """One of the user's tables, whose columns are checked as they are asked for."""

    def __init__(self, name: str, source: Any) -> None:
        self.name = name
        self._columns = to_columns(name, source)
        self.height = len(next(iter(self._columns.values())))

    def has(self, name: str) -> bool:
        return name in self._columns

    def ids(self, name: str, *, required: bool = True) -> pl.Series:
        """An integer or String column, with nulls only where ids are optional."""
        column = self._columns.get(name)
        if column is None:
            return pl.Series(name, dtype=pl.Int64).extend_constant(None, self.height)
        ids = column
        if column.dtype.is_float():
            ids = column.fill_nan(None)
            self._refuse(column, inexact(ids), ID_RULE)
            ids = ids.cast(pl.Int64)
        elif column.dtype.is_decimal():
            self._refuse(column, column != column.floor(), ID_RULE)
            ids = column.cast(pl.Int64, strict=False)
            ids = ids if ids.null_count() == column.null_count() else column.cast(pl.Int128)
        elif not column.dtype.is_integer():
            ids = self._strings(column, ID_RULE)
            if (empty := ids == "").any():
                ids = ids.set(empty.fill_null(False), None)
        if required and ids.has_nulls():
            self._refuse(column, ids.is_null(), "fill in the id or drop the row")
        return ids

    def text(self, name: str) -> pl.Series:
        column = self._columns.get(name)
        if column is None:
            return pl.Series(name, dtype=pl.String).extend_constant(None, self.height)
        if column.dtype.is_float():
            return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if column.dtype.is_numeric():
            return column.cast(pl.String)
        return self._strings(column, f"give one {name} a row, as text")

    def weights(self) -> NDArray[np.float32] | None:
        column = self._filled("weight")
        if column is None:
            return None
        rule = f"a weight must be a number from 0 to {_FLOAT32.max:.1e}"
        numbers = column
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            numbers = self._trimmed(column, rule)
        weights = numbers.cast(pl.Float64, strict=False)
        if weights.null_count() > numbers.null_count():
            self._refuse(column, weights.is_null() & numbers.is_not_null(), rule)
        values = weights.fill_null(1.0).to_numpy()
        if not (values.min() >= 0 and values.max() <= _FLOAT32.max):
            self._refuse(column, ~weights.is_between(0, float(_FLOAT32.max)), rule)
        narrow = values.astype(np.float32)
        # Zero means "not interested", so a tiny weight must not round to it.
        narrow[(narrow < _FLOAT32.tiny) & (values > 0)] = _FLOAT32.tiny
        narrow += 0  # turns -0.0 into 0.0
        return narrow

    def times(self) -> Times | None:
        column = self._filled("timestamp")
        if column is None:
            return None
        if column.dtype in (pl.Datetime, pl.Date):
            given, times = column, column.dt.epoch("us")
        elif column.dtype.is_numeric():
            given = column.fill_nan(None) if column.dtype.is_float() else column
            times = from_epoch(given)
        else:
            given = self._trimmed(column, _TIME_RULE)
            times = from_time_text(given)
        if times.null_count() > given.null_count():
            self._refuse(column, times.is_null() & given.is_not_null(), _TIME_RULE)
        return times.fill_null(UNDATED).to_numpy()

    def flags(self, name: str) -> pl.Series:
        column = self._columns.get(name)
        if column is not None and column.dtype == pl.Boolean:
            return column
        rule = "give true or false"
        words = self._trimmed(self.text(name), rule)
        flags = from_flag_words(words)
        if column is not None:
            self._refuse(column, flags.is_null() & words.is_not_null(), rule)
        return flags

    def _filled(self, name: str) -> pl.Series | None:
        column = self._columns.get(name)
        return None if column is None or column.null_count() == len(column) else column

    def _strings(self, column: pl.Series, rule: str) -> pl.Series:
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            return column.cast(pl.String)
        self._refuse(column, column.is_not_null(), rule)
        return pl.Series(column.name, dtype=pl.String).extend_constant(None, len(column))

    def _trimmed(self, column: pl.Series, rule: str) -> pl.Series:
        return self._strings(column, rule).str.strip_chars().replace("", None)

    def _refuse(self, column: pl.Series, bad: pl.Series, rule: str) -> None:
        if bad.any():
            row = bad.arg_true()[0]
            raise bad_value(self.name, row, column.name, column.slice(row, 1).to_list()[0], rule)
