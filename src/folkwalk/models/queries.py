"""What a model is told about whoever is asking."""

from dataclasses import dataclass, replace

import numpy as np

from folkwalk.data.rows import NOBODY
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array


@dataclass(frozen=True)
class Queries:
    """One row a query. Users, visitors and "more like this" differ only in how it is filled."""

    users: Array  #: each query's own node, or NOBODY
    items: Sparse  #: held items, at 1 each unless steering adds to them
    saves: Sparse  #: the saved ones among them, at their weights
    tags: Sparse  #: how often each tag was used
    friends: Sparse
    seen: Sparse  #: held items, and those marked "not interested"
    #: The part of all that which the graph does not hold under the query's own node.
    news: "Queries | None" = None
    #: Tags and friends that the asker picked for this list, rather than gathered over time.
    wishes: "Queries | None" = None
    #: Whether to find what is like the items, whatever its popularity or age.
    likeness: bool = False

    def __len__(self) -> int:
        return len(self.users)

    @staticmethod
    def of_users(graph: Graph, users: Array) -> "Queries":
        """Users as the graph knows them. NOBODY gives an empty query."""
        relations = graph.user_items, graph.saves, graph.user_tags, graph.friends, graph.seen
        items, saves, tags, friends, seen = (each.matrix.take(users) for each in relations)
        return Queries(users, items, saves, tags, friends, seen)

    @staticmethod
    def of_visitors(items: Sparse, tags: Sparse, friends: Sparse) -> "Queries":
        """People whom the graph does not know."""
        nobody = np.full(items.height, NOBODY, np.int32)
        news = Queries(nobody, items, items, tags, friends, items)
        return Queries(nobody, items, items, tags, friends, items, news, news)

    @staticmethod
    def of_items(graph: Graph, items: Array) -> "Queries":
        """For each item, a visitor who holds only that."""
        tags, friends = Sparse.empty(len(items), graph.tags), Sparse.empty(len(items), graph.users)
        visitors = Queries.of_visitors(Sparse.one_each(items, graph.items), tags, friends)
        return replace(visitors, likeness=True)

    def steered_by(self, wishes: "Queries") -> "Queries":
        """Add some items, tags or friends that together weigh as much as the history does."""

        def joined(history: Sparse, wished: Sparse) -> Sparse:
            boost = np.maximum(history.row_sums() * inverse(wished.row_sums()), 1)
            return history + wished.scale_rows(boost)

        usual_weight = self.saves.row_sums() * inverse(self.saves.lengths())
        return Queries(
            self.users,
            joined(self.items, wishes.items),
            self.saves + wishes.saves.scale_rows(np.maximum(usual_weight, 1)),
            joined(self.tags, wishes.tags),
            joined(self.friends, wishes.friends),
            self.seen.pattern() + wishes.seen.pattern(),
            wishes,
            wishes,
        )

    def are_blank(self) -> Array:
        """Whether each query has nothing to start a walk from."""
        blank: Array = self.items.lengths() + self.tags.lengths() + self.friends.lengths() == 0
        return blank

    def own_nodes(self) -> Sparse:
        return Sparse.one_each(self.users, self.friends.width)


def sharing_one(seeds: dict[str, Sparse]) -> dict[str, Sparse]:
    """Give each query a mass of 1, split evenly among those seeds that it has."""
    shares = inverse(np.sum([rows.lengths() > 0 for rows in seeds.values()], axis=0))
    return {
        name: rows.scale_rows(shares * inverse(rows.row_sums())) for name, rows in seeds.items()
    }
