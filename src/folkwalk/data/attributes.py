"""A catalogue's own columns, such as brand or price.

Each cell is kept as one text, so that no row can change how the others are read. Rules read it as
a value, a list of values or a number, as they need.
"""

from collections.abc import Mapping

import polars as pl

from folkwalk.data.codes import factorize
from folkwalk.data.lists import bracketed_lists
from folkwalk.data.raw import NO_VALUE, Notation, computed
from folkwalk.data.texts import Texts

#: Sets an attribute's column apart from the schema's, in frames and in the catalogue.
PREFIX = "attribute:"
_JOINT = "\x1f"
_CURRENCY = r"\s?(\p{Sc}|USD|EUR|GBP|CAD|AUD|CHF|JPY|INR|BRL|SEK|PLN)\s?"
_PRICE = rf"^{_CURRENCY}[0-9][0-9.,]*$|^[0-9][0-9.,]*{_CURRENCY}$"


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


def as_written(name: str, values: pl.Series, notation: Notation) -> pl.Series | None:
    """`as_cells` for a file, whose text may spell a list, a flag or a price, cell by cell."""
    if values.dtype != pl.String:
        return as_cells(name, values)
    # A catalogue repeats its brands and categories, so each is read once. The last takes the nulls.
    values, places = factorize(values)
    values = values.extend_constant(None, 1)
    cell = pl.first()
    digits = cell.str.normalize("NFKC").str.replace_all(r"([0-9])[ '’]([0-9]{3}[.,])", "${1}${2}")
    cells = values.replace([*NO_VALUE, "NaN", "nan", "#N/A", "#DIV/0!", "#VALUE!"], None)
    is_figure = digits.str.contains(f"^-?[0-9.,]+$|{_PRICE}")
    if computed(cells, is_figure.any()).item():
        cells = _plain_figures(
            computed(cells, pl.when(is_figure).then(digits).otherwise(cell)), notation
        )
    plain = (
        pl.when(cell.str.contains("(?i)^(true|false)$"))
        .then(cell.str.to_lowercase())
        .otherwise(cell)
    )
    # A bar between spaces is a name's own, as in "Home | Garden".
    joint = r"\s*[|,]\s*" if name.lower().endswith("categories") else r"\|\b"
    parts = computed(cells, plain.str.replace_all(joint, _JOINT).str.split(_JOINT))
    lists = bracketed_lists(values.set(values.str.contains(r'^\{\s*".*":'), None))
    read = as_cells(name, lists.zip_with(lists.is_not_null(), parts))
    return None if read is None else read[places]


def _plain_figures(cells: pl.Series, notation: Notation) -> pl.Series:
    """Numbers and prices without their currency or thousands' marks, and with a decimal point."""
    priced = cells.str.contains(_PRICE)
    cells, bare = cells.str.replace(_CURRENCY, "").zip_with(priced, cells), pl.first()
    commas = notation.decimal == "," or (notation.may_group_with_points and not notation.decimal)
    with_comma = bare.str.contains(r"^-?([0-9]{1,3}(\.[0-9]{3})+|[0-9]+),[0-9]+$") & (
        commas | pl.lit(priced) & bare.str.contains(",[0-9]{2}$")
    )
    plain = (
        pl.when(with_comma)
        .then(bare.str.replace_many({".": "", ",": "."}))
        .when(bare.str.contains(r"^-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?$"))
        .then(bare.str.replace_all(",", ""))
        .otherwise(bare)
    )
    return computed(cells, plain)


def merged(cells: pl.Expr) -> pl.Expr:
    """One cell with the values of a group's cells."""
    values = cells.str.split(_JOINT).explode().drop_nulls().unique().sort()
    return values.str.join(_JOINT).replace("", None)


def both(cell: str, other: str) -> str:
    """`merged`, for two cells."""
    return _JOINT.join(sorted({*cell.split(_JOINT), *other.split(_JOINT)}))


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
    numeric = cells.str.contains(r"^-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][+-]?[0-9]+)?$").all()
    if not numeric:
        return cells
    return cells.cast(pl.Float64 if cells.str.contains("[.eE]").any() else pl.Int64)
