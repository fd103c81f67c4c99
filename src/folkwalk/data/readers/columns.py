"""Which of a file's columns is which, by their usual names or by the caller's word."""

import re
from collections.abc import Sequence

from folkwalk.data.raw import column_option, option
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.schema import SCHEMA, THINGS, Column, TableName, each
from folkwalk.errors import FolkwalkError

Positions = dict[str, int]  # our name for a column, and its place in the file

#: The columns that a file can have: the schema's, and those that are turned into them.
#: Where two tables share a name, the earlier one has the usual names.
FIELDS = {column.field: column for table in reversed(SCHEMA.values()) for column in table} | {
    "tags": Column(
        "tags",
        "text",
        usual_names=("tags", "taglist keywords hashtags labels topics bookshelves shelves"),
    ),
    "genres": Column("genres", "text", usual_names=("genres", "genre")),
    "private": Column("private", "flag", usual_names=("private", "isprivate")),
}
_USUAL_NAMES = {field: column.usual_names or (field,) for field, column in FIELDS.items()}
_NOT_OF_A_NAME = re.compile(r"\(\d+ ?(-|–|to) ?\d+\)|[\W_]")
_GROUPS = {field: [set(g.split()) for g in groups] for field, groups in _USUAL_NAMES.items()}
_KNOWN = set[str]().union(*(group for groups in _GROUPS.values() for group in groups))
_FIELD_NAMES = {field: field for field in _USUAL_NAMES} | {
    "userid": "user",
    "itemid": "item",
    "friendid": "friend",
    "timestamp": "time",
}
_FIELDS_OF: dict[TableName | None, set[str]] = {
    None: set(_USUAL_NAMES),
    "saves": set(_USUAL_NAMES) - {"friend"},
    "tags": set(_USUAL_NAMES) - {"friend"},
    "friends": {"private", *(column.field for column in SCHEMA["friends"])},
    "items": set(_USUAL_NAMES) - {"user", "friend", "weight", "rating", "event"},
}


def simplify(name: str) -> str:
    """`User ID`, `userId` and `user_id` are one name, as are `Rating` and `Rating (1-5)`."""
    return _NOT_OF_A_NAME.sub("", name).casefold()


def stated_columns(options: ReadOptions) -> dict[str, str | int | None]:
    """The caller's `columns`, under our names. Digits are a position."""
    stated: dict[str, str | int | None] = {}
    for name, column in (options.columns or {}).items():
        field = _FIELD_NAMES.get(simplify(str(name)))
        if field is None:
            raise FolkwalkError(
                f'columns= (--column) names "{name}". Put one of {", ".join(_USUAL_NAMES)} '
                f"first and the file's column second, as in {column_option('user', 'member')}."
            )
        text = "" if column is None else str(column)
        stated[field] = int(text) if text.isdecimal() else text or None
    return stated


def fewest_columns(options: ReadOptions) -> int:
    """How wide a file must be to have every position given; 0 if none is."""
    places = [place for place in stated_columns(options).values() if isinstance(place, int)]
    return max(places, default=-1) + 1


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """The first row that reads as column names, below any title or export details."""
    stated = stated_columns(options).values()
    known = _KNOWN | {"id", "name"} | {simplify(name) for name in stated if isinstance(name, str)}
    # Positions are for files with no header, so only their first row may turn out to be one.
    for index, row in enumerate(rows[:1] if fewest_columns(options) else rows):
        if len(known.intersection(map(simplify, row))) >= 2:
            return index
    return None


def below_title(rows: Sequence[Sequence[str]]) -> int:
    """Where no name is known: the first row that has something, but for a title of one cell."""
    filled = {
        at: count for at, row in enumerate(rows) if (count := sum(map(bool, map(str.strip, row))))
    }
    wide = [at for at, count in filled.items() if count > 1]
    return wide[0] if 2 * len(wide) > len(filled) else min(filled, default=0)


def match_columns(
    names: Sequence[str], label: str, stem: str, role: TableName | None, options: ReadOptions
) -> Positions:
    """Where each of our columns is. Raises unless they make up a table that we can use."""
    simple = [simplify(name) for name in names]
    stated = stated_columns(options)
    found: Positions = {}
    for field, column in stated.items():
        if isinstance(column, int) and column < len(names):
            found[field] = column
        elif isinstance(column, str) and column in names:
            found[field] = names.index(column)
        elif isinstance(column, str) and simplify(column) in simple:
            found[field] = simple.index(simplify(column))
    found = {field: place for field, place in found.items() if field in _FIELDS_OF[role]}

    def claim(field: str, *groups: set[str]) -> None:
        if field in found or field not in _FIELDS_OF[role] or stated.get(field, "") is None:
            return
        for group in groups:
            places = [i for i, name in enumerate(simple) if name in group]
            places = [place for place in places if place not in found.values()]
            if len(places) > 1:
                first, second = (names[place] for place in places[:2])
                raise FolkwalkError(
                    f'{label}: both "{first}" and "{second}" could be the {field}. '
                    f"Choose with {column_option(field, first)}."
                )
            if places:
                found[field] = places[0]
                return

    claim("user", *_GROUPS["user"])
    claim("friend", *_GROUPS["friend"])
    # Beside a user, a bare `id` numbers the rows and a bare `name` may be the user's.
    catalogue = "user" not in found and (
        role == "items"
        or "title" in simple
        or simplify(stem) in each(f"item {THINGS}", "s").split()
    )
    claim("item", *_GROUPS["item"][:3], {"id"} if catalogue else set(), *_GROUPS["item"][3:])
    for field, groups in _GROUPS.items():
        claim(field, *groups)
    claim("title", {"itemname", *each(THINGS, "name").split()})
    if "user" not in found:
        claim("title", {"name"})
    for stand_in in ("url", "title"):
        if stand_in in found and "friend" not in found:
            found.setdefault("item", found[stand_in])
    return _usable(found, names, label, role)


def _usable(
    found: Positions, names: Sequence[str], label: str, role: TableName | None
) -> Positions:
    """The columns that the file's role has a use for."""
    if role is None and "friend" in found and "item" not in found:
        role = "friends"
    elif (
        role is None and "user" not in found and found.get("title") not in (None, found.get("item"))
    ):
        role = "items"  # any rating or count here is the item's own average or total
    found = {field: place for field, place in found.items() if field in _FIELDS_OF[role]}
    if role == "tags" and "user" not in found:
        found = {field: at for field, at in found.items() if field not in ("weight", "rating")}

    needed = ["user", "friend"] if role == "friends" else ["item"]
    # Items beside nothing but unknown columns are more likely saves than a catalogue.
    bare = role is None and found.keys() <= {"item", "time"} and len(names) > len(found)
    if role == "saves" or bare or found.keys() & {"weight", "rating"}:
        needed.append("user")
    if role == "tags" and not found.keys() & {"tags", "genres"}:
        needed.append("tag")
    if "item" in found and "friend" in found:
        del found["friend"]  # whom an item was shared with is not a friendship
    for field in needed:
        if field not in found:
            raise missing_column(field, names, label)
    return found


def missing_column(field: str, names: Sequence[str], label: str) -> FolkwalkError:
    shown = ", ".join(repr(name[:40]) for name in names[:12])
    return FolkwalkError(
        f"{label}: no {field} column among {shown}. Name it with {column_option(field)}, give "
        f"positions from 0 if there is no header, or check {option('separator')}."
    )
