"""Frames as tables for people: fitted to a terminal, or in plain columns that lose nothing."""

from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl
import polars.selectors as cs

from folkwalk.cli.messages import CONTROL, printable

# rich lays out about a thousand rows a second, and nobody reads more than this on a screen.
_MOST_FITTED_ROWS = 500
_NARROWEST_WRAP = 12
_GAP = "  "


def table(frames: Iterator[pl.DataFrame], on_terminal: bool) -> Iterator[str]:
    head = [next(frames)]
    if on_terminal and len(head[0]) <= _MOST_FITTED_ROWS:
        if (second := next(frames, None)) is None:
            return iter([_fitted(_arranged(head[0]))])
        head.append(second)
    return _plain(map(_arranged, chain(head, frames)))


def report(parts: Sequence[str | pl.DataFrame], on_terminal: bool) -> Iterator[str]:
    for part in parts:
        if isinstance(part, str):
            yield f"{printable(part)}\n"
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


def _cells(frame: pl.DataFrame) -> pl.DataFrame:
    return escaped(pl.DataFrame(map(_as_text, frame))).fill_null("")


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List):
        return column.cast(pl.List(pl.String)).list.join(", ")
    if column.dtype.is_float():
        # One precision for a column lines up its points: four figures for its largest value.
        (largest,) = column.filter(column.is_finite()).abs().top_k(1).to_list() or [0]
        decimals = min(max(3 - int(f"{largest or 1:e}".partition("e")[2]), 0), 12)
        texts = [None if value is None else f"{value:.{decimals}f}" for value in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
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
            widths[name] = max(widths.get(name, 0), min(width or 0, 60))
            text = pl.col(name).str
            pad = text.pad_start if frame.schema[name].is_numeric() else text.pad_end
            padded.append(pad(widths[name]))
        lines = pl.concat_str(padded, separator=_GAP).str.strip_chars_end(" ") + "\n"
        yield cells.select(lines.str.join("")).item()


def _fitted(frame: pl.DataFrame) -> str:
    """Wraps text, prose before ids, and cuts nothing off."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    frame = _without_the_obvious(frame)
    cells = _cells(frame)
    console = Console(force_terminal=True)
    widths = {column.name: max(map(cell_len, [column.name, *column])) for column in cells}
    room = console.width - len(_GAP) * (len(widths) - 1)
    texts = [name for name in widths if not frame.schema[name].is_numeric()]
    prose = [name for name in texts if not name.endswith("_id")]
    for names, least in ((prose, 2 * _NARROWEST_WRAP), (texts, _NARROWEST_WRAP)):
        _narrow(widths, names, least, room)
    if sum(widths.values()) > room:
        return "".join(_plain(iter([frame])))

    grid = Table(box=None, pad_edge=False, header_style="bold")
    for name, width in widths.items():
        grid.add_column(
            Text(name),
            width=width,
            overflow="fold",
            justify="left" if name in texts else "right",
            style={"title": "cyan", "why": "dim"}.get(name),
        )
    for row in cells.iter_rows():
        grid.add_row(*map(Text, row))  # Text, so that [brackets] in a title are not markup
    with console.capture() as captured:
        console.print(grid)
    return captured.get()


def _narrow(widths: dict[str, int], names: list[str], least: int, room: int) -> None:
    """Take from the widest of these columns until the table fits, or they are down to `least`."""
    widths.update({name: min(widths[name], room) for name in names})
    while names and sum(widths.values()) > room:
        widest = max(names, key=widths.__getitem__)
        if widths[widest] <= least:
            return
        widths[widest] -= 1


def _without_the_obvious(frame: pl.DataFrame) -> pl.DataFrame:
    """Room is short on a screen: say whose list it is only once, and its source only if filled."""
    if "source" in frame and (frame["source"] == "walk").all():
        frame = frame.drop("source")
    if frame.columns[1:2] != ["rank"]:
        return frame
    owner = frame.to_series().cast(pl.String)
    return frame.with_columns(owner.set(~owner.is_first_distinct(), ""))
