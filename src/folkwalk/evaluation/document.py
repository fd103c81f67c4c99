"""Results as sections of words, tables and charts, which print as text or become a page."""

import io
import json
import os
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl

from folkwalk.errors import FolkwalkError, import_extra
from folkwalk.store import replacing

_TEXT_WIDTH = 100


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
        blocks = ["\n".join(map(_wrapped, [self.headline(), *self.findings()]))]
        for title, note, table, _ in self.sections():
            if table is not None:
                blocks.append(f"{_wrapped(f'{title}. {note}')}\n{_as_text(table)}")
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


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)


def _as_text(table: Table) -> str:
    from rich import table as rich_table
    from rich.console import Console
    from rich.text import Text

    grid = rich_table.Table(box=None)
    for place, name in enumerate(table.header):
        justify: Literal["left", "right"] = "left" if place < table.words else "right"
        grid.add_column(Text(name), justify=justify, max_width=44, overflow="fold")
    for row in table.rows:
        grid.add_row(*map(Text, row))
    text = io.StringIO()
    # Wide enough that no figure is ever cut short.
    Console(file=text, width=10_000, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
