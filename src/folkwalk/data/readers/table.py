"""A file's rows under our column names, with the way back to where each row stood."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from folkwalk.data.readers.columns import Positions, Role, match_columns
from folkwalk.data.readers.options import ReadOptions
from folkwalk.errors import FolkwalkError, shown

HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Request:
    """One file to read, and what the caller said about it."""

    label: str
    stem: str
    role: Role | None
    options: ReadOptions

    def match(self, names: Sequence[str]) -> Positions:
        return match_columns(names, self.label, self.stem, self.role, self.options)


@dataclass
class Table:
    """Cells as the file had them. Whoever interprets them adds to `remarks`."""

    request: Request
    format: str
    names: Sequence[str]  # all of the file's columns
    positions: Positions
    cells: pl.DataFrame
    locate: Callable[[int], str]  # from a row of `cells` to "line 12"
    remarks: list[str] = field(default_factory=list)
    # Files with semicolons mostly come from places where 1.234 is a thousand and more.
    may_group_with_points: bool = False
    threshold: float | None = None  # the lowest good rating, once ratings have been read

    def keep(self, wanted: pl.Series) -> None:
        """Drop the other rows, and go on naming the rest by their place in the file."""
        rows, locate = wanted.arg_true(), self.locate
        self.cells = self.cells.filter(wanted)
        self.locate = lambda row: locate(rows[row])

    def leave_out(self, unwanted: pl.Series, what: str) -> None:
        if count := unwanted.sum():
            self.keep(~unwanted)
            self.remarks.append(f"{what} left out: {count:,}")

    def refuse(self, column: str, bad: pl.Series, cure: str) -> None:
        """Raise for the first bad row, if there is one."""
        if not bad.any():
            return
        rows = bad.arg_true()
        name = self.names[self.positions[column]]
        others = f" ({len(rows):,} such rows)" if len(rows) > 1 else ""
        raise FolkwalkError(
            f"{self.request.label}, {self.locate(rows[0])}: {name} is "
            f"{_quote(self.cells[column][rows[0]])}{others}; {cure}"
        )


def _quote(cell: object) -> str:
    if cell is None:
        return "empty"
    return shown(str(cell.to_list() if isinstance(cell, pl.Series) else cell))


def trimmed(text: pl.Series) -> pl.Series:
    """Without padding, and null where nothing else is left."""
    return _empty_as_null(text.str.strip_chars())


def _empty_as_null(text: pl.Series) -> pl.Series:
    empty = text == ""
    return text.set(empty, None) if empty.any() else text


def grid_table(
    request: Request,
    format: str,
    header: Sequence[str] | None,
    body: pl.DataFrame,
    locate: Callable[[int], str],
) -> Table:
    """A table from the text cells of a delimited file or a sheet."""
    names = [name.strip() for name in header or []]
    names += [f"column {place}" for place in range(len(names), body.width)]
    positions = request.match(names)
    cells = body.select(**{name: pl.nth(at).str.strip_chars() for name, at in positions.items()})
    cells = pl.DataFrame(list(map(_empty_as_null, cells)))
    table = Table(request, format, names, positions, cells, locate)

    key = "item" if "item" in positions else "user"
    if cells[key].has_nulls():
        filled = pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False))
        table.keep(body.select(filled).to_series())
    if header and (table.cells[key] == names[positions[key]]).any():
        # Files that were joined end to end keep each one's header.
        same = [pl.col(name).eq_missing(names[place]) for name, place in positions.items()]
        table.leave_out(table.cells.select(pl.all_horizontal(same)).to_series(), "repeated headers")
    return table
