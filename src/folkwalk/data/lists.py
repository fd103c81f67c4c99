"""Several values in one cell of text."""

import polars as pl

from folkwalk.data.raw import RawColumn, computed, option

_TAG_SEPARATORS = (",", "|", ";")
_PRINTED = r"""(?s)^(\[[^\[\]]*\]|\[['"].*['"]\]|\{.*\})$"""
_PRINTED_PART = r""""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|[^,\s][^,]*"""


def bracketed_lists(cells: pl.Series) -> pl.Series:
    """Lists as Python, JSON or PostgreSQL prints them, or as <a><b>. Null for any other cell."""
    lists = pl.Series(cells.name, dtype=pl.List(pl.String)).extend_constant(None, len(cells))
    if (printed := cells.str.contains(_PRINTED)).any():
        parts = pl.first().str.slice(1).str.head(-1).str.extract_all(_PRINTED_PART)
        parts = parts.list.eval(pl.element().str.replace(r"""^"(.*)"$|^'(.*)'$""", "${1}${2}"))
        lists = computed(cells, parts).zip_with(printed, lists)
    if (angled := cells.str.contains(r"^(<[^<>]+>)+$")).any():
        lists = cells.str.strip_chars("<>").str.split("><").zip_with(angled, lists)
    return lists


def tag_lists(column: RawColumn, cells: pl.Series, separator: str | None) -> pl.Series:
    """Each row's tags, from the column's `cells` as text. They may still be padded or empty."""
    lists = None if separator else bracketed_lists(cells)
    plain = cells if lists is None else cells.set(lists.is_not_null(), None)
    separator = separator or _find_tag_separator(column, plain)
    if plain.count():
        column.remarks.append(f"{cells.name} split at {separator!r}")
    split = plain.str.split(separator)
    return split if lists is None else lists.zip_with(lists.is_not_null(), split)


def _find_tag_separator(column: RawColumn, cells: pl.Series) -> str:
    counts = {mark: cells.str.contains(mark, literal=True).sum() for mark in _TAG_SEPARATORS}
    commonest = max(counts, key=lambda mark: counts[mark])
    spaced = cells.str.contains(" ", literal=True)
    if cells.name == "genres" or not spaced.any() or 20 * counts[commonest] >= spaced.sum():
        return commonest
    # Words that are tags in their own right turn up in many different cells.
    words = cells.drop_nulls().unique().str.split(" ").explode()
    if 2 * words.is_duplicated().sum() <= len(words):
        cure = f'that may be one tag or several. Give {option("tag_separator")}: " " or ","'
        column.refuse(spaced, cure)
    return " "
