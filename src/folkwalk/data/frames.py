"""Whatever holds a table, as polars columns: frames of any library, or plain Python values."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from folkwalk.data.attributes import as_cells
from folkwalk.data.dates import without_zone
from folkwalk.data.ids import ID_RULE, canonical
from folkwalk.data.raw import NameRow, bad_value
from folkwalk.data.schema import SCHEMA, Column, TableName
from folkwalk.errors import FolkwalkError, shown

_ZONE_SWITCH, _ZONE_LOCK = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR", threading.RLock()
_PLAIN_TYPES = {
    str: pl.String,
    int: pl.Int64,
    float: pl.Float64,
    bool: pl.Boolean,
    bytes: pl.Binary,
}
_SCALARS = (str, int, float, Decimal, UUID, date, np.generic)


def to_columns(
    table: TableName, source: Any, name_row: NameRow, more: Sequence[Column] = (), label: str = ""
) -> dict[str, pl.Series]:
    """The columns of `source` that this table knows. An absent table has empty ones."""
    label = label or table
    try:
        source = _as_table(label, source, name_row)
        present = _names(source)
        if not present and isinstance(source, list | tuple) and source:
            present = _required(table)  # each row then lacks its ids
        known = known_columns(table, present, more, label)
        names = list(known)
        if isinstance(source, list | tuple):
            source = {name: [row.get(name) for row in source] for name in names}
        elif hasattr(source, "collect"):
            source = source.select(names).collect()
        columns = {
            each.name: _column(label, name_row, each, source[name]) for name, each in known.items()
        }
    except (pl.exceptions.PolarsError, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise FolkwalkError(f"{label} cannot be read as a table: {reason}") from error
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise FolkwalkError(f"The columns of {label} must be equally long, but {lengths}.")
    return columns or {name: pl.Series(name, [], pl.Int64) for name in _required(table)}


def attribute_columns(source: Any, names: Sequence[Any]) -> dict[Any, pl.Series]:
    """These columns of a catalogue as attributes, but for those whose cells cannot be."""
    source, found = _as_table("items", source, str), {}
    if names and hasattr(source, "collect"):
        source = source.select(names).collect()
    for name in names:
        is_rows = isinstance(source, list | tuple)
        values = [row.get(name) for row in source] if is_rows else source[name]
        with suppress(FolkwalkError, UnicodeError):
            values = _column("items", str, Column(str(name), "attribute"), values)
            if (cells := as_cells(str(name), values)) is not None:
                found[name] = cells
    return found


@contextmanager
def any_time_zone() -> Iterator[None]:
    """Let polars take a zone such as +05:30, which has no name. It has only this switch for it."""
    with _ZONE_LOCK:
        earlier = os.environ.get(_ZONE_SWITCH)
        os.environ[_ZONE_SWITCH] = "1"
        try:
            yield
        finally:
            del os.environ[_ZONE_SWITCH]
            os.environ.update({} if earlier is None else {_ZONE_SWITCH: earlier})


def column_names(table: TableName, source: Any) -> list[Any]:
    return _names(_as_table(table, source, lambda row: f"{table}, row {row + 1}"))


def _as_table(table: str, source: Any, name_row: NameRow) -> Any:
    """A dict of columns, a list of dicts, or a frame with polars' methods."""
    if isinstance(source, list | tuple):
        for row, record in enumerate(source):
            if not isinstance(record, Mapping):
                raise bad_value(name_row(row), "the row", record, "give a dict of column values")
    if source is None or isinstance(source, list | tuple | Mapping | pl.DataFrame | pl.LazyFrame):
        return {} if source is None else source
    import narwhals as nw  # slow to import, and needless for polars

    try:
        return nw.from_native(source)
    except nw.exceptions.DuplicateError as error:
        raise FolkwalkError(f"{table} has two columns of the same name; drop one.") from error
    except TypeError as error:
        if _is_arrow(source):
            with any_time_zone():
                return pl.DataFrame(list(map(without_zone, pl.DataFrame(source))))
        raise FolkwalkError(
            f"{table} is a {type(source).__name__}; pass a polars, pandas or Arrow frame, a dict "
            "of columns or a list of dicts, or use folkwalk.read for files."
        ) from error


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def _names(source: Any) -> list[Any]:
    if isinstance(source, list | tuple):
        return list(dict.fromkeys(name for record in source for name in record))
    if isinstance(source, Mapping):
        return list(source)
    return list(source.collect_schema() if isinstance(source, pl.LazyFrame) else source.columns)


def _required(table: TableName) -> list[str]:
    return [column.name for column in SCHEMA[table] if column.required]


def known_columns(
    table: TableName, names: list[Any], more: Sequence[Column] = (), label: str = ""
) -> dict[str, Column]:
    """Those of the table's columns, and of `more`, that are among the names, by those names."""
    required = _required(table)
    for name in required:
        if names and name not in names:
            found = ", ".join(map(shown, names[:12]))
            raise FolkwalkError(
                f'{label or table} has no column "{name}" (it has {found}); '
                f"name its columns {' and '.join(required)}."
            )
    known = {}
    for column in SCHEMA[table]:
        for name in [name for name in (column.name, *column.aliases) if name in names][:1]:
            known[name] = column
    # To pass over a column such as `isPrivate` would let private rows out.
    simple = {re.sub(r"[\W_]", "", str(name)).lower(): name for name in names} if more else {}
    for mark in more:
        for usual in [usual for usual in " ".join(mark.usual_names).split() if usual in simple][:1]:
            known[simple[usual]] = mark
    return known


def _column(table: str, name_row: NameRow, column: Column, values: Any) -> pl.Series:
    name = column.name
    if hasattr(values, "to_native"):
        values = values.to_native()
    if hasattr(values, "notna"):
        values = _from_pandas(values)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        if values.dtype.kind == "M":
            return pl.Series(name, values.astype("datetime64[us]"))
        values = pl.Series(values) if values.dtype.kind in "iufb" else values.tolist()
    elif not isinstance(values, pl.Series) and _is_arrow(values):
        with any_time_zone():
            values = without_zone(pl.Series(values))
    if isinstance(values, pl.Series):
        if values.dtype != pl.Object:
            return values.alias(name)
        values = values.to_list()
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise FolkwalkError(f"{table}: {name} is {shown(values)}; give a list of values.")
    return from_values(name_row, column, values)


def _from_pandas(values: Any) -> Any:
    if isinstance(values.dtype, np.dtype):
        if values.dtype.kind != "O":
            return values.to_numpy()
    else:
        try:
            with any_time_zone():
                return without_zone(pl.Series(pl.from_pandas(values)))
        except (ImportError, TypeError, ValueError):
            pass  # pyarrow is not installed, or the categories are of mixed types
    return values.astype(object).where(values.notna(), None).tolist()


def from_values(name_row: NameRow, column: Column, values: Sequence[Any]) -> pl.Series:
    """Python values of one plain type keep it. A mixture becomes text, which every rule reads."""
    kinds = set(map(type, values)) - {type(None)}
    if column.type == "attribute" and kinds & {list, tuple, np.ndarray}:
        lists = [
            v if v is None or isinstance(v, list | tuple | np.ndarray) else [v] for v in values
        ]
        parts = [
            v if v is None else [_text(name_row, 0, column, part) for part in v] for v in lists
        ]
        return pl.Series(column.name, parts, pl.List(pl.String))
    if len(kinds) == 1 and (dtype := _PLAIN_TYPES.get(next(iter(kinds)))):
        try:
            return pl.Series(column.name, values, dtype)
        except (OverflowError, TypeError):
            pass  # integers beyond 64 bits
    texts = [_text(name_row, row, column, value) for row, value in enumerate(values)]
    cells = pl.Series(column.name, texts, pl.String)
    if column.type == "id" and not any(issubclass(kind, str | UUID) for kind in kinds):
        for integer_type in (pl.Int64, pl.UInt64):
            numbers = cells.cast(integer_type, strict=False)
            if numbers.null_count() == cells.null_count():
                return numbers
    return cells


def _text(name_row: NameRow, row: int, column: Column, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, _SCALARS):
        raise bad_value(
            name_row(row), column.name, value, "a cell must hold one number, text or date"
        )
    if value != value and column.type != "amount":
        return None
    if column.type == "attribute" and isinstance(value, bool | np.bool_):
        return str(value).lower()
    try:
        return str(canonical(value))
    except FolkwalkError:
        if column.type == "id":
            raise bad_value(name_row(row), column.name, value, ID_RULE) from None
    return value.isoformat() if isinstance(value, date) else str(value)
