"""Item-based collaborative filtering: IB in Zhang et al. (2013)."""

from typing import ClassVar

from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.models.base import Learned, Model
from folkwalk.models.baselines.neighborhoods import Neighbors, nearest_by_cosine
from folkwalk.models.baselines.visitors import history
from folkwalk.models.costs import Cost, NeighborSearch, exact_blocks
from folkwalk.models.scorers import Scorer, WalkScorer
from folkwalk.walks.expressions import Seed, Step


class ItemKnn(Model):
    """Scores item i by the sum of cos(i, j) over its k nearest items j that the user holds."""

    name: ClassVar[str] = "item-knn"

    neighbors: Neighbors = Field(
        default=100, description="k: how many of the most similar items count"
    )

    def cost(self, graph: Graph) -> Cost:
        search = NeighborSearch(graph, "items", self.neighbors)
        return search.cost + exact_blocks(graph) + Cost(memory_cure="lower neighbors")

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        nearest = nearest_by_cosine(graph, graph.user_items.T, self.neighbors)
        return WalkScorer(
            graph,
            {"similar items": Seed("items", graph.items) @ Step(nearest.T)},
            lambda queries: {"items": history(graph, queries)},
            traceable_seeds=lambda queries: {"items": queries.items},
        )
