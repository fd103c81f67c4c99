"""Which of the asker's own items, tags and friends carried an item's score."""

from typing import NamedTuple

import numpy as np

from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer

_NAMED = 2  # items, and tags, in one sentence
# A kind of reason that carried less of the score than this is not worth a reader's time.
_WORTH_NAMING = 0.02


class Reasons(NamedTuple):
    """Friends are only ever counted, since their saves are theirs."""

    items: Sparse
    tags: Sparse
    friends: Array


class Tracer:
    """Follows the scores of each query's items back to that query's seeds."""

    def __init__(self, scorer: Scorer, queries: Queries, items: Sparse) -> None:
        self._scorer = scorer
        self._queries = queries
        self._items = items
        contributions = scorer.contributions(queries, items)
        self.routes = list(contributions)
        #: Entries of `items` × routes.
        self.shares = np.array(list(contributions.values())).T
        self._origins = scorer.origins(queries, items)
        self._arrived = np.zeros(self.shares.shape)
        for (route, _), sent in self._origins.items():
            if route in contributions:
                self._arrived[:, self.routes.index(route)] += sent.row_sums()

    def reasons(self, entries: Array, shares: Array) -> Reasons:
        """For each of some entries, what carried the positive ones among its row of `shares`."""
        graph, listed = self._scorer.graph, self._items.indices[entries]
        if not self._origins:
            none = Sparse.empty(len(entries), 0)
            return Reasons(none, none, np.zeros(len(entries), np.int64))
        gains = np.maximum(shares, 0)
        rates = gains * inverse(gains.sum(axis=1, keepdims=True) * self._arrived[entries])

        items = self._credit("items", entries, rates, graph.items)
        # An item is no reason for itself, and an unavailable one is never shown.
        others = items.indices != listed[items.row_of_each_edge()]
        items = items.where(graph.rows.item_available[items.indices] & others)

        through_tags = rates * [route in self._scorer.tag_routes for route in self.routes]
        tags = self._tags_of(
            listed,
            self._credit("tags", entries, rates, graph.tags),
            self._credit("items", entries, through_tags, graph.items),
        )

        by_friends = self._credit("friends", entries, rates, graph.users).lengths() > 0
        friends = self._friends_holding()[entries] * by_friends
        return Reasons(_leading(items), _leading(tags), friends)

    def _credit(self, kind: str, entries: Array, rates: Array, width: int) -> Sparse:
        """What the seed nodes of one kind sent to each entry, each route at its own rate."""
        parts = [
            (self.routes.index(route), sent)
            for (route, seed), sent in self._origins.items()
            if route in self.routes and seed.partition("/")[0] == kind and sent.edges
        ]
        if not parts:
            return Sparse.empty(len(entries), width)
        routes, sent = zip(*parts, strict=True)
        stacked = Sparse.stack(sent)
        rows = np.add.outer(entries, self._items.edges * np.arange(len(parts))).ravel()
        lengths = np.full(len(entries), len(parts))
        mixture = Sparse.from_lengths(lengths, rows, rates[:, routes].ravel(), stacked.height)
        return mixture.without_zeros().pushed_through(stacked)

    def _tags_of(self, listed: Array, own_tags: Sparse, own_items: Sparse) -> Sparse:
        """Credit for the asker's tags and those on their items, where the listed item has them."""
        if not (own_tags.edges or own_items.edges):
            return own_tags
        item_tags = self._scorer.graph.item_tags.matrix
        passed_on = item_tags.take(own_items.indices).normalize().scale_rows(own_items.values)
        credit = Sparse.stack([own_tags, passed_on])
        owners = np.concatenate([np.arange(len(listed)), own_items.row_of_each_edge()])
        rows = owners.repeat(credit.lengths())
        worthy = np.bincount(rows, credit.values, len(listed)) >= _WORTH_NAMING
        weights = credit.values * np.sqrt(item_tags.at(listed[rows], credit.indices)) * worthy[rows]
        kept = weights.nonzero()
        return Sparse.from_pairs(rows[kept], credit.indices[kept], weights[kept], own_tags.shape)

    def _friends_holding(self) -> Array:
        friends = self._queries.friends.take(self._items.row_of_each_edge())
        items = self._items.indices.repeat(friends.lengths())
        return friends.where(
            self._scorer.graph.user_items.matrix.has(friends.indices, items)
        ).lengths()


def _leading(credit: Sparse) -> Sparse:
    """Each row's few largest entries, largest first."""
    order = np.lexsort((-credit.values, credit.row_of_each_edge()))
    ranked = Sparse(credit.indptr, credit.indices[order], credit.values[order], credit.width)
    return ranked.where(ranked.place_in_row() < _NAMED)
