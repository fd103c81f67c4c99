"""From any source's cells to the schema's types. A bad cell is named with its row."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import polars as pl

from folkwalk.data.dates import past_times, times, usual_time
from folkwalk.data.frames import attribute_columns, column_names, known_columns, to_columns
from folkwalk.data.ids import ID_RULE, inexact
from folkwalk.data.numbers import amounts, numbers
from folkwalk.data.raw import FEW_CELLS, NO, NO_VALUE, YES, NameRow, RawColumn, distinct, nearly_all
from folkwalk.data.schema import ALSO_ATTRIBUTES, SCHEMA, CellType, Column, TableName, marks_of
from folkwalk.errors import FolkwalkError

_FLAGS = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
_STOCK = {
    name.replace(" ", joint): state
    for state, names in [
        (True, "in stock,available,preorder,backorder,on backorder"),
        (False, "out of stock,unavailable,sold out,discontinued"),
    ]
    for name in names.split(",")
    for joint in (" ", "_", "-", "")
}
_WHOLE_FLOAT = r"^(-?(?:0|[1-9][0-9]*))\.0$"


def normalised(
    table: TableName,
    source: Any,
    name_row: NameRow | None = None,
    *,
    unscreened: bool = False,
    marks: Sequence[Column] = (),
    label: str | None = None,
) -> pl.DataFrame:
    """The schema's columns that `source` has, in the schema's types. Clean ones are not copied.

    Rows that are yet to be screened keep their `MARKS`, and an event among them may lack its user.
    Other rows keep only `marks`.
    """
    label = label or table
    name_row = name_row or (lambda row: f"{label}, row {row + 1}")
    columns, marks = SCHEMA[table], marks_of(table) if unscreened else marks
    given = to_columns(table, source, name_row, marks, label)
    if unscreened and table == "saves":
        columns = (replace(columns[0], required=False), *columns[1:])
    frame = pl.DataFrame(
        [
            # In a log with kinds of event, a negative quantity is a return.
            normalised_column(column, RawColumn(column.name, cells, name_row), "event" in given)
            for column in (*columns, *marks)
            if (cells := given.get(column.name)) is not None
        ]
    )
    attributes = {cells.name: cells for cells in _attributes(table, source).values()}.values()
    if any(len(cells) != len(frame) for cells in attributes):
        raise FolkwalkError(f"The columns of {table} must be equally long.")
    return frame.with_columns(attributes) if attributes else frame


def _attributes(table: TableName, source: Any) -> dict[Any, pl.Series]:
    """Only a catalogue has them: a log's spare columns may be about its users."""
    if table != "items" or source is None:
        return {}
    names = column_names(table, source)
    own = known_columns(table, names, [m for m in marks_of(table) if m.name not in ALSO_ATTRIBUTES])
    return attribute_columns(source, [name for name in names if name not in own])


def normalised_column(column: Column, raw: RawColumn, signed: bool = False) -> pl.Series:
    """One column under the schema's name. `signed` lets a negative amount pass."""
    if column.type == "amount":
        values = amounts(raw, signed=signed)
    else:
        values = _flags(raw, counted=True) if column.counted else _READ[column.type](raw)
    if column.type == "id" and column.required and values.has_nulls():
        raw.refuse(values.is_null(), "fill in the id or drop the row")
    return values.alias(column.name)


def id_pairs(source: Any) -> pl.DataFrame:
    """The `user_id` and `item_id` of a table like saves, whatever its other columns hold."""
    given = to_columns("saves", source, lambda row: f"row {row + 1}")
    return normalised("saves", {name: given[name] for name in ("user_id", "item_id")})


def unused_columns(table: TableName, source: Any, marks: Sequence[Column] = ()) -> list[str]:
    """The columns of `source` that this table has no use for."""
    names = column_names(table, source)
    known = {*known_columns(table, names, marks)}
    known.update(_attributes(table, source))
    return [str(name) for name in names if name not in known]


def as_time(value: object) -> int | None:
    """Microseconds since 1970, by the rules for a cell. None if it is no time."""
    with suppress(ValueError):
        return usual_time(value)
    try:
        time: int | None = times(RawColumn("", pl.Series([str(value)]), str)).to_physical().item()
    except (FolkwalkError, UnicodeError):
        return None
    return time


def as_kind(name: str, among: Iterable[str] = ()) -> str | None:
    """Lower-case words between single spaces, or the same kind as it is spelled `among` others.

    >>> as_kind("Remove_From-Cart"), as_kind("removeFromCart"), as_kind("reread", ["re read"])
    ('remove from cart', 'remove from cart', 're read')
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[\s_./:-]+", " ", normalize("NFKC", name))
    kind = " ".join(words.lower().split())
    return next((each for each in among if kind_key(each) == kind_key(kind)), kind) or None


def kind_key(kind: str) -> str:
    """What all spellings of a kind have in common."""
    return kind.replace(" ", "")


def respelled(columns: Sequence[pl.Series], known: Sequence[str]) -> list[pl.Series]:
    """Columns of kinds, each kind in one spelling: that which is `known`, or the most readable."""
    names = {name for column in columns for name in distinct(column)}
    ranked = [*known, *sorted(names, key=lambda name: (-len(name), name))]
    best = {kind_key(name): name for name in reversed(ranked)}
    changed = {name: best[kind_key(name)] for name in names if best[kind_key(name)] != name}
    return [column.replace(changed) if changed else column for column in columns]


def _ids(column: RawColumn) -> pl.Series:
    cells = column.cells
    if cells.dtype.is_integer():
        return cells
    if cells.dtype.is_float():  # as pandas leaves integers that have gaps
        cells = cells.fill_nan(None)
        column.refuse(inexact(cells), ID_RULE)
        return cells.cast(pl.Int64)
    if cells.dtype.is_decimal():  # as databases give their whole numbers
        column.refuse(cells != cells.floor(), ID_RULE)
        ids = cells.cast(pl.Int64, strict=False)
        return ids if ids.null_count() == cells.null_count() else cells.cast(pl.Int128)
    ids = column.text(ID_RULE)
    # A file's column of 1.0, 2.0, ... is integers that passed through floats.
    likely = column.notation and ids.drop_nulls().head(100).str.contains(_WHOLE_FLOAT).any()
    if likely and nearly_all(int(ids.str.contains(_WHOLE_FLOAT).sum()), ids.count()):
        column.remarks.append(f"{cells.name} ids such as 7.0 read as 7")
        return ids.str.replace(_WHOLE_FLOAT, "${1}")
    return ids


def _text(column: RawColumn) -> pl.Series:
    cells = column.cells
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean or cells.dtype.is_temporal():
        return cells.cast(pl.String)
    return column.text(f"give one {cells.name} a row, as text")


def _kinds(column: RawColumn) -> pl.Series:
    cells = column.cells if column.cells.dtype == pl.String else _text(column)
    if len(cells) <= FEW_CELLS:
        return pl.Series([(cell and as_kind(cell)) or None for cell in cells], dtype=pl.String)
    kinds = {name: as_kind(name) for name in distinct(cells)}
    changed = {name: kind for name, kind in kinds.items() if kind != name}
    return cells.replace(changed) if changed else cells


def _flags(column: RawColumn, *, counted: bool = False) -> pl.Series:
    if column.cells.dtype == pl.Boolean:
        return column.cells
    words = _text(column).replace(NO_VALUE, None).str.to_lowercase()
    flags = words.replace_strict(
        _FLAGS | _STOCK if counted else _FLAGS, default=None, return_dtype=pl.Boolean
    )
    if counted:
        flags = flags.fill_null(words.cast(pl.Float64, strict=False).fill_nan(None) > 0)
    column.refuse(flags.is_null() & words.is_not_null(), "give true or false")
    return flags


_READ: dict[CellType, Callable[[RawColumn], pl.Series]] = {
    "id": _ids,
    # Tags are trimmed as they are folded, once for each spelling.
    "tag": lambda column: column.cells if column.cells.dtype == pl.String else _text(column),
    "text": _text,
    "kind": _kinds,
    "number": numbers,
    "time": past_times,
    "flag": _flags,
}
