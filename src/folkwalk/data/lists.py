"""Several values in one cell of text."""

import polars as pl

from folkwalk.data.raw import computed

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
