"""The several tags of one cell."""

import polars as pl

from folkwalk.data.lists import bracketed_lists
from folkwalk.data.raw import option
from folkwalk.data.readers.raw_table import RawTable

_TAG_SEPARATORS = (",", "|", ";")


def tag_lists(table: RawTable, column: str) -> pl.Series:
    """Each row's tags, as a list. They may still be padded or empty."""
    if isinstance(dtype := table.cells[column].dtype, pl.List) and not dtype.inner.is_nested():
        return table.cells[column].cast(pl.List(pl.String))
    cells = table.column(column)
    separator = table.request.options.tag_separator
    if separator is not None:
        table.remarks.append(f"{column} split at {separator!r}")
        return cells.str.split(separator)
    lists = bracketed_lists(cells)
    plain = cells.set(lists.is_not_null(), None)
    separator = _find_tag_separator(table, column, plain)
    if plain.count():
        table.remarks.append(f"{column} split at {separator!r}")
    return lists.zip_with(lists.is_not_null(), plain.str.split(separator))


def _find_tag_separator(table: RawTable, column: str, cells: pl.Series) -> str:
    counts = {mark: cells.str.contains(mark, literal=True).sum() for mark in _TAG_SEPARATORS}
    commonest = max(counts, key=lambda mark: counts[mark])
    spaced = cells.str.contains(" ", literal=True)
    if column == "genres" or not spaced.any() or 20 * counts[commonest] >= spaced.sum():
        return commonest
    # Words that are tags in their own right turn up in many different cells.
    words = cells.drop_nulls().unique().str.split(" ").explode()
    if 2 * words.is_duplicated().sum() <= len(words):
        cure = f'that may be one tag or several. Give {option("tag_separator")}: " " or ","'
        table.raw(column).refuse(spaced, cure)
    return " "
