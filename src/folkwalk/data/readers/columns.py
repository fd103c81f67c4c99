"""Which of a file's columns is which, by their usual names or by the caller's word."""

import re
from collections.abc import Sequence

from folkwalk.data import usual_names as usual
from folkwalk.data.attributes import PREFIX
from folkwalk.data.raw import column_option, option
from folkwalk.data.readers import limits
from folkwalk.data.readers.options import ReadOptions
from folkwalk.data.schema import ALSO_ATTRIBUTES, MARKS, ROW_MARKS, SCHEMA, THINGS, TableName, each
from folkwalk.data.usual_names import FIELDS, GROUPS, KNOWN, LIKELY, names_things, simplify
from folkwalk.errors import FolkwalkError

Positions = dict[str, int]  # our name for a column, and its place in the file

_TAGS = {"tag", "tags", "genres"}
_MARKS = {mark.field for mark in ROW_MARKS}
_FIELDS_OF: dict[TableName | None, set[str]] = {
    None: set(FIELDS),
    "saves": set(FIELDS) - {"friend"},
    "tags": set(FIELDS) - {"friend"},
    "friends": {column.field for column in SCHEMA["friends"]} | _MARKS,
    "items": {column.field for column in SCHEMA["items"]} | _MARKS | _TAGS,
}
_FIELD_NAMED = {simplify(name): field for field, of in FIELDS.items() for name in (field, of.name)}
_SHOWN_COLUMNS = 12


def stated_columns(options: ReadOptions) -> dict[str, str | int | None]:
    """The caller's `columns`, under our names. Digits are a position."""
    stated: dict[str, str | int | None] = {}
    for name, column in (options.columns or {}).items():
        field = _FIELD_NAMED.get(simplify(str(name)))
        if field is None:
            raise FolkwalkError(
                f'columns= (--column) names "{name}". Put one of {", ".join(FIELDS)} '
                f"first and the file's column second, as in {column_option('user', 'member')}."
            )
        if field in stated or isinstance(column, list | tuple):
            raise FolkwalkError(f"columns= (--column) gives {field} twice. Give it one column.")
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
    known = KNOWN | {"id", "name"} | {simplify(name) for name in stated if isinstance(name, str)}
    # Positions are for files with no header, so only their first row may turn out to be one.
    for index, row in enumerate(rows[:1] if fewest_columns(options) else rows):
        if len(known.intersection(map(simplify, row))) >= 2:
            return index
    return 0 if fewest_columns(options) and _has_words_over_numbers(rows) else None


def _has_words_over_numbers(rows: Sequence[Sequence[str]]) -> bool:
    columns = zip(*(row for row in rows if any(row)), strict=False)
    digits = [[cell.strip().replace(".", "").isdigit() for cell in cells] for cells in columns]
    words = not any(column[0] for column in digits)
    return words and sum(len(column) > 1 and all(column[1:]) for column in digits) >= 2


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
        for group in (group for group in groups if not group.isdisjoint(simple)):
            places = [i for i, name in enumerate(simple) if name in group]
            places = [place for place in places if place not in found.values()]
            if len(places) > 1:
                first, second = (names[place] for place in places[:2])
                choices = places[:2] if first == second else [first, second]
                raise FolkwalkError(
                    f'{label}: both "{first}" and "{second}" could be the {field}. '
                    f"Choose with {' or '.join(column_option(field, one) for one in choices)}."
                )
            if places:
                found[field] = places[0]
                return

    def ending(field: str) -> set[str]:
        return {name for name in simple if name.endswith(usual.ENDINGS[field])}

    claim("user", *GROUPS["user"], ending("user"), *GROUPS["session"])
    claim("friend", *GROUPS["friend"])
    # Beside a user, a bare `id` numbers the rows and a bare `name` may be the user's.
    catalogue = "user" not in found and role != "saves"
    titled = "title" in simple and not ({*simple} & usual.OWN_NOTES and usual.among("time", simple))
    catalogue &= role == "items" or titled or names_things(stem)
    claim("item", *GROUPS["item"][:3], {"id"} if catalogue else set(), *GROUPS["item"][3:])
    if not found and len(numbers := {"tagid", "id"} & set(simple)) == 1:
        claim("tag", *GROUPS["tag"][:-1], {"name"} if "tag" in stem.lower() else set())
        if "tag" in found and not ending("item") and not GROUPS["url"][0] & set(simple):
            return found | {"tag number": simple.index(numbers.pop())}
    # What else stands on an order's line, such as its tags, is about the order or the customer.
    is_order = any(map(usual.OF_AN_ORDER.match, simple))
    unwanted = {"tag", "tags"} if is_order else set()
    if "user" in found or is_order:  # a description beside a person is their review or their note
        unwanted.add("description")
    if "user" not in found:  # a catalogue's label is an attribute
        unwanted |= {mark.field for mark in MARKS} - _MARKS
    elif usual.plain_kind(stem, "".join(usual.among("weight", simple)), names) == "purchase":
        unwanted |= {"tag", "tags"}
    for field in (field for field in GROUPS if field not in unwanted):
        claim(field, *GROUPS[field])
    claim("title", {"itemname", "lineitemname", "prodname", *each(THINGS, "name").split()})
    claim("title", {"description"} if is_order else {"name"} if "user" not in found else set())
    claim("private", ending("private") if "user" in found else set())
    claim("available", {"active", "isactive"} if "user" not in found else set())
    if not found.keys() & {"item", "url", "title"}:
        claim("item", ending("item"), usual.RARER_ITEMS, {"itemdescription"})
    if "user" in found and len(dated := set(filter(usual.WHEN_DONE.fullmatch, simple))) == 1:
        claim("time", dated)
    if "item" not in found:
        claim("url", ending("url"))
    for stand_in in ("url", "title"):
        if stand_in in found and "friend" not in found:
            found.setdefault("item", found[stand_in])
    found = _usable(found, names, label, stem, role)
    if found.keys() & {"user", "tag"} or role in ("saves", "tags") or is_order:
        return found
    taken = {at for field, at in found.items() if field not in ALSO_ATTRIBUTES}
    kept = [usual.attribute_name(n, include_private=options.include_private) for n in names]
    spare = [(PREFIX + name, at) for at, name in enumerate(kept) if name and at not in taken]
    return found | dict(spare[: limits.ATTRIBUTES])


def spare_names(names: Sequence[str], found: Positions) -> list[str]:
    """The columns that are none of ours, though they may be attributes."""
    taken = {at for field, at in found.items() if not field.startswith(PREFIX)}
    return [simplify(name) for at, name in enumerate(names) if name and at not in taken]


def is_personal(names: Sequence[str], found: Positions, stem: str, role: TableName | None) -> bool:
    """Whether a table with no user column is one person's export, and not a catalogue."""
    spare = spare_names(names, found)
    if "user" in found or "item" not in found or any(map(LIKELY["user"].search, spare)):
        return False
    if role is not None:
        return role == "saves" and (not spare or bool(found.keys() & {"title", "url"}))
    own_rating = "rating" in found and simplify(names[found["rating"]]).startswith(("my", "your"))
    kept = found["item"] == found.get("url") or not usual.OWN_NOTES.isdisjoint(spare)
    kept &= "time" in found and "available" not in found
    return own_rating or (kept and not names_things(stem))


def _usable(
    found: Positions, names: Sequence[str], label: str, stem: str, role: TableName | None
) -> Positions:
    """The columns that the file's role has a use for."""
    if "event" not in found or "rating" in found:
        found.pop("value", None)
    if is_personal(names, found, stem, role):
        return found
    simple = set(map(simplify, names))
    described = names_things(stem) or found.get("title") not in (None, found.get("item"))
    described |= bool(simple & usual.TRAITS) and not any(map(LIKELY["user"].search, simple))
    described &= not any(map(usual.OF_AN_ORDER.match, simple))
    if role is None and "friend" in found and "item" not in found:
        role = "friends"
    elif role in (None, "tags") and "user" not in found and (described or found.keys() & _TAGS):
        # Any rating or count here is the item's own average or total.
        found = {field: at for field, at in found.items() if field in _FIELDS_OF["items"]}
    found = {field: place for field, place in found.items() if field in _FIELDS_OF[role]}

    needed = ["user", "friend"] if role == "friends" else ["item"]
    # Items beside nothing but unknown columns are more likely saves than a catalogue.
    bare = role is None and found.keys() <= {"item", "time", "event"} and len(names) > len(found)
    if role == "saves" or (bare and not described) or found.keys() & {"weight", "rating"}:
        needed.append("user")
    if role == "tags" and not found.keys() & {"tags", "genres"}:
        needed.append("tag")
    if "item" in found and "friend" in found:
        del found["friend"]  # whom an item was shared with is not a friendship
    for field in needed:
        if field not in found:
            is_other = field == "item" and bool(names) and usual.lists_other_things(stem, names)
            raise missing_column(field, names, label, is_other)
    return found


class OtherTable(FolkwalkError):
    """A list of other things than items, such as aisles or people, which a folder may hold."""


def missing_column(
    field: str, names: Sequence[str], label: str, is_other: bool = False
) -> FolkwalkError:
    hint = LIKELY.get(field, re.compile(field))
    likely = sorted(names, key=lambda name: not hint.search(simplify(name)))
    shown = ", ".join(repr(name[:40]) for name in likely[:_SHOWN_COLUMNS])
    more = f" and {len(names) - _SHOWN_COLUMNS} more" if len(names) > _SHOWN_COLUMNS else ""
    return (OtherTable if is_other else FolkwalkError)(
        f"{label}: no {field} column among {shown}{more}. Name it with {column_option(field)}, "
        f"give positions from 0 if there is no header, or check {option('separator')}."
    )
