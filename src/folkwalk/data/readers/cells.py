"""From cells to ids, numbers, flags and tags. A cell that is none of them stops the reading."""

import polars as pl

from folkwalk.data.ids import ID_RULE, inexact
from folkwalk.data.notations import from_flag_words
from folkwalk.data.readers import limits
from folkwalk.data.readers.options import column_option, option
from folkwalk.data.readers.table import Table, trimmed

_TAG_SEPARATORS = (",", "|", ";")


def check_shapes(table: Table) -> None:
    """Every cell must be one value of a sane size; only tags come in lists."""
    for cells in table.cells:
        if cells.dtype == pl.String:
            cure = f"a cell may hold {limits.CELL_BYTES:,} bytes at most."
            table.refuse(cells.name, cells.str.len_bytes() > limits.CELL_BYTES, cure)
        elif isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested():
            if cells.name not in ("tag", "tags", "genres"):
                table.refuse(cells.name, cells.list.len() > 1, "it must be one value, not a list.")
                table.cells = table.cells.with_columns(cells.list.first())
        elif cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
            cure = f"a column of {cells.dtype.base_type()} cannot be used. Export it as text."
            table.refuse(cells.name, cells.is_not_null(), cure)
            table.cells = table.cells.with_columns(pl.lit(None, pl.String).alias(cells.name))


def ids(table: Table, column: str, optional: pl.Series | None = None) -> pl.Series:
    """Integers or text. Only the rows marked `optional` may lack one."""
    cells = table.cells[column]
    if cells.dtype.is_float():  # as pandas leaves integers that have gaps
        cells = cells.fill_nan(None)
        table.refuse(column, inexact(cells), f"{ID_RULE}.")
        cells = cells.cast(pl.Int64)
    elif cells.dtype.is_decimal():  # as databases export their whole numbers
        table.refuse(column, cells != cells.floor(), f"{ID_RULE}.")
        cells = cells.cast(pl.String).str.replace(r"\.0*$", "")
    elif not cells.dtype.is_integer():
        cells = _without_point_zero(cells.cast(pl.String), table)
    missing = cells.is_null() | (cells == "") if cells.dtype == pl.String else cells.is_null()
    cure = f"every row needs its {column}. Fill it in, or remove the row."
    table.refuse(column, missing if optional is None else missing & ~optional, cure)
    return cells.set(missing, None) if missing.any() else cells


def _without_point_zero(cells: pl.Series, table: Table) -> pl.Series:
    """A column of nothing but 1.0, 2.0, ... is integers that passed through floats."""
    whole_float = r"^-?(0|[1-9][0-9]*)\.0$"
    if cells.count() and all(part.str.contains(whole_float).all() for part in (cells[:9], cells)):
        table.remarks.append(f"{cells.name} ids such as 7.0 read as 7")
        return cells.str.strip_suffix(".0")
    return cells


def text(table: Table, column: str) -> pl.Series:
    return trimmed(table.cells[column].cast(pl.String))


def flags(table: Table, column: str) -> pl.Series:
    words = text(table, column)
    values = from_flag_words(words)
    table.refuse(column, values.is_null() & words.is_not_null(), "it must be true or false.")
    return values


def numbers(table: Table, column: str) -> pl.Series:
    """Finite numbers, null where the cell is empty."""
    cells = table.cells[column]
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        cells = cells.cast(pl.String)
    values = cells.cast(pl.Float64, strict=False)
    points_in_doubt = table.may_group_with_points or table.request.options.decimal == ","
    if cells.dtype == pl.String and (points_in_doubt or values.null_count() > cells.null_count()):
        cells = trimmed(cells)
        values = _written_numbers(table, column, cells)
    cure = (
        f"it must be a number. Correct it, or ignore the column with {column_option(column, None)}."
    )
    table.refuse(column, cells.is_not_null() & ~values.is_finite().fill_null(False), cure)
    return values


def _written_numbers(table: Table, column: str, cells: pl.Series) -> pl.Series:
    """Numbers as people write them: 12,5 or 1,234.5 or 1 234,5."""
    if cells.str.contains("[^0-9.,]").any():
        cells = cells.str.normalize("NFKC").str.replace_all(r"(\d)[ '’](\d{3})", "${1}${2}")
    patterns = {
        ".": r"^[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?$",
        ",": r"^[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?$",
    }
    fits = {mark: cells.str.contains(pattern) for mark, pattern in patterns.items()}
    mark = table.request.options.decimal
    if mark is None:
        by_point, by_comma = fits["."].sum(), fits[","].sum()
        if by_point == by_comma and not (fits["."] ^ fits[","]).any():
            doubtful = cells.str.contains("[.,]" if table.may_group_with_points else ",")
            cure = f"its mark may set off decimals or thousands. Give {option('decimal')}."
            table.refuse(column, doubtful & fits["."], cure)
        mark = "," if by_comma > by_point else "."
    if mark == "," and cells.str.contains("[.,]").any():
        table.remarks.append("decimal commas")
    plain = cells.str.replace_many({".": "", ",": "."} if mark == "," else {",": ""})
    values = plain.cast(pl.Float64, strict=False)
    return values.set(~fits[mark].fill_null(False), None)


def tag_lists(table: Table, column: str) -> pl.Series:
    """Each row's tags, as a list. They may still be padded or empty."""
    if isinstance(table.cells[column].dtype, pl.List):
        return table.cells[column].cast(pl.List(pl.String))
    cells = text(table, column)
    separator = table.request.options.tag_separator
    if separator is None and cells.str.contains(r"(?s)^(\[.*\]|\{.*\})$").all():
        # A list as Python, JSON or PostgreSQL prints it.
        listed = cells.str.slice(1).str.head(-1)
        parts = listed.str.extract_all(r""""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|[^,\s][^,]*""")
        return parts.list.eval(pl.element().str.replace(r"""^"(.*)"$|^'(.*)'$""", "${1}${2}"))
    if separator is None and cells.str.contains(r"^(<[^<>]+>)+$").all():
        return cells.str.strip_chars("<>").str.split("><")
    separator = separator or _find_tag_separator(table, column, cells)
    table.remarks.append(f"{column} split at {separator!r}")
    return cells.str.split(separator)


def _find_tag_separator(table: Table, column: str, cells: pl.Series) -> str:
    counts = {mark: cells.str.contains(mark, literal=True).sum() for mark in _TAG_SEPARATORS}
    commonest = max(counts, key=lambda mark: counts[mark])
    spaced = cells.str.contains(" ", literal=True)
    if column == "genres" or not spaced.any() or 20 * counts[commonest] >= spaced.sum():
        return commonest
    # Words that are tags in their own right turn up in many different cells.
    words = cells.drop_nulls().unique().str.split(" ").explode()
    if 2 * words.is_duplicated().sum() <= len(words):
        cure = f'that may be one tag or several. Give {option("tag_separator")}: " " or ",".'
        table.refuse(column, spaced, cure)
    return " "
