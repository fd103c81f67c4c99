"""Results as sections of words, tables and charts, which print as text or become a page."""

import base64
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl

from folkwalk.errors import FolkwalkError, import_extra
from folkwalk.evaluation.sections import Chart, Section
from folkwalk.runtime.files import replacing
from folkwalk.tables import fitted, wrapped

_PROSE_WIDTH = 100
_TABLE_WIDTH = 120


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
        prose = min(width, _PROSE_WIDTH)
        blocks = ["\n".join(wrapped(line, prose) for line in [self.headline(), *self.findings()])]
        for title, note, table, _ in self.sections():
            blocks.append(f"{wrapped(f'{title}. {note}', prose)}\n{fitted(table, width)}")
        return "\n\n".join(blocks)

    def to_json(self) -> str:
        """Every figure at full precision. A frame is a list of rows."""
        return json.dumps(self.contents(), default=pl.DataFrame.to_dicts, allow_nan=False, indent=1)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that needs no other file and no network. Needs the `eval` extra."""

        def picture(charts: Sequence[Chart]) -> str:
            return base64.b64encode(self._drawn(charts, "svg")).decode()

        source = files("folkwalk.evaluation").joinpath("page.html.jinja").read_text("utf-8")
        jinja2 = import_extra("jinja2", "eval")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        page = template.render(document=self, sections=self.sections(), picture=picture)
        with replacing(path) as aside:
            aside.write_text(page, encoding="utf-8", errors="replace")

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Write all the charts as one SVG, PNG or PDF picture. Needs the `eval` extra."""
        picture = self._drawn(self._charts, picture_format(Path(path)))
        with replacing(path) as aside:
            aside.write_bytes(picture)

    @cached_property
    def _charts(self) -> list[Chart]:
        return [chart for section in self.sections() for chart in section.charts]

    def _drawn(self, charts: Sequence[Chart], format: str) -> bytes:
        require_drawing()
        from folkwalk.evaluation.plots import Painter

        return Painter(self._charts).draw(charts, format)


def require_drawing() -> None:
    for module in ("matplotlib", "jinja2"):
        import_extra(module, "eval")


def picture_format(path: Path) -> str:
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise FolkwalkError(f"Cannot draw into {path}; end its name in .svg, .png or .pdf.")
    return path.suffix.lower().removeprefix(".")
