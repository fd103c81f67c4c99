"""Charts, drawn by matplotlib without a screen and without touching its global figures."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from folkwalk.evaluation.sections import Chart

# Each format, without the date that would make every file differ.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "png": {},
    "pdf": {"CreationDate": None},
}
_COLORS = (
    *("#2563a8", "#e07b18", "#2a9d6f", "#c2405a", "#7d5bb5", "#8a6a45"),
    *("#d067b0", "#6b7685", "#9a9a16", "#1aa6bd", "#b9c0ca", "#14213d"),
)
_MARKERS = "osD^v"
_INK = "#2b3340"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs is not a formula
    "svg.fonttype": "none",
    "svg.hashsalt": "folkwalk",
    "figure.constrained_layout.h_pad": 0.09,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": "#aab2bd",
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
    "legend.fontsize": 8,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
}
_WIDTH_INCHES = 10.5


class Painter:
    """Gives each series one colour in all the charts of a document."""

    def __init__(self, charts: Sequence[Chart]) -> None:
        names = dict.fromkeys(name for chart in charts for name in chart.points["series"])
        self._places = {name: place for place, name in enumerate(names)}

    def draw(self, charts: Sequence[Chart], format: str) -> bytes:
        """The charts in a grid, as the content of a file."""
        rows = _in_rows(charts)
        heights = [max(map(_inches_tall, row)) for row in rows]
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # a browser has fonts that we lack
            figure = Figure((_WIDTH_INCHES, sum(heights)), layout="constrained")
            bands = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0]
            cells = [
                axes
                for band, row in zip(bands, rows, strict=True)
                for axes in band.subplots(1, len(row), squeeze=False)[0]
            ]
            scales: dict[str, Axes] = {}  # charts whose x means the same share its scale
            for axes, chart in zip(cells, charts, strict=True):
                if chart.x_label and scales.setdefault(chart.x_label, axes) is not axes:
                    axes.sharex(scales[chart.x_label])
                axes.set(title=chart.title, xlabel=chart.x_label)
                (self._bars if chart.kind == "bars" else self._lines)(axes, chart.points)
            picture = io.BytesIO()
            figure.savefig(picture, format=format, metadata=_METADATA[format], dpi=110)
        return picture.getvalue()

    def _color(self, series: str) -> str:
        return _COLORS[self._places[series] % len(_COLORS)]

    def _bars(self, axes: Axes, points: pl.DataFrame) -> None:
        places = range(len(points))
        colors = list(map(self._color, points["series"]))
        axes.barh(places, points["mean"].to_numpy(), height=0.62, color=colors)
        if "low" in points:
            low, high = points["low"].to_numpy(), points["high"].to_numpy()
            axes.hlines(places, low, high, color=_INK, linewidth=1.2)
        axes.set_yticks(places, list(map(_short, points["x"])))
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=5)
        axes.invert_yaxis()
        axes.axvline(0, color=_INK, linewidth=0.8)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")

    def _lines(self, axes: Axes, points: pl.DataFrame) -> None:
        lines, names = [], []
        for (name,), line in points.group_by("series", maintain_order=True):
            x, color = line["x"].to_list(), self._color(name)
            marker = _MARKERS[self._places[name] // len(_COLORS) % len(_MARKERS)]
            lines += axes.plot(x, line["mean"].to_numpy(), color=color, marker=marker, markersize=4)
            names.append(_short(name))
            if "low" in line:
                low, high = line["low"].to_numpy(), line["high"].to_numpy()
                axes.fill_between(x, low, high, color=color, alpha=0.1, linewidth=0)
        if len(lines) > 1:
            axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.2)
        axes.grid(axis="y")


def _in_rows(charts: Sequence[Chart]) -> list[Sequence[Chart]]:
    """The first row takes the odd ones, since the leading charts deserve the most room."""
    across = 2 if len(charts) == 4 else 3 if len(charts) < 8 else 4
    return [charts[max(end - across, 0) : end] for end in range(len(charts), 0, -across)][::-1]


def _inches_tall(chart: Chart) -> float:
    return 0.9 + 0.24 * len(chart.points) if chart.kind == "bars" else 2.7


def _short(name: str) -> str:
    """Names that differ mostly do so at their ends, so the middle is what goes."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= 30 else f"{name[:15]}…{name[-14:]}"
