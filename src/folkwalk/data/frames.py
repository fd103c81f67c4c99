"""Whatever holds a table, as polars columns: frames of any library, or plain Python values."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from folkwalk.data.ids import ID_RULE, canonical
from folkwalk.errors import FolkwalkError, shown

# The required and the optional columns of each table.
COLUMNS = {
    "saves": (("user_id", "item_id"), ("weight", "timestamp")),
    "tags": (("item_id", "tag"), ("user_id", "timestamp")),
    "friends": (("user_id", "friend_id"), ()),
    "items": (("item_id",), ("title", "url", "timestamp", "available")),
}

_PLAIN_TYPES = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}
_SCALARS = (str, int, float, Decimal, UUID, date, np.generic)


class BadValueError(FolkwalkError):
    """One cell breaks a rule. `row` counts from 0; `problem` is the message without the place."""

    def __init__(self, table: str, row: int, problem: str) -> None:
        super().__init__(table, row, problem)
        self.table, self.row, self.problem = table, row, problem

    def __str__(self) -> str:
        return f"{self.table}, row {self.row + 1}: {self.problem}"


def bad_value(table: str, row: int, column: str, value: object, rule: str) -> BadValueError:
    return BadValueError(table, row, f"{column} is {shown(value)}; {rule}.")


def to_columns(table: str, source: Any) -> dict[str, pl.Series]:
    """The columns of `source` that this table knows. An absent table has empty ones."""
    try:
        columns = _convert(table, source) if source is not None else {}
    except (pl.exceptions.PolarsError, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise FolkwalkError(f"{table} cannot be read as a table: {reason}") from error
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise FolkwalkError(f"The columns of {table} must be equally long, but {lengths}.")
    return columns or {name: pl.Series(name, [], pl.Int64) for name in COLUMNS[table][0]}


def _convert(table: str, source: Any) -> dict[str, pl.Series]:
    if isinstance(source, Mapping):
        return {name: _column(table, name, source[name]) for name in _known(table, source)}
    if isinstance(source, list | tuple):
        for row, record in enumerate(source):
            if not isinstance(record, Mapping):
                raise bad_value(table, row, "the row", record, "give a dict of column values")
        names = _known(table, dict.fromkeys(name for record in source for name in record))
        if source and not names:
            names = list(COLUMNS[table][0])
        return {name: _values(table, name, [row.get(name) for row in source]) for name in names}
    if isinstance(source, pl.LazyFrame):
        source = source.select(_known(table, source.collect_schema())).collect()
    if isinstance(source, pl.DataFrame):
        return {name: _column(table, name, source[name]) for name in _known(table, source.columns)}
    return _convert_foreign(table, source)


def _convert_foreign(table: str, source: Any) -> dict[str, pl.Series]:
    import narwhals as nw  # slow to import, and needless for polars

    try:
        frame = nw.from_native(source)
    except nw.exceptions.DuplicateError as error:
        raise FolkwalkError(f"{table} has two columns of the same name; drop one.") from error
    except TypeError as error:
        if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
            return _convert(table, pl.DataFrame(source))
        raise FolkwalkError(
            f"{table} is a {type(source).__name__}; pass a polars, pandas or Arrow frame, a dict "
            "of columns or a list of dicts, or use folkwalk.read for files."
        ) from error
    names = _known(table, frame.columns)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.select(names).collect()
    return {name: _column(table, name, frame[name].to_native()) for name in names}


def _known(table: str, present: Iterable[Any]) -> list[str]:
    required, optional = COLUMNS[table]
    names = list(present)
    for name in required:
        if names and name not in names:
            found = ", ".join(map(shown, names[:12]))
            raise FolkwalkError(
                f'{table} has no column "{name}" (it has {found}); '
                f"name its columns {' and '.join(required)}."
            )
    return [name for name in required + optional if name in names]


def _column(table: str, name: str, values: Any) -> pl.Series:
    if hasattr(values, "notna"):
        return _pandas_column(table, name, values)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        if values.dtype.kind == "M":
            return pl.Series(name, values.astype("datetime64[us]"))
        values = pl.Series(values) if values.dtype.kind in "iufb" else values.tolist()
    elif hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        values = values if isinstance(values, pl.Series) else pl.Series(values)
    if isinstance(values, pl.Series):
        if values.dtype != pl.Object:
            return values.alias(name)
        values = values.to_list()
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise FolkwalkError(f"{table}: {name} is {shown(values)}; give a list of values.")
    return _values(table, name, values)


def _pandas_column(table: str, name: str, values: Any) -> pl.Series:
    if isinstance(values.dtype, np.dtype):
        if values.dtype.kind != "O":
            return _column(table, name, values.to_numpy())
    else:
        try:
            return pl.Series(pl.from_pandas(values)).alias(name)
        except (ImportError, TypeError, ValueError):
            pass  # pyarrow is not installed, or the categories are of mixed types
    return _values(table, name, values.astype(object).where(values.notna(), None).tolist())


def _values(table: str, name: str, values: Sequence[Any]) -> pl.Series:
    """Python values of one plain type keep it. A mixture becomes text, which every rule reads."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 and (dtype := _PLAIN_TYPES.get(next(iter(kinds)))):
        try:
            return pl.Series(name, values, dtype)
        except (OverflowError, TypeError):
            pass  # integers beyond 64 bits
    texts = [_text(table, row, name, value) for row, value in enumerate(values)]
    column = pl.Series(name, texts, pl.String)
    if name.endswith("_id") and not any(issubclass(kind, str | UUID) for kind in kinds):
        for integer_type in (pl.Int64, pl.UInt64):
            numbers = column.cast(integer_type, strict=False)
            if numbers.null_count() == column.null_count():
                return numbers
    return column


def _text(table: str, row: int, name: str, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, _SCALARS):
        raise bad_value(table, row, name, value, "a cell must hold one number, text or date")
    if value != value and name != "weight":
        return None
    try:
        return str(canonical(value))
    except FolkwalkError:
        if name.endswith("_id"):
            raise bad_value(table, row, name, value, ID_RULE) from None
    return value.isoformat() if isinstance(value, date) else str(value)
