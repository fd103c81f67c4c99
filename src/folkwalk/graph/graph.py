"""The relations that a dataset's rows define."""

import gc
from collections.abc import Callable
from functools import cached_property

import numpy as np

from folkwalk.data.rows import NOBODY, Rows, Taggings
from folkwalk.graph.cache import ArrayCache
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array

_LARGE = 2_000_000


class Graph:
    """Users, items and tags, and the edges between them. Each is made when first needed."""

    def __init__(self, rows: Rows, threads: int = 1, cache: ArrayCache | None = None) -> None:
        self.rows = rows
        self.threads = threads
        self.cache = cache or ArrayCache()
        self.users, self.items, self.tags = rows.user_count, rows.item_count, rows.tag_count

        user_items = self.users, self.items
        #: Every pair that was saved or tagged: the save's weight, which may be 0, or else 1.
        self.seen = self.relation("seen", user_items, self._seen)
        #: P: the seen pairs whose weight is above 0.
        self.weights = self.seen.derive("positive", Sparse.without_zeros)
        #: The saves alone.
        self.saves = self.relation("saves", user_items, lambda: self._saves().without_zeros())
        #: UT and IT: how often each user gave, and each item got, each tag.
        self.user_tags = self.relation("user_tags", (self.users, self.tags), self._user_tags)
        self.item_tags = self.relation("item_tags", (self.items, self.tags), self._item_tags)
        #: From each user to those whom they list.
        self.friends = self.relation("friends", (self.users, self.users), self._friends)

    def relation(self, name: str, shape: tuple[int, int], make: Callable[[], Sparse]) -> Relation:
        return Relation(self.cache, name, shape, make)

    def make_room(self) -> None:
        """Free earlier graphs before this one grows. They hold cycles, so they linger otherwise."""
        if len(self.rows.saves.user) + len(self.rows.taggings.user) > _LARGE:
            gc.collect()

    @cached_property
    def user_items(self) -> Relation:
        """UI: a 1 where the user holds the item."""
        return self.weights.binary()

    @cached_property
    def holders(self) -> Array:
        """How many users hold each item."""
        held = self.weights.matrix
        return self.cache.array(
            "holders", (self.items,), lambda: held.column_counts().astype(np.float32)
        )

    @cached_property
    def user_taggings(self) -> Taggings:
        """The taggings that have a user."""
        user, item, tag, time = self.rows.taggings
        named = slice(int(np.searchsorted(user, user.dtype.type(NOBODY), side="right")), None)
        return Taggings(user[named], item[named], tag[named], None if time is None else time[named])

    def order_by(self, name: str, merit: Callable[[], Array]) -> Array:
        """All items, the highest merit first and the lower code first among equals."""

        def make() -> Sparse:
            order = np.argsort(-merit(), kind="stable")
            return Sparse.one_row(order, self.items)

        return self.relation(f"order/{name}", (1, self.items), make).matrix.indices

    def _saves(self) -> Sparse:
        user, item, weight, _ = self.rows.saves
        return Sparse.from_sorted(user, item, weight, (self.users, self.items))

    def _seen(self) -> Sparse:
        saves = self._saves()
        user, item, _, _ = self.user_taggings
        if not len(user):
            return saves
        first = np.concatenate([[True], (user[1:] != user[:-1]) | (item[1:] != item[:-1])])
        user, item = user[first], item[first]
        unsaved = ~saves.has(user, item)
        if not unsaved.any():
            return saves
        tagged = Sparse.from_sorted(
            user[unsaved], item[unsaved], np.ones(unsaved.sum()), saves.shape
        )
        # Sparse sums drop zeros, so a weight of 0 goes through this one as -1.
        both = saves.with_values(np.where(saves.values == 0, -1, saves.values)) + tagged
        return both.with_values(np.maximum(both.values, 0))

    def _user_tags(self) -> Sparse:
        user, _, tag, _ = self.user_taggings
        return Sparse.from_pairs(user, tag, 1, (self.users, self.tags))

    def _item_tags(self) -> Sparse:
        _, item, tag, _ = self.rows.taggings
        return Sparse.from_pairs(item, tag, 1, (self.items, self.tags))

    def _friends(self) -> Sparse:
        user, friend = self.rows.friendships
        return Sparse.from_sorted(user, friend, np.ones(len(user)), (self.users, self.users))
