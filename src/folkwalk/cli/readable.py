"""The table format: results arranged for reading, on a screen or in a file."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import polars as pl
import polars.selectors as cs

from folkwalk.cli.messages import say
from folkwalk.errors import printable
from folkwalk.tables import TextTable, as_cells, fitted, plain, wrapped

# Fitting is slow, and nobody reads more than this on a screen.
_MOST_FITTED_ROWS = 500


def table(frames: Iterator[pl.DataFrame], on_terminal: bool) -> Iterator[str]:
    frames = map(_arranged, frames)
    head = list(islice(frames, 2))
    if not on_terminal or len(head) > 1 or len(head[0]) > _MOST_FITTED_ROWS:
        yield from plain(chain(head, frames))
    elif head[0].is_empty():
        say("Nothing to list.")
    else:
        yield fitted(_for_screen(head[0]), shutil.get_terminal_size().columns, styled=True) + "\n"


def report(parts: Sequence[str | pl.DataFrame], on_terminal: bool) -> Iterator[str]:
    width = shutil.get_terminal_size().columns
    for part in parts:
        if isinstance(part, str):
            yield f"{wrapped(part, width) if on_terminal else printable(part)}\n"
        else:
            yield from table(iter([part]), on_terminal)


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


def _for_screen(frame: pl.DataFrame) -> TextTable:
    """Room is short on a screen: say whose list it is only once, and its source only if filled."""
    if "source" in frame and (frame["source"] == "walk").all():
        frame = frame.drop("source")
    if frame.columns[1:2] == ["rank"]:
        owner = frame.to_series().cast(pl.String)
        frame = frame.with_columns(owner.set(~owner.is_first_distinct(), ""))
    reasons, frame = frame.get_column("why", default=None), frame.drop("why", strict=False)
    words = [place for place, kind in enumerate(frame.dtypes) if not kind.is_numeric()]
    captions = [] if reasons is None else reasons.to_list()
    return TextTable(frame.columns, as_cells(frame).rows(), words, captions)
