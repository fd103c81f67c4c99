"""Tso-Sutter, Marinho and Schmidt-Thieme (2008): both kinds of neighbour, with tags."""

from typing import Annotated, ClassVar

from pydantic import Field
from scipy.sparse import hstack

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.models.base import Between, Learned, Model
from folkwalk.models.baselines.neighborhoods import (
    Neighbors,
    UserNeighbors,
    nearest_by_cosine,
    neighbors_items,
)
from folkwalk.models.baselines.visitors import history
from folkwalk.models.costs import Cost, NeighborSearch, exact_blocks
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer, WalkScorer
from folkwalk.walks.expressions import Seed, Step
from folkwalk.walks.walker import Seeds


class Fusion(Model):
    """Mixes user-based and item-based filtering over profiles that tags extend.

    A user's profile is their row of [UI, UT>0], and an item's is its row of [UIᵀ, IT>0]. The user
    part is the share of the nearest users who hold the item, and the item part is ItemKnn's sum.
    Each is scaled to add up to 1 over all items.
    """

    name: ClassVar[str] = "fusion"

    user_neighbors: Neighbors = Field(
        default=100, description="how many of the most similar users count"
    )
    item_neighbors: Neighbors = Field(
        default=100, description="how many of the most similar items count"
    )
    user_weight: Annotated[float, Between(0, 1)] = Field(
        default=0.5, ge=0, le=1, description="the user part's share of the score"
    )

    def cost(self, graph: Graph) -> Cost:
        users = NeighborSearch(graph, "users", self.user_neighbors, with_tags=True)
        items = NeighborSearch(graph, "items", self.item_neighbors, with_tags=True)
        cure = Cost(memory_cure="lower user_neighbors and item_neighbors")
        return users.cost + items.cost + exact_blocks(graph) + cure

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        user_items = graph.user_items
        users = UserNeighbors(
            graph, _profiles(graph, user_items, graph.user_tags), self.user_neighbors
        )
        item_profiles = _profiles(graph, user_items.T, graph.item_tags)
        similar_items = nearest_by_cosine(graph, item_profiles, self.item_neighbors).T

        def seeds(queries: Queries) -> Seeds:
            items = history(graph, queries)
            neighbors = users.of(queries, _extended(items, queries.tags)).pattern()
            return {
                "neighbors": _delivering_one(neighbors, user_items),
                "items": _delivering_one(items, similar_items),
            }

        def traceable_seeds(queries: Queries) -> Seeds:
            return {"items": queries.items, "items/holders": queries.items}

        item_part = Seed("items", graph.items) @ Step(similar_items)
        routes = {
            "similar users": self.user_weight * neighbors_items(graph),
            "similar items": (1 - self.user_weight) * item_part,
        }
        return WalkScorer(graph, routes, seeds, None, traceable_seeds, ["similar items"])


def _profiles(graph: Graph, pairs: Relation, tags: Relation) -> Relation:
    shape = pairs.shape[0], pairs.shape[1] + tags.shape[1]
    return graph.relation(
        f"{pairs.name}.with_tags", shape, lambda: _extended(pairs.matrix, tags.matrix)
    )


def _extended(pairs: Sparse, tags: Sparse) -> Sparse:
    return Sparse.from_scipy(hstack([pairs.to_scipy(), tags.pattern().to_scipy()], format="csr"))


def _delivering_one(seeds: Sparse, step: Relation) -> Sparse:
    """Scale each query's seeds so that what they send along `step` adds up to 1."""
    sent = seeds.with_values(seeds.values * step.degrees()[seeds.indices])
    return seeds.scale_rows(inverse(sent.row_sums()))
