"""The relations that a dataset's rows define."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from folkwalk.data.rows import NOBODY, Rows, Taggings
from folkwalk.graph.cache import ArrayCache
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array


class Graph:
    """Users, items and tags, and the edges between them. Each is made when first needed."""

    def __init__(self, rows: Rows, threads: int = 1, cache: ArrayCache | None = None) -> None:
        self.rows = rows
        self.threads = threads
        self.cache = cache or ArrayCache()
        self.users, self.items, self.tags = rows.user_count, rows.item_count, rows.tag_count

        #: The taggings that have a user.
        self.user_taggings = taggings = _with_users(rows.taggings)

        # A recipe gets the rows and never `self`, which would make a cycle.
        def define(name: str, shape: tuple[int, int], make: Callable[..., Sparse]) -> Relation:
            return self.relation(name, shape, partial(make, rows, taggings, shape))

        user_items = self.users, self.items
        #: Every pair that was saved or tagged: the save's weight, which may be 0, or else 1.
        self.seen = define("seen", user_items, _seen)
        #: P: the seen pairs whose weight is above 0.
        self.weights = self.seen.derive("positive", Sparse.without_zeros)
        #: The saves alone.
        self.saves = define("saves", user_items, lambda *args: _saves(*args).without_zeros())
        #: UT and IT: how often each user gave, and each item got, each tag.
        self.user_tags = define("user_tags", (self.users, self.tags), _user_tags)
        self.item_tags = define("item_tags", (self.items, self.tags), _item_tags)
        #: From each user to those whom they list.
        self.friends = define("friends", (self.users, self.users), _friends)

    def relation(self, name: str, shape: tuple[int, int], make: Callable[[], Sparse]) -> Relation:
        return Relation(self.cache, name, shape, make)

    @cached_property
    def user_items(self) -> Relation:
        """UI: a 1 where the user holds the item."""
        return self.weights.binary()

    @cached_property
    def holders(self) -> Array:
        """How many users hold each item."""
        user_items = self.weights.matrix
        return self.cache.array(
            "holders", (self.items,), lambda: user_items.column_counts().astype(np.float32)
        )

    def order_by(self, name: str, merit: Callable[[], Array]) -> Array:
        """All items, the highest merit first and the lower code first among equals."""

        def make() -> Sparse:
            order = np.argsort(-merit(), kind="stable")
            return Sparse.one_row(order, self.items)

        return self.relation(f"order/{name}", (1, self.items), make).matrix.indices


def _with_users(taggings: Taggings) -> Taggings:
    first = int(np.searchsorted(taggings.user, taggings.user.dtype.type(NOBODY), side="right"))
    return Taggings._make(None if column is None else column[first:] for column in taggings)


def _saves(rows: Rows, _: Taggings, shape: tuple[int, int]) -> Sparse:
    return Sparse.from_sorted(rows.saves.user, rows.saves.item, rows.saves.weight, shape)


def _seen(rows: Rows, taggings: Taggings, shape: tuple[int, int]) -> Sparse:
    saves, user, item = _saves(rows, taggings, shape), taggings.user, taggings.item
    if not len(user):
        return saves
    first = np.concatenate([[True], (user[1:] != user[:-1]) | (item[1:] != item[:-1])])
    user, item = user[first], item[first]
    unsaved = ~saves.has(user, item)
    if not unsaved.any():
        return saves
    tagged = Sparse.from_sorted(user[unsaved], item[unsaved], np.ones(unsaved.sum()), shape)
    # Sparse sums drop zeros, so a weight of 0 goes through this one as -1.
    both = saves.with_values(np.where(saves.values == 0, -1, saves.values)) + tagged
    return both.with_values(np.maximum(both.values, 0))


def _user_tags(_: Rows, taggings: Taggings, shape: tuple[int, int]) -> Sparse:
    return Sparse.from_pairs(taggings.user, taggings.tag, 1, shape)


def _item_tags(rows: Rows, _: Taggings, shape: tuple[int, int]) -> Sparse:
    return Sparse.from_pairs(rows.taggings.item, rows.taggings.tag, 1, shape)


def _friends(rows: Rows, _: Taggings, shape: tuple[int, int]) -> Sparse:
    user, friend = rows.friendships.user, rows.friendships.friend
    return Sparse.from_sorted(user, friend, np.ones(len(user)), shape)
