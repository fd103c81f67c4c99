"""User-based collaborative filtering: UB in Zhang et al. (2013)."""

from typing import ClassVar

from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.models.base import Learned, Model
from folkwalk.models.baselines.neighborhoods import Neighbors, UserNeighbors, neighbors_items
from folkwalk.models.baselines.visitors import history
from folkwalk.models.costs import Cost, NeighborSearch, exact_blocks
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer, WalkScorer
from folkwalk.walks.walker import Seeds


class UserKnn(Model):
    """Scores an item by the sum of cos(u, v) over u's k nearest users v who hold it."""

    name: ClassVar[str] = "user-knn"

    neighbors: Neighbors = Field(
        default=100, description="k: how many of the most similar users count"
    )

    def cost(self, graph: Graph) -> Cost:
        search = NeighborSearch(graph, "users", self.neighbors)
        return search.cost + exact_blocks(graph) + Cost(memory_cure="lower neighbors")

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        neighbors = UserNeighbors(graph, graph.user_items, self.neighbors)

        def seeds(queries: Queries) -> Seeds:
            return {"neighbors": neighbors.of(queries, history(graph, queries))}

        def traceable_seeds(queries: Queries) -> Seeds:
            return {"items/holders": queries.items}

        routes = {"similar users": neighbors_items(graph)}
        return WalkScorer(graph, routes, seeds, traceable_seeds=traceable_seeds)
