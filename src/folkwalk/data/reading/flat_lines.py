"""The quick way through JSON Lines, where every line is a flat object like the first ones."""

import re

import polars as pl

from folkwalk.data.reading.table import trimmed

_SAMPLED_LETTERS = 100_000
_MOST_KEYS = 32  # each becomes a column, used or not
_TEXT = r'"(?:[^"\\\x00-\x1f]|\\[^u]|\\u[^dD])*"'
# Only the numbers that polars prints as they were written, or 7.0 as 7.
_NUMBER = r"0|-?[1-9][0-9]{0,18}|-?(?:0|[1-9][0-9]{0,14})\.(?:0|[0-9]*[1-9])"
# What a key may hold, by the first character of its values.
_VALUES = {"[": rf"\[ *(?:{_TEXT} *,? *)*\]", "t": "true|false", "": f"{_TEXT}|{_NUMBER}"}


def parse_flat_lines(text: str) -> pl.DataFrame | None:
    """A row of text, or lists of text, for each line. None if any line needs a closer look."""
    found = re.findall(r'[{,] *"([^"\\]+)" *: *([\[tf]?)', text[:_SAMPLED_LETTERS])
    kinds = dict.fromkeys((key for key, _ in found), "")
    kinds |= {key: start.replace("f", "t") for key, start in found if start}
    if not 0 < len(kinds) <= _MOST_KEYS:
        return None
    entry = "|".join(
        f'"{pl.escape_regex(key)}" *: *(?:null|{_VALUES[kind]})' for key, kind in kinds.items()
    )
    content = text.rstrip().encode(errors="surrogatepass")
    schema = {
        key: pl.List(pl.String) if kind == "[" else pl.String() for key, kind in kinds.items()
    }
    try:
        is_flat = pl.first().str.contains(rf"^\{{(?: *(?:{entry}) *,?)*\}}$")
        if not pl.scan_lines(content).select(is_flat.all()).collect().item():
            return None
        rows = pl.read_ndjson(content, schema=schema)
    except (pl.exceptions.PolarsError, OSError):
        return None
    return pl.DataFrame([_as_cells(rows[key], kind) for key, kind in kinds.items()])


def _as_cells(values: pl.Series, kind: str) -> pl.Series:
    if kind == "t":
        return (values == "true").cast(pl.Int8).cast(pl.String)
    return values if kind == "[" else trimmed(values)
