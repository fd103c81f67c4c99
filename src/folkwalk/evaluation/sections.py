"""The parts of a document: words, a table and charts."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import polars as pl

from folkwalk.models.base import Model
from folkwalk.tables import TextTable


class Chart(NamedTuple):
    """`points` has the columns `series`, `x` and `mean`, and perhaps `low` and `high`."""

    kind: Literal["bars", "lines"]
    title: str
    points: pl.DataFrame
    x_label: str = ""


class Section(NamedTuple):
    title: str
    note: str
    table: TextTable
    charts: Sequence[Chart] = ()


def settings_section(models: Mapping[str, Model], note: str) -> Section:
    rows = [[name, repr(model)] for name, model in models.items()]
    return Section("Settings", note, TextTable(["model", "settings"], rows, range(2)))


def tabulated(frame: pl.DataFrame, words: int = 1, form: str = ".3f", **forms: str) -> TextTable:
    """The first columns hold words. Numbers are shown in their column's form, or else in `form`."""
    rows = [
        [
            cell if isinstance(cell, str) else figure(cell, forms.get(n, form))
            for n, cell in row.items()
        ]
        for row in frame.iter_rows(named=True)
    ]
    return TextTable(frame.columns, rows, range(words))


def figure(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else figure(p)


def p_clause(p: float | None) -> str:
    return "no test" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
