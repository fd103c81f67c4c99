"""The relations that a dataset's rows define."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from folkwalk.data.rows import Rows, Saves
from folkwalk.graph.cache import ArrayCache
from folkwalk.graph.edges import Edges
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

        # Recipes belong to this and never to `self`, which would make a cycle.
        self._edges = edges = Edges(rows, self.users)
        #: The taggings that have a user.
        self.user_taggings = edges.user_taggings

        user_items = self.users, self.items
        #: Every pair that was saved or tagged: the save's weight, which may be 0, or else 1.
        self.seen = self.relation("seen", user_items, edges.seen)
        #: P: the seen pairs whose weight is above 0.
        self.weights = self.seen.derive("positive", Sparse.without_zeros)
        #: The saves alone.
        self.saves = self.relation("saves", user_items, edges.saves)
        #: UT and IT: how often each user gave, and each item got, each tag.
        self.user_tags = self.relation("user_tags", (self.users, self.tags), edges.user_tags)
        self.item_tags = self.relation("item_tags", (self.items, self.tags), edges.item_tags)
        #: From each user to those whom they list.
        self.friends = self.relation("friends", (self.users, self.users), edges.friends)

    def relation(self, name: str, shape: tuple[int, int], make: Callable[[], Sparse]) -> Relation:
        return Relation(self.cache, name, shape, make)

    @property
    def events(self) -> Saves:
        """The events of interest that still stand."""
        return self._edges.events

    @property
    def pairs(self) -> Saves:
        """Each saved pair's total weight, which is 0 if it is dismissed, and its earliest time."""
        return self._edges.pairs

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
