"""Lets a method that knows people by their items serve a visitor who names tags or friends."""

import numpy as np

from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.models.queries import Queries


def history(graph: Graph, queries: Queries) -> Sparse:
    """Each query's items, and the items of the tags and friends that it names.

    The borrowed items together weigh as much as the query's own, or as one item if it has none.
    """
    borrowed = Sparse.empty(*queries.items.shape)
    if (recent := queries.recent) is not None:
        for named, to_items in (recent.tags, graph.item_tags.T), (recent.friends, graph.user_items):
            if named.edges:
                borrowed += named.pushed_through(to_items.normalized().matrix)
    if not borrowed.edges:
        return queries.items
    return queries.items + borrowed.normalize().scale_rows(np.maximum(queries.items.row_sums(), 1))
