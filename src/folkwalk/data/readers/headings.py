"""The checks on columns that can only be made once every file has been seen."""

from collections.abc import Sequence
from typing import NamedTuple

from folkwalk.data.raw import column_option
from folkwalk.data.readers.columns import Positions, missing_column, simplify, stated_columns
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.schema import TableName
from folkwalk.errors import FolkwalkError


class Heading(NamedTuple):
    """What is remembered of a table after its cells are freed."""

    label: str
    role: TableName | None
    names: Sequence[str]
    positions: Positions

    def takes(self, field: str, column: str | int) -> bool:
        place = self.positions.get(field)
        if place is None or isinstance(column, int):
            return place == column
        return simplify(self.names[place]) == simplify(column)


def check_headings(headings: list[Heading], options: ReadOptions) -> None:
    """Each stated column must be in some file, and users must not hide in an ignored column."""
    for field, column in stated_columns(options).items():
        if headings and column is not None and not any(h.takes(field, column) for h in headings):
            raise FolkwalkError(
                f"No file has the column in {column_option(field, column)}. "
                f"{headings[0].label} has {', '.join(map(repr, headings[0].names[:12]))}."
            )
    if not any("user" in heading.positions for heading in headings):
        for label, role, names, positions in headings:
            if role is None and len(set(positions.values())) < sum(map(bool, names)):
                raise missing_column("user", names, label)
