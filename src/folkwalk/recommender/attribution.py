"""Which of the asker's own items, tags and friends carried an item's score."""

import numpy as np

from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Nodes, Queries
from folkwalk.models.scorers import Scorer


class Tracer:
    """Follows the scores of each query's items back to that query's seeds."""

    def __init__(self, scorer: Scorer, queries: Queries, items: Sparse) -> None:
        self._scorer = scorer = scorer.answering(queries)
        self.askers, self.listed = items.row_of_each_edge(), items.indices
        contributions = scorer.contributions(queries, items)
        self.routes = list(contributions)
        #: Entries of `items` × routes.
        self.shares = np.array(list(contributions.values())).T
        self._origins = scorer.origins(queries, items)
        self._arrived = np.zeros(self.shares.shape)
        for (route, _), sent in self._origins.items():
            if route in contributions:
                self._arrived[:, self.routes.index(route)] += sent.row_sums()

    def credit(self, entries: Array, shares: Array) -> Nodes:
        """For each of some entries, each seed's part in the positive ones of its row of `shares`.

        A tag also has credit for what passed through it, from the asker's items to the listed one.
        """
        graph, gains = self._scorer.graph, np.maximum(shares, 0)
        rates = gains * inverse(gains.sum(axis=1, keepdims=True) * self._arrived[entries])
        through_tags = rates * [route in self._scorer.tag_routes for route in self.routes]
        passed = self._passed_on(entries, self._sent("items", entries, through_tags, graph.items))
        return Nodes(
            self._sent("items", entries, rates, graph.items),
            self._sent("tags", entries, rates, graph.tags) + passed,
            self._sent("friends", entries, rates, graph.users),
        )

    def _sent(self, kind: str, entries: Array, rates: Array, width: int) -> Sparse:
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
        rows = np.add.outer(entries, len(self.listed) * np.arange(len(parts))).ravel()
        lengths = np.full(len(entries), len(parts))
        mixture = Sparse.from_lengths(lengths, rows, rates[:, routes].ravel(), stacked.height)
        return mixture.without_zeros().pushed_through(stacked)

    def _passed_on(self, entries: Array, items: Sparse) -> Sparse:
        """Each item's credit, divided among the tags that it shares with the listed one."""
        item_tags = self._scorer.graph.item_tags.matrix if items.edges else None
        if item_tags is None:
            return Sparse.empty(len(entries), self._scorer.graph.tags)
        tags = item_tags.take(items.indices)
        rows = items.row_of_each_edge().repeat(tags.lengths())
        shared = tags.values * np.sqrt(item_tags.at(self.listed[entries][rows], tags.indices))
        credit = tags.with_values(shared).normalize().scale_rows(items.values).values
        kept = credit > 0
        shape = len(entries), item_tags.width
        return Sparse.from_pairs(rows[kept], tags.indices[kept], credit[kept], shape)
