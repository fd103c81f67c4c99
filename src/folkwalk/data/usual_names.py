"""What columns and tables are called elsewhere, and what those names say of them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from folkwalk.data.normaliser import as_kind
from folkwalk.data.schema import MARKS, NUMBERED, QUANTITIES, SCHEMA, THINGS, Column, each

_TAG_LISTS = "taglist tagnames keywords hashtags labels topics bookshelves shelves"
_FILES_OWN = (
    Column("tags", "text", usual_names=("tags", _TAG_LISTS)),
    Column("genres", "text", usual_names=("genres", "genre")),
    Column("value", "number", "A rating event's rating", usual_names=("eventvalue", "value")),
)
#: The columns that a file can have: the schema's, and those that are turned into them.
FIELDS: dict[str, Column] = {}
for _column in chain(*SCHEMA.values(), MARKS, _FILES_OWN):
    FIELDS.setdefault(_column.field, _column)
GROUPS = {
    field: [set(group.split()) for group in column.usual_names or [field]]
    for field, column in FIELDS.items()
}
KNOWN = set[str]().union(*chain(*GROUPS.values()))
_TYPED = re.compile(r":(token|float)(_seq)?$")
_NOT_OF_A_NAME = re.compile(rf"\(\d+ ?(-|–|to) ?\d+\)|{_TYPED.pattern}|\.\$\w+$|[\W_]")
# Failing any usual name, one that ends like this will do.
ENDINGS = {
    "user": ("userid", "customerid"),
    "item": tuple(each(f"item {THINGS}", "id").split()),
    "url": ("uri", "permalink"),
    "private": ("private",),
}
#: Tried only where a file has no usual name for its item, nor a title or an address.
RARER_ITEMS = {
    *each("app course lesson listing hotel restaurant work beer wine podcast", "id").split(),
    *each("episode job news story offer deal repo photo title series program", "id").split(),
    *(noun + ending for noun in ("item", *THINGS.split()) for ending in NUMBERED),
}
WHEN_DONE = re.compile(
    r"(t|(last)?(watch|view|play|listen|read|click|visit|checkout|loan|action|interaction)(ed)?)"
    r"(date|dat|dt|datetime|timestamp)"
)
OF_AN_ORDER = re.compile(r"(order|invoice)(id|no|number|name)?$|lineitem|subtotal|financialstatus")
_PLAIN_KINDS = {
    "play": "(play|listen|scrobble)(s|count)|userartists",
    "view": "(page)?views",
    "click": "clicks",
    "cart": "(cart|basket)s?",
    "save": "wishlists?",
    "purchase": "orders?|purchases|sales",
}
LIKELY = {
    "user": re.compile(r"user|mail|customer|member|owner|client|buyer|^who$|^by$|by$"),
    "item": re.compile(r"item|product|sku|code|title|name|id$"),
}
_CATALOGUE = re.compile(
    rf"\b((item|{THINGS.replace(' ', '|')})(s|$| export| feed| metadata)|catalog(ue)?|inventory)\b"
)
OWN_NOTES = {"note", "notes", "folder", "favorite", "unread", "readstatus"}
TRAITS = {"category", "categories", "categoryid", "brand", "genre", "author", "description"}
# An attribute can be probed through rules, so a site's books and its people are not swept in.
_CONFIDENTIAL = re.compile(
    r"\b(e ?mail|phone|password|token|secret|session|ip"
    r"|costs?|margin|profit|wholesale|internal|private|notes?)\b"
)
_UNNAMED = re.compile(r"(column|unnamed:) \d+|")


@lru_cache(maxsize=1024)
def simplify(name: str) -> str:
    """`User ID`, `userId` and `user_id:token` are one name, as are `Rating` and `Rating (1-5)`."""
    return _NOT_OF_A_NAME.sub("", name).casefold()


def among(field: str, names: Iterable[str]) -> list[str]:
    """Those of these simplified names that our column usually has."""
    return [name for name in names if any(name in group for group in GROUPS[field])]


def names_things(stem: str) -> bool:
    """Whether a file or table is named as a catalogue is."""
    return bool(_CATALOGUE.search(as_kind(stem) or ""))


def plain_kind(stem: str, weight: str, names: Iterable[str]) -> str | None:
    """The kind of event that a log's name, its weights' or its other columns' suggests."""
    for name in (weight, simplify(stem), *reversed((as_kind(stem) or "").split())):
        if found := [kind for kind, pattern in _PLAIN_KINDS.items() if re.fullmatch(pattern, name)]:
            return found[0]
    # A column that is just called "order" may be a place in a list.
    is_order = any(OF_AN_ORDER.match(name) for name in {*map(simplify, names)} - {"order"})
    return "purchase" if is_order or weight in QUANTITIES.split() else None


def attribute_name(name: str, *, include_private: bool) -> str | None:
    """None for a column that has no name, has one of ours, or looks confidential."""
    name = _TYPED.sub("", name)
    if _UNNAMED.fullmatch(name.lower()) or any(name == each.name for each in SCHEMA["items"]):
        return None
    is_secret = _CONFIDENTIAL.search(as_kind(name) or "") or simplify(name) in GROUPS["user"][0]
    return name if include_private or not is_secret else None


def lists_other_things(stem: str, names: Sequence[str]) -> bool:
    """Such a list is named for its first column: `aisles` for `aisle_id`."""
    noun, words = simplify(names[0]).removesuffix("id"), (as_kind(stem) or "").split()
    # After "user" may come what they did, as in user_ratings.
    words = words[-1:] if among("user", map(simplify, names)) and "dataset" not in words else words
    is_named = len(noun) > 2 and any(word.startswith(noun[:-1]) for word in words)
    return is_named and not OF_AN_ORDER.match(noun)
