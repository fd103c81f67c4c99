"""What a model is told about whoever is asking."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from folkwalk.data.events import standing
from folkwalk.data.rows import NOBODY, Kind, Saves, rows_of
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array


class Nodes(NamedTuple):
    """Some weighted nodes of each kind, in a row for each query."""

    items: Sparse
    tags: Sparse
    friends: Sparse

    def are_blank(self) -> Array:
        blank: Array = self.items.lengths() + self.tags.lengths() + self.friends.lengths() == 0
        return blank


@dataclass(frozen=True)
class Queries:
    """One row a query. Users, visitors and "more like this" differ only in how it is filled."""

    users: Array  #: each query's own node, or NOBODY
    items: Sparse  #: held items, at 1 each unless steering adds to them
    saves: Sparse  #: the saved ones among them, at their weights
    tags: Sparse  #: how often each tag was used
    friends: Sparse
    seen: Sparse  #: held items, and dismissed ones at 0
    #: Gives the events of interest that stand, in which `user` is the query's row.
    events: Callable[[], Saves]
    #: The part of all that which the graph does not hold under the query's own node.
    recent: Nodes | None = None
    #: What the asker picked for this list, rather than gathered over time.
    explicit: Nodes | None = None
    #: Whether to find what is like the items, whatever its popularity or age.
    likeness: bool = False
    #: How often each item was lately shown and passed over. No model reads it.
    shown: Sparse | None = None
    #: The events, if some are of kinds that the model has never met; and all those kinds.
    unmet: tuple[Saves, tuple[Kind, ...]] | None = None

    def __len__(self) -> int:
        return len(self.users)

    @staticmethod
    def of_users(graph: Graph, users: Array) -> "Queries":
        """Users as the graph knows them. NOBODY gives an empty query."""
        relations = graph.user_items, graph.saves, graph.user_tags, graph.friends, graph.seen
        items, saves, tags, friends, seen = (each.matrix.take(users) for each in relations)
        return Queries(users, items, saves, tags, friends, seen, partial(_events, graph, users))

    @staticmethod
    def of_visitors(items: Sparse, tags: Sparse, friends: Sparse) -> "Queries":
        """People whom the graph does not know. Their items are a history, of one visit."""
        nobody = np.full(items.height, NOBODY, np.int32)
        visit = partial(Saves, items.row_of_each_edge(), items.indices, items.values)
        explicit = Nodes(Sparse.empty(*items.shape), tags, friends)
        recent = Nodes(items, tags, friends)
        return Queries(nobody, items, items, tags, friends, items, visit, recent, explicit)

    @staticmethod
    def of_items(graph: Graph, items: Array) -> "Queries":
        """For each item, a visitor who holds only that."""
        tags, friends = Sparse.empty(len(items), graph.tags), Sparse.empty(len(items), graph.users)
        visitors = Queries.of_visitors(Sparse.one_each(items, graph.items), tags, friends)
        return replace(visitors, likeness=True)

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.items, self.tags, self.friends)

    @property
    def dismissed(self) -> Sparse:
        return self.seen.where(self.seen.values == 0)

    def steered_by(self, picked: Nodes) -> "Queries":
        """Add some items, tags or friends that together weigh as much as the history does."""

        def joined(history: Sparse, picks: Sparse) -> Sparse:
            boost = np.maximum(history.row_sums() * inverse(picks.row_sums()), 1)
            return history + picks.scale_rows(boost)

        usual_weight = self.saves.row_sums() * inverse(self.saves.lengths())
        return replace(
            self,
            **Nodes(*map(joined, self.nodes, picked))._asdict(),
            saves=self.saves + picked.items.scale_rows(np.maximum(usual_weight, 1)),
            seen=self.seen.completed(picked.items),
            recent=picked if self.recent is None else Nodes(*map(joined, self.recent, picked)),
            explicit=picked,
        )

    def are_blank(self) -> Array:
        """Whether each query has nothing to start a walk from."""
        return self.nodes.are_blank()

    def are_stored(self) -> Array:
        """Whether each query is just as the graph holds it, so that a stored answer serves."""
        return np.ones(len(self), np.bool_) if self.recent is None else self.recent.are_blank()

    def own_nodes(self) -> Sparse:
        return Sparse.one_each(self.users, self.friends.width)


def sharing_one(seeds: dict[str, Sparse]) -> dict[str, Sparse]:
    """Give each query a mass of 1, split evenly among those seeds that it has."""
    shares = inverse(np.sum([rows.lengths() > 0 for rows in seeds.values()], axis=0))
    return {
        name: rows.scale_rows(shares * inverse(rows.row_sums())) for name, rows in seeds.items()
    }


def _events(graph: Graph, users: Array) -> Saves:
    return standing(rows_of(graph.rows.saves, users, renumber=True), graph.rows.kinds).events
