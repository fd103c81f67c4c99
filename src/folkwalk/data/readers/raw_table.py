"""A file's rows under our column names, with the way back to where each row stood."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from folkwalk.data.attributes import PREFIX
from folkwalk.data.normaliser import normalised_column
from folkwalk.data.raw import Notation, RawColumn, trimmed
from folkwalk.data.readers import limits
from folkwalk.data.readers.columns import Positions, match_columns
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.schema import TableName
from folkwalk.data.usual_names import FIELDS, plain_kind, simplify

HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Request:
    """One file to read, and what the caller said about it."""

    label: str
    stem: str
    role: TableName | None
    options: ReadOptions
    is_published: bool = False  # then its spare columns are known to be of no use
    owner: str = ""  # whose it is, should it be one person's

    def match(self, names: Sequence[str]) -> Positions:
        found = match_columns(names, self.label, self.stem, self.role, self.options)
        return {f: at for f, at in found.items() if not (self.is_published and PREFIX in f)}


@dataclass
class Heading:
    """What is known of a table before its cells are fetched, and after they are freed."""

    request: Request
    names: Sequence[str]  # all of the file's columns
    positions: Positions

    def name_of(self, field: str) -> str:
        return simplify(self.names[self.positions[field]]) if field in self.positions else ""

    @property
    def plain_kind(self) -> str | None:
        """What the rows of a log are, to judge by its name and those of its columns."""
        return plain_kind(self.request.stem, self.name_of("weight"), self.names)

    def takes(self, field: str, column: str | int) -> bool:
        if isinstance(column, int):
            return self.positions.get(field) == column
        return self.name_of(field) == simplify(column) != ""


@dataclass
class RawTable(Heading):
    """Cells as the file had them. Whoever interprets them adds to `remarks`."""

    format: str
    cells: pl.DataFrame
    locate: Callable[[int], str]  # from a row of `cells` to "line 12"
    remarks: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    may_group_with_points: bool = False
    is_personal: bool = False
    is_trimmed: bool = False

    def give_to_owner(self) -> None:
        """One person's export has no user column."""
        owner = self.request.owner
        self.cells, self.is_personal = self.cells.with_columns(user=pl.lit(owner)), True
        self.remarks.append(f"the saves of {owner}")
        self.ignore("description", *self.attributes)

    @property
    def attributes(self) -> list[str]:
        return [name for name in self.positions if name.startswith(PREFIX)]

    def ignore(self, *fields: str) -> None:
        self.cells = self.cells.select(cells for cells in self.cells if cells.name not in fields)
        self.positions = {name: at for name, at in self.positions.items() if name not in fields}

    def keep(self, wanted: pl.Series) -> None:
        """Drop the other rows, and go on naming the rest by their place in the file."""
        rows, locate = wanted.arg_true(), self.locate
        self.cells = self.cells.filter(wanted)
        self.locate = lambda row: locate(rows[row])

    def leave_out(self, unwanted: pl.Series, what: str) -> None:
        if count := unwanted.sum():
            self.keep(~unwanted)
            self.set_aside.append(f"{what} left out: {count:,}")

    def raw(self, field: str) -> RawColumn:
        options, label, locate = self.request.options, self.request.label, self.locate
        return RawColumn(
            self.names[self.positions[field]] if field in self.positions else field,
            self.cells[field],
            lambda row: f"{label}, {locate(row)}",
            Notation(options.decimal, options.date_format, self.may_group_with_points),
            self.remarks,
            self.is_trimmed,
        )

    def column(self, field: str) -> pl.Series:
        """The cells in the schema's type, under the schema's name."""
        return normalised_column(FIELDS[field], self.raw(field))

    def check_shapes(self) -> None:
        """Every cell must be one value of a sane size; only tags come in lists."""
        for cells in self.cells:
            refuse = self.raw(cells.name).refuse
            if cells.dtype == pl.String and cells.estimated_size() > limits.CELL_BYTES:
                rule = f"a cell may hold {limits.CELL_BYTES:,} bytes at most"
                refuse(cells.str.len_bytes() > limits.CELL_BYTES, rule)
            elif cells.name == "description" and cells.dtype == pl.List(pl.String):
                self.cells = self.cells.with_columns(cells.list.join(" "))
            elif cells.dtype == pl.List and cells.name in FIELDS.keys() - {"tag", "tags", "genres"}:
                refuse(cells.list.len() > 1, "it must be one value, not a list")
                self.cells = self.cells.with_columns(cells.list.first())


def grid_table(
    request: Request,
    format: str,
    header: Sequence[str] | None,
    body: pl.DataFrame,
    locate: Callable[[int], str],
) -> RawTable:
    """A table from the text cells of a delimited file or a sheet."""
    names = [name.strip() for name in header or []]
    names += [f"column {place}" for place in range(len(names), body.width)]
    positions = request.match(names)
    cells = pl.DataFrame({name: trimmed(body.to_series(at)) for name, at in positions.items()})
    table = RawTable(request, names, positions, format, cells, locate, is_trimmed=True)

    key = "item" if "item" in positions else next(iter(positions))
    if cells[key].has_nulls():
        filled = pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False))
        table.keep(body.select(filled).to_series())
    if header and (table.cells[key] == names[positions[key]]).any():
        # Files that were joined end to end keep each one's header.
        same = [pl.col(name).eq_missing(names[place]) for name, place in positions.items()]
        table.leave_out(table.cells.select(pl.all_horizontal(same)).to_series(), "repeated headers")
    return table
