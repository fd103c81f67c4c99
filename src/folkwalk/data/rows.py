"""A dataset as integers: all that the graph and the models ever see of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]
Times = NDArray[np.int64]  # microseconds since 1970, UTC

NOBODY = -1
# The smallest time, so that an undated row counts as always known.
UNDATED = int(np.iinfo(np.int64).min)


class Saves(NamedTuple):
    """Distinct pairs, sorted by (user, item), with summed weights and their earliest time."""

    user: Codes
    item: Codes
    weight: NDArray[np.float32]
    time: Times | None  # None when no row is dated


class Taggings(NamedTuple):
    """Distinct triples, sorted by (user, item, tag). Those of NOBODY describe the item."""

    user: Codes
    item: Codes
    tag: Codes
    time: Times | None


class Friendships(NamedTuple):
    """Distinct pairs, sorted: `user` lists `friend`. Mutual ones appear in both directions."""

    user: Codes
    friend: Codes


@dataclass(frozen=True, eq=False)
class Rows:
    """Every code is a position in the dataset's sorted users, items or tags."""

    user_count: int
    item_count: int
    tag_count: int
    saves: Saves
    taggings: Taggings
    friendships: Friendships
    item_time: Times | None  # the stated date, or else the item's first event
    item_available: NDArray[np.bool_]


Table = TypeVar("Table", Saves, Taggings, Friendships)


def select(table: Table, kept: NDArray[np.bool_]) -> Table:
    """The rows marked in `kept`, still in order."""
    if kept.all():
        return table
    columns: list[Any] = [None if column is None else column[kept] for column in table]
    if not isinstance(table, Friendships):
        columns[-1] = if_dated(columns[-1])
    return type(table)(*columns)


def span_of(user: int, users: Codes) -> slice:
    """Where one user's rows lie in a sorted column."""
    return slice(*users.searchsorted(np.array([user, user + 1], users.dtype)))


def if_dated(time: Times | None) -> Times | None:
    """The times, or None if not one of them is a date."""
    return time if time is not None and time.max(initial=UNDATED) > UNDATED else None


def stack(first: Table, second: Table) -> Table:
    """The rows of one table, then those of another: no longer sorted or distinct."""
    return _joined(first, second, lambda *parts: np.concatenate(parts))


def merge(base: Table, extra: Table, distinct: Callable[..., Table]) -> Table:
    """`distinct(*stack(base, extra))`, sorting again only the users that `extra` has."""
    if not len(extra.user):
        return base
    touched = np.isin(base.user, extra.user, kind="table")
    rest, changed = select(base, ~touched), distinct(*stack(select(base, touched), extra))
    places = np.searchsorted(rest.user, changed.user)
    return _joined(rest, changed, lambda old, new: np.insert(old, places, new))


def _joined(first: Table, second: Table, join: Callable[..., NDArray[Any]]) -> Table:
    """Column by column. Where only one table has times, the other's rows are undated."""
    columns: list[Any] = []
    for pair in zip(first, second, strict=True):
        parts = [
            np.full(len(table.user), UNDATED) if column is None else column
            for table, column in zip((first, second), pair, strict=True)
            if pair[0] is not None or pair[1] is not None
        ]
        columns.append(join(*parts) if parts else None)
    return type(first)(*columns)
