"""The list to beat where people come back for the same things."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Between, Learned, Model
from folkwalk.models.baselines.visits import faded
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import DenseScorer, Scorer

# The most that popularity adds: enough to break ties, and to order the items of other people.
_TIE_BREAK = 0.001


class OwnItems(Model):
    """Ranks the user's own items by how often they took each, and the rest by popularity."""

    name: ClassVar[str] = "own-items"

    decay: Annotated[float, Between(0, 1)] = Field(
        default=0.9, ge=0, le=1, description="an event's worth after each later visit of its user"
    )

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        popularity = _TIE_BREAK * graph.holders / graph.holders.max(initial=1)

        def scores(queries: Queries) -> Array:
            own, table = faded(queries, self.decay), np.outer(~queries.are_blank(), popularity)
            table[own.row_of_each_edge(), own.indices] += own.values
            return table

        return DenseScorer(graph, "own items and popularity", scores)
