"""The quick way through JSON Lines, where every line is a flat object like the first ones."""

import json
import re

import polars as pl

from folkwalk.data.raw import trimmed

_SAMPLED_LINES, _SAMPLED_LETTERS = 200, 100_000
_MOST_KEYS = 32  # each becomes a column, used or not
_TEXT = r'"(?:[^"\\\x00-\x1f]|\\[^u]|\\u[^dD])*"'
# Only the numbers that polars prints as they were written, or 7.0 as 7: a float holds 15 digits.
_NUMBER = r"0|-?[1-9]\d{0,18}|-?(?:0|[1-9]\d{0,9})\.(?:0|\d{0,4}[1-9])|-?\d\.\d{0,13}[1-9]"
_VALUES = {list: rf"\[ *(?:{_TEXT} *,? *)*\]", bool: "true|false", str: f"{_TEXT}|{_NUMBER}"}


def parse_flat_lines(text: str) -> pl.DataFrame | None:
    """A row of text, or lists of text, for each line. None if any line needs a closer look."""
    kinds = _sampled_kinds(text)
    if not 0 < len(kinds) <= _MOST_KEYS or not all(re.fullmatch(r"[\w -]+", key) for key in kinds):
        return None
    entries = (f'(?: *"{key}" *: *(?:null|{_VALUES[kind]}) *,?)?' for key, kind in kinds.items())
    is_flat = pl.first().str.contains(rf"^\{{{''.join(entries)}\}}$")
    content = text.rstrip().encode(errors="surrogatepass")
    schema = {
        key: pl.List(pl.String) if kind is list else pl.String() for key, kind in kinds.items()
    }
    try:
        if not pl.scan_lines(content).select(is_flat.all()).collect().item():
            return None
        rows = pl.read_ndjson(content, schema=schema)
    except (pl.exceptions.PolarsError, OSError):
        return None
    return pl.DataFrame([_as_cells(rows[key], kind) for key, kind in kinds.items()])


def _sampled_kinds(text: str) -> dict[str, type]:
    """The keys of the first lines, in the order of the fullest, and what each holds."""
    lines = text[:_SAMPLED_LETTERS].split("\n")
    try:
        records = [json.loads(line).items() for line in lines[:-1][:_SAMPLED_LINES]]
    except (AttributeError, RecursionError, ValueError):
        return {}
    entries = [entry for record in sorted(records, key=len, reverse=True) for entry in record]
    kinds: dict[str, type] = {key: str for key, _ in entries}
    return kinds | {key: type(value) for key, value in entries if isinstance(value, list | bool)}


def _as_cells(values: pl.Series, kind: type) -> pl.Series:
    if kind is bool:
        return (values == "true").cast(pl.Int8).cast(pl.String)
    return values if kind is list else trimmed(values)
