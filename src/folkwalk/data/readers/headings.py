"""The checks on columns that can only be made once every file has been seen."""

from collections.abc import Mapping
from itertools import permutations

from folkwalk.data.raw import column_option
from folkwalk.data.readers.columns import missing_column, spare_names, stated_columns
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.readers.raw_table import Heading
from folkwalk.data.usual_names import names_things, simplify
from folkwalk.errors import FolkwalkError

_FOR_ONE_FILE = (
    'Name the columns for one file, as in columns={"FILE": {"item": 0}} (--column FILE:item=0).'
)


def check_headings(headings: list[Heading], options: ReadOptions) -> None:
    """Each stated column must be in some file, and must not be forced on the wrong one."""
    shared = options.for_file()
    scopes = {key: own for key, own in (options.columns or {}).items() if isinstance(own, Mapping)}
    for name, own in scopes.items():
        if not (among := [each for each in headings if each.request.options.columns is own]):
            raise FolkwalkError(f'columns= (--column) names the file "{name}", which is not read.')
        _check_stated(among, among[0].request.options)
    _check_stated(headings, shared)
    alike = [each for each in headings if each.request.options.columns == shared.columns]
    shapes = {(each.request.role, *each.names): each for each in alike}
    for field, column in stated_columns(shared).items():
        for one, other in permutations(shapes.values(), 2) if column is not None else ():
            if one.takes(field, column) and _is_forced(one, other, field, column):  # type: ignore[arg-type]
                raise FolkwalkError(
                    f"{column_option(field, column)} applies to {one.request.label}, but "
                    f"{other.request.label} has other columns. {_FOR_ONE_FILE}"
                )


def _check_stated(headings: list[Heading], options: ReadOptions) -> None:
    for field, column in stated_columns(options).items():
        if headings and column is not None and not any(h.takes(field, column) for h in headings):
            raise FolkwalkError(
                f"No file has the column in {column_option(field, column)}. "
                f"{headings[0].request.label} has {', '.join(map(repr, headings[0].names[:12]))}."
            )


def _is_forced(one: Heading, other: Heading, field: str, column: str | int) -> bool:
    """Whether `one` would get other ids than those by which `other` refers to its rows."""
    if isinstance(column, int):
        return one.request.role == other.request.role and len(one.names) != len(other.names)
    theirs = other.name_of(field)
    is_key = field in ("user", "item") and theirs != one.name_of(field)
    return is_key and any(simplify(name) == theirs != "" for name in one.names)


def check_users(headings: list[Heading]) -> None:
    """Where no file has users, they may hide in a column that was not recognised."""
    for each in (each for each in headings if each.request.role is None):
        if not names_things(each.request.stem) and spare_names(each.names, each.positions):
            raise missing_column("user", each.names, each.request.label)
