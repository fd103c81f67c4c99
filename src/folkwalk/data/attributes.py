"""A catalogue's own columns, such as brand or price.

Each cell is kept as one text, so that no row can change how the others are read. Rules read it as
a value, a list of values or a number, as they need.
"""

from collections.abc import Mapping

import polars as pl

from folkwalk.data.texts import Texts

#: Sets an attribute's column apart from the schema's, in frames and in the catalogue.
PREFIX = "attribute:"
_JOINT = "\x1f"


def as_cells(name: str, values: pl.Series) -> pl.Series | None:
    """Text, numbers, flags, dates or lists of them, as an attribute. None for any other type."""
    is_list = isinstance(values.dtype, pl.List | pl.Array)
    dtype = values.dtype.inner if isinstance(values.dtype, pl.List | pl.Array) else values.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
        return None
    cell = pl.element() if is_list else pl.first()
    if dtype.is_float():
        cell = cell.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    cell = cell.cast(pl.String).str.replace_all(_JOINT, " ").str.strip_chars().replace("", None)
    if is_list:
        cell = pl.first().cast(pl.List(dtype)).list.eval(cell).list.join(_JOINT).replace("", None)
    return values.to_frame().select(cell.alias(PREFIX + name.removeprefix(PREFIX))).to_series()


def attributes_of(texts: Mapping[str, Texts]) -> dict[str, Texts]:
    """Those among a catalogue's texts, under their own names."""
    return {
        name.removeprefix(PREFIX): each for name, each in texts.items() if name.startswith(PREFIX)
    }


def values_of(cells: pl.Series) -> pl.DataFrame:
    """A row of `item` and `value` for each value that a cell holds."""
    rows = cells.str.split(_JOINT).to_frame("value").with_row_index("item")
    return rows.drop_nulls().explode("value")


def typed(cells: pl.Series) -> pl.Series:
    """As lists, flags or numbers, if all the cells can be."""
    cells = cells.alias(cells.name.removeprefix(PREFIX))
    if cells.str.contains(_JOINT, literal=True).any():
        return cells.str.split(_JOINT)
    if cells.drop_nulls().is_in(["true", "false"]).all():
        return cells == "true"
    numeric = cells.str.contains(r"^-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[+-]?[0-9]+)?$").all()
    if not numeric:
        return cells
    return cells.cast(pl.Float64 if cells.str.contains("[.e]").any() else pl.Int64)
