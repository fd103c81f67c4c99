"""Results as sections of words, tables and charts, which print as text or become a page."""

import io
import json
import os
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl
import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from folkwalk.errors import FolkwalkError, import_extra
from folkwalk.runtime.files import replacing

_PROSE_WIDTH = 100
_TABLE_WIDTH = 120
_WIDEST_CELL = 48


class Table(NamedTuple):
    """Text cells. The first `words` columns hold words, and the others figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1


class Chart(NamedTuple):
    """`points` has the columns `series`, `x` and `mean`, and perhaps `low` and `high`."""

    kind: Literal["bars", "lines"]
    title: str
    points: pl.DataFrame
    x_label: str = ""


class Section(NamedTuple):
    title: str
    note: str
    table: Table | None = None
    charts: Sequence[Chart] = ()


class Document(ABC):
    """Print it, or write it as a page, a picture or JSON."""

    @abstractmethod
    def headline(self) -> str: ...

    @abstractmethod
    def findings(self) -> list[str]:
        """What was done and found, a sentence or two each."""

    @abstractmethod
    def sections(self) -> list[Section]: ...

    @abstractmethod
    def contents(self) -> dict[str, Any]:
        """Frames and JSON values, by name."""

    def __repr__(self) -> str:
        return self.text()

    def text(self, width: int = _TABLE_WIDTH) -> str:
        """The words and tables, in lines of at most `width`."""
        lines = textwrap.TextWrapper(min(width, _PROSE_WIDTH), break_on_hyphens=False)
        blocks = ["\n".join(map(lines.fill, [self.headline(), *self.findings()]))]
        for title, note, table, _ in self.sections():
            if table is not None:
                parts = "\n\n".join(_as_text(part, width) for part in _fitting(table, width))
                blocks.append(f"{lines.fill(f'{title}. {note}')}\n{parts}")
        return "\n\n".join(blocks)

    def to_json(self) -> str:
        """Every figure at full precision. A frame is a list of rows."""
        return json.dumps(self.contents(), default=pl.DataFrame.to_dicts, allow_nan=False, indent=1)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no other file and no network. Needs the `eval` extra."""
        require_drawing()
        from folkwalk.evaluation.page import render

        page = render(self)
        with replacing(path) as aside:
            aside.write_text(page, encoding="utf-8", errors="replace")

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Write all the charts as one SVG, PNG or PDF picture. Needs the `eval` extra."""
        require_drawing()
        from folkwalk.evaluation.plots import Painter

        charts = [chart for section in self.sections() for chart in section.charts]
        picture = Painter(charts).draw(charts, picture_format(Path(path)))
        with replacing(path) as aside:
            aside.write_bytes(picture)


def require_drawing() -> None:
    for module in ("matplotlib", "jinja2"):
        import_extra(module, "eval")


def picture_format(path: Path) -> str:
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise FolkwalkError(f"Cannot draw into {path}; end its name in .svg, .png or .pdf.")
    return path.suffix.lower().removeprefix(".")


def figure(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else figure(p)


def p_clause(p: float | None) -> str:
    return "no test" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _fitting(table: Table, width: int) -> Iterator[Table]:
    """The table in parts that fit, each with the columns of words and some of the figures."""
    columns = list(zip(table.header, *table.rows, strict=True))
    widths = [min(max(map(cell_len, column)), _WIDEST_CELL) + 2 for column in columns]
    words = list(range(table.words))
    parts = [words.copy()]
    for place in range(table.words, len(columns)):
        if parts[-1] != words and sum(widths[each] for each in (*parts[-1], place)) > width:
            parts.append(words.copy())
        parts[-1].append(place)
    for part in parts:
        header, *rows = zip(*(columns[place] for place in part), strict=True)
        yield Table(header, rows, table.words)


def _as_text(table: Table, width: int) -> str:
    grid = rich.table.Table(box=None)
    for place, name in enumerate(table.header):
        justify: Literal["left", "right"] = "left" if place < table.words else "right"
        grid.add_column(Text(name), justify=justify, max_width=_WIDEST_CELL, overflow="fold")
    for row in table.rows:
        grid.add_row(*map(Text, row))  # Text, so that [brackets] in a name are not markup
    text = io.StringIO()
    Console(file=text, width=width, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
