"""A dataset as integers: all that the graph and the models ever see of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from folkwalk.data.texts import Texts

Codes = NDArray[np.int32]
Times = NDArray[np.int64]  # microseconds since 1970, UTC
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

NOBODY = PLAIN = -1  # no user, and no kind
# The smallest time, so that an undated row counts as always known.
UNDATED = int(np.iinfo(np.int64).min)
UNRATED = -np.inf

Meaning = Literal["interest", "dismissal", "impression", "ignored"]


class Kind(NamedTuple):
    name: str
    meaning: Meaning


class Saves(NamedTuple):
    """Events, sorted by (user, item, turn, time). A dismissal has weight 0."""

    user: Codes
    item: Codes
    weight: Floats
    time: Times | None = None
    kind: Codes | None = None
    rating: Floats | None = None
    #: Which change brought the row. It is kept only where it orders a pair's undated events.
    turn: Codes | None = None


class Taggings(NamedTuple):
    """Distinct triples, sorted by (user, item, tag). Those of NOBODY describe the item."""

    user: Codes
    item: Codes
    tag: Codes
    time: Times | None = None
    turn: Codes | None = None


class Friendships(NamedTuple):
    """Distinct pairs, sorted: `user` lists `friend`. Mutual ones appear in both directions."""

    user: Codes
    friend: Codes
    weight: Floats | None = None
    turn: Codes | None = None


class Items(NamedTuple):
    """Rows of `items` within a change. `row` says where to find each one's title and the rest."""

    item: Codes
    row: Codes
    #: A listed item stays without events. One that only an event describes leaves with the last.
    listed: Mask | None = None
    turn: Codes | None = None


class Users(NamedTuple):
    """Those whom a change forgets."""

    user: Codes
    turn: Codes | None = None


class Field(NamedTuple):
    """How a frame's column is held. An optional field is None when all its values are `blank`."""

    column: str
    dtype: type[Any]
    blank: Any
    noun: str | None = None  #: whose codes it holds


FIELDS = {
    "user": Field("user_id", np.int32, NOBODY, "user"),
    "friend": Field("friend_id", np.int32, NOBODY, "user"),
    "item": Field("item_id", np.int32, -1, "item"),
    "tag": Field("tag", np.int32, -1, "tag"),
    "kind": Field("event", np.int32, PLAIN, "kind"),
    "weight": Field("weight", np.float32, 1),
    "time": Field("timestamp", np.int64, UNDATED),
    "rating": Field("rating", np.float32, UNRATED),
    "turn": Field("turn", np.int32, 0),
    "row": Field("row", np.int32, -1),
    "listed": Field("listed", np.bool_, True),
}

Table = TypeVar("Table", Saves, Taggings, Friendships, Items, Users)
#: Tables by the names that users know them by.
Tables = dict[str, Any]
TABLE_TYPES: Tables = {
    "saves": Saves,
    "tags": Taggings,
    "friends": Friendships,
    "items": Items,
    "users": Users,
    "events": Saves,  # those that a change takes out one by one
}


@dataclass(frozen=True, eq=False)
class Rows:
    """Every code is a position in the dataset's sorted users, items, tags or kinds."""

    user_count: int
    item_count: int
    tag_count: int
    saves: Saves
    taggings: Taggings
    friendships: Friendships
    item_time: Times | None  # the stated date, or else the item's first event
    item_available: Mask
    item_listed: Mask  # in the site's own catalogue
    stated_time: Times | None  # the catalogue's dates alone
    #: These give a hash of each id, which stays the same when other ids come and go.
    user_hashes: Callable[[], NDArray[np.uint64]]
    item_hashes: Callable[[], NDArray[np.uint64]]
    kinds: tuple[Kind, ...] = ()
    #: The items' titles, descriptions and attributes.
    texts: Mapping[str, Texts] = field(default_factory=dict)

    @property
    def tables(self) -> Tables:
        return {"saves": self.saves, "tags": self.taggings, "friends": self.friendships}

    def with_tables(self, tables: Tables) -> "Rows":
        saves, taggings, friendships = (tables[name] for name in self.tables)
        return replace(self, saves=saves, taggings=taggings, friendships=friendships)


def table_of(kind: str, count: int, column: Callable[[str, Field], NDArray[Any] | None]) -> Any:
    """A table of `count` rows. `column` gives each field's values, or None if they are blank."""
    table = TABLE_TYPES[kind]
    columns = {name: column(name, FIELDS[name]) for name in table._fields}
    for name in columns.keys() - table._field_defaults.keys():
        if columns[name] is None:
            columns[name] = np.broadcast_to(FIELDS[name].dtype(FIELDS[name].blank), count)
    return tidied(table(**columns))


def filled(table: Table, name: str) -> NDArray[Any]:
    """A column, with blanks where the table has none."""
    column: NDArray[Any] | None = getattr(table, name)
    _, dtype, blank, _ = FIELDS[name]
    return np.full(len(table[0]), blank, dtype) if column is None else column


def code_columns(table: Table) -> Iterator[tuple[str, str, Codes]]:
    """Each column of codes that the table has: its field, its noun and its values."""
    for name, column in table._asdict().items():
        if column is not None and (noun := FIELDS[name].noun):
            yield name, noun, column


def tidied(table: Table) -> Table:
    """Without the optional columns that say nothing."""
    blank: dict[str, Any] = {}
    for name in table._field_defaults:
        column, value = getattr(table, name), FIELDS[name].blank
        if column is not None and (not len(column) or column[0] == value):
            blank[name] = None if (column == value).all() else column
    return table._replace(**blank) if blank else table


def take(table: Table, places: NDArray[Any]) -> Table:
    """The rows at these places, or under this mask."""
    # NumPy would convert them again for each column.
    places = (
        np.flatnonzero(places) if places.dtype == np.bool_ else places.astype(np.intp, copy=False)
    )
    columns: Any = (None if column is None else column.take(places) for column in table)
    return tidied(type(table)(*columns))


def select(table: Table, kept: Mask) -> Table:
    """The rows marked in `kept`, still in order."""
    return table if kept.all() else take(table, kept)


def span_of(user: int, users: Codes) -> slice:
    """Where one user's rows lie in a sorted column."""
    return slice(*users.searchsorted(np.array([user, user + 1], users.dtype)))


def rows_of(table: Table, users: Codes, *, renumber: bool = False) -> Table:
    """The rows of these users, in their order. Renumbered, `user` is a place among `users`."""
    users = users.astype(np.int32, copy=False)  # or the whole column would be widened
    starts = table[0].searchsorted(users)
    lengths = (table[0].searchsorted(users, "right") - starts) * (users != NOBODY)
    owner = np.arange(len(users), dtype=np.int32).repeat(lengths)
    rows = take(table, (starts + lengths - lengths.cumsum())[owner] + np.arange(len(owner)))
    renumbered: Any = {"user": owner} if renumber else {}
    return rows._replace(**renumbered)


def if_dated(time: Times | None) -> Times | None:
    """The times, or None if not one of them is a date."""
    return time if time is not None and time.max(initial=UNDATED) > UNDATED else None


def stack(first: Table, second: Table) -> Table:
    """The rows of one table, then those of another: no longer sorted or distinct."""
    return _joined(first, second, lambda *parts: np.concatenate(parts))


def spliced(base: Table, other_users: Table) -> Table:
    """Two sorted tables that share no user, as one."""
    places = np.searchsorted(base[0], other_users[0])
    return _joined(base, other_users, lambda old, new: np.insert(old, places, new))


def _joined(first: Table, second: Table, join: Callable[..., NDArray[Any]]) -> Table:
    if not len(first[0]) or not len(second[0]):
        return first if len(first[0]) else second
    columns: Any = (
        None if ours is None and theirs is None else join(filled(first, f), filled(second, f))
        for f, ours, theirs in zip(first._fields, first, second, strict=True)
    )
    return type(first)(*columns)
