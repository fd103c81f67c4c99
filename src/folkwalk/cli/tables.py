"""Frames as tables for people: fitted to a terminal, or in plain columns that cut nothing."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import polars as pl
import polars.selectors as cs

from folkwalk.cli import screen
from folkwalk.cli.messages import CONTROL, printable, say

# rich lays out about a thousand rows a second, and nobody reads more than this on a screen.
_MOST_FITTED_ROWS = 500
# One long cell sticks out, rather than pad every other row to its width.
_WIDEST_PADDING = 60


def table(frames: Iterator[pl.DataFrame], on_terminal: bool) -> Iterator[str]:
    frames = map(_arranged, frames)
    head = list(islice(frames, 2))
    if on_terminal and len(head) == 1 and len(head[0]) <= _MOST_FITTED_ROWS:
        if head[0].is_empty():
            say("Nothing to list.")
            return
        frame = _without_the_obvious(head[0])
        if text := screen.fitted(_cells(frame), frame.select(cs.numeric()).columns):
            yield text
            return
    yield from _plain(chain(head, frames))


def report(parts: Sequence[str | pl.DataFrame], on_terminal: bool) -> Iterator[str]:
    for part in parts:
        if isinstance(part, str):
            yield screen.wrapped(printable(part)) if on_terminal else f"{printable(part)}\n"
        else:
            yield from table(iter([part]), on_terminal)


def escaped(frame: pl.DataFrame) -> pl.DataFrame:
    """`printable` for every column of text."""
    for column in frame.select(cs.string()):
        risky = column.filter(column.str.contains(CONTROL))
        if len(risky):
            found = risky.str.extract_all(CONTROL).explode().unique().to_list()
            frame = frame.with_columns(column.str.replace_many(found, list(map(printable, found))))
    return frame


def _arranged(frame: pl.DataFrame) -> pl.DataFrame:
    """A ranked list in reading order, without the columns that repeat what others say."""
    if "rank" not in frame or "score" not in frame:
        return frame
    *owners, listed = frame.columns[: frame.columns.index("score")]
    name = [column for column in ("title", "url") if column in frame][:1]
    rest = frame.drop(
        *owners, "rank", listed, "title", "url", cs.starts_with("because_"), strict=False
    )
    return frame.select(*owners, "rank", listed, *name, *rest.columns)


def _without_the_obvious(frame: pl.DataFrame) -> pl.DataFrame:
    """Room is short on a screen: say whose list it is only once, and its source only if filled."""
    if "source" in frame and (frame["source"] == "walk").all():
        frame = frame.drop("source")
    if frame.columns[1:2] != ["rank"]:
        return frame
    owner = frame.to_series().cast(pl.String)
    return frame.with_columns(owner.set(~owner.is_first_distinct(), ""))


def _cells(frame: pl.DataFrame) -> pl.DataFrame:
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


def _plain(frames: Iterator[pl.DataFrame]) -> Iterator[str]:
    """One line a row, however long. A later frame may widen a column."""
    widths: dict[str, int] = {}
    for frame in frames:
        cells = _cells(frame)
        if not widths:
            cells = pl.concat([pl.DataFrame({name: [name] for name in cells.columns}), cells])
        padded = []
        for name, width in cells.select(pl.all().str.len_chars().max()).row(0, named=True).items():
            widths[name] = max(widths.get(name, 0), min(width or 0, _WIDEST_PADDING))
            text = pl.col(name).str
            pad = text.pad_start if frame.schema[name].is_numeric() else text.pad_end
            padded.append(pad(widths[name]))
        lines = pl.concat_str(padded, separator=" " * screen.GAP).str.strip_chars_end(" ") + "\n"
        yield cells.select(lines.str.join("")).item()
