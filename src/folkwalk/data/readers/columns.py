"""Which of a file's columns is which, by their usual names or by the caller's word."""

import re
from collections.abc import Sequence
from typing import Literal

from folkwalk.data.readers.options import ReadOptions, column_option, option
from folkwalk.errors import FolkwalkError

Role = Literal["saves", "tags", "friends", "items"]
ROLES: tuple[Role, ...] = ("saves", "tags", "friends", "items")
Positions = dict[str, int]  # our name for a column, and its place in the file

_PEOPLE = "member customer person visitor account reader listener viewer profile follower"
_THINGS = (
    "product movie film artist track song album book article post page video game "
    "question paper resource document content recipe place venue business anime show"
)
_URLS = "url href link uri"
_DONE = "read rated played watched viewed ordered purchased reviewed tagged"
_ACTS = "order purchase review rating event transaction invoice"
_OTHERS = "friend followee followed following contact"


def _each(nouns: str, ending: str) -> str:
    return " ".join(noun + ending for noun in nouns.split())


# For each of our columns, groups of usual names. The first group that a file has a name from wins.
_USUAL_NAMES = {
    "user": [
        "userid",
        "user",
        f"uid {_each(_PEOPLE, 'id')}",
        f"username login {_PEOPLE}",
        _each(_PEOPLE, "name"),
    ],
    "item": [
        "itemid",
        "item",
        f"iid {_each(_THINGS, 'id')}",
        "sku isbn asin doi",
        f"itemname {_THINGS} {_each(_THINGS, 'name')}",
    ],
    "friend": [_each(_OTHERS, "id"), f"follows friendname {_OTHERS}"],
    "tag": ["tag", "tagname tagvalue keyword hashtag", "tagid"],
    "tags": ["tags", "taglist keywords hashtags labels topics bookshelves shelves"],
    "genres": ["genres", "genre"],
    "weight": ["weight", "plays playcount listens listencount count quantity qty", "clicks views"],
    "rating": [
        "rating",
        f"stars userrating myrating yourrating {_each(_THINGS, 'rating')}",
        "starrating reviewrating overallrating ratingvalue reviewscore userscore myscore",
        "ratings score overall",
    ],
    "time": [
        "timestamp",
        "datetime",
        "date",
        "time",
        "createdat created savedat addedat added dateadded adddate timeadded ts eventtime when",
        f"{_each(_DONE, 'at')} {_each(_DONE, 'on')} {_each(_ACTS, 'date')} "
        + " ".join(f"date{done}" for done in _DONE.split()),
    ],
    "title": ["title", f"itemtitle {_each(_THINGS, 'title')}"],
    "url": ["url", _URLS],
    "available": ["available", "isavailable instock"],
    "private": ["private", "isprivate"],
}
_NOT_OF_A_NAME = re.compile(r"\(\d+ ?(-|–|to) ?\d+\)|[\W_]")
_GROUPS = {field: [set(g.split()) for g in groups] for field, groups in _USUAL_NAMES.items()}
_KNOWN = set[str]().union(*(group for groups in _GROUPS.values() for group in groups))
_FIELD_NAMES = {field: field for field in _USUAL_NAMES} | {
    "userid": "user",
    "itemid": "item",
    "friendid": "friend",
    "timestamp": "time",
}
_FIELDS_OF: dict[Role | None, set[str]] = {
    None: set(_USUAL_NAMES),
    "saves": set(_USUAL_NAMES) - {"friend"},
    "tags": set(_USUAL_NAMES) - {"friend"},
    "friends": {"user", "friend", "private"},
    "items": set(_USUAL_NAMES) - {"user", "friend", "weight", "rating"},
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
    names: Sequence[str], label: str, stem: str, role: Role | None, options: ReadOptions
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
        or simplify(stem) in _each(f"item {_THINGS}", "s").split()
    )
    claim("item", *_GROUPS["item"][:3], {"id"} if catalogue else set(), *_GROUPS["item"][3:])
    for field, groups in _GROUPS.items():
        claim(field, *groups)
    claim("title", {"itemname", *_each(_THINGS, "name").split()})
    if "user" not in found:
        claim("title", {"name"})
    for stand_in in ("url", "title"):
        if stand_in in found and "friend" not in found:
            found.setdefault("item", found[stand_in])
    return _usable(found, names, label, role)


def _usable(found: Positions, names: Sequence[str], label: str, role: Role | None) -> Positions:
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
