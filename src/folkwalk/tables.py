"""Tables for people: fitted to a width, or in plain columns that cut nothing.

All text goes to rich as `Text`, so that [brackets] in a name are never taken for markup.
"""

import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import polars as pl
import polars.selectors as cs
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from folkwalk.errors import CONTROL, printable

_GAP = 2
# A column of words wraps down to the wider of these before a table is cut into parts.
_NARROWEST_SHARE, _NARROWEST_CELLS = 0.2, 12
# One long cell sticks out, rather than pad every other row to its width.
_WIDEST_PADDING = 60


class TextTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: Collection[int] = (0,)  #: the columns that hold words; the others hold figures
    captions: Sequence[str] = ()  #: for each row, a line that is too long for a column of its own


def wrapped(line: str, width: int) -> str:
    return _printed(Text(printable(line)), width, styled=False)


def fitted(table: TextTable, width: int, *, styled: bool = False) -> str:
    """Words wrap, and figures that still do not fit go on in a further table."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(map(cell_len, column)) for column in columns]
    narrowest = max(_NARROWEST_SHARE * width, _NARROWEST_CELLS)
    room = width + _GAP - sum(min(widths[n], narrowest) + _GAP for n in table.words)
    parts: list[list[int]] = [[]]
    for figure in sorted({*range(len(widths))} - {*table.words}):
        if parts[-1] and sum(widths[n] + _GAP for n in (*parts[-1], figure)) > room:
            parts.append([])
        parts[-1].append(figure)
    captioned = max(table.words, key=widths.__getitem__, default=0)
    grids = (_grid(table, sorted([*table.words, *part]), captioned) for part in parts)
    return "\n\n".join(_printed(grid, width, styled) for grid in grids)


def _grid(table: TextTable, columns: list[int], captioned: int) -> Table:
    grid = Table(box=None, pad_edge=False)
    for n in columns:
        name, words = Text(printable(table.header[n])), n in table.words
        grid.add_column(
            name, justify="left" if words else "right", no_wrap=not words, overflow="fold"
        )
    for row, caption in zip_longest(table.rows, table.captions):
        cells = [Text(printable(cell)) for cell in row]
        if caption:
            cells[captioned].append(f"\n{printable(caption)}", "dim")
        grid.add_row(*(cells[n] for n in columns))
    return grid


def _printed(content: RenderableType, width: int, styled: bool) -> str:
    text = io.StringIO()
    Console(file=text, width=width, force_terminal=styled, force_jupyter=False).print(content)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def plain(frames: Iterable[pl.DataFrame]) -> Iterator[str]:
    """One line a row, however long. A later frame may widen a column.

    rich lays out about a thousand rows a second, so polars pads these.
    """
    widths: dict[str, int] = {}
    for frame in frames:
        cells = as_cells(frame)
        if not widths:
            cells = pl.concat([pl.DataFrame({name: [name] for name in cells.columns}), cells])
        padded = []
        for name, width in cells.select(pl.all().str.len_chars().max()).row(0, named=True).items():
            widths[name] = max(widths.get(name, 0), min(width or 0, _WIDEST_PADDING))
            text = pl.col(name).str
            pad = text.pad_start if frame.schema[name].is_numeric() else text.pad_end
            padded.append(pad(widths[name]))
        lines = pl.concat_str(padded, separator=" " * _GAP).str.strip_chars_end(" ") + "\n"
        yield cells.select(lines.str.join("")).item()


def as_cells(frame: pl.DataFrame) -> pl.DataFrame:
    return escaped(pl.DataFrame(map(_as_text, frame))).fill_null("")


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List):
        return column.cast(pl.List(pl.String)).list.join(", ")
    if column.dtype.is_float():
        # One precision for a column lines up its points: four figures for its largest value.
        (largest,) = column.filter(column.is_finite()).abs().top_k(1).to_list() or [0]
        decimals = min(max(3 - int(f"{largest or 1:e}".partition("e")[2]), 0), 12)
        fixed = column.cast(pl.Decimal(38, decimals), strict=False).cast(pl.String)
        # No decimal holds infinity or NaN.
        return fixed.fill_null(column.cast(pl.String)) if fixed.has_nulls() else fixed
    return column.cast(pl.String)


def escaped(frame: pl.DataFrame) -> pl.DataFrame:
    """`printable` for every column of text."""
    for column in frame.select(cs.string()):
        risky = column.filter(column.str.contains(CONTROL))
        if len(risky):
            found = risky.str.extract_all(CONTROL).explode().unique().to_list()
            frame = frame.with_columns(column.str.replace_many(found, list(map(printable, found))))
    return frame
