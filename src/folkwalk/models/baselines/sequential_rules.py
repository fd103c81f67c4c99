"""What people took next, after what the user has just had."""

from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from folkwalk.data.events import standing, with_tagged
from folkwalk.data.rows import Saves
from folkwalk.graph.cache import ArrayCache
from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse, raised
from folkwalk.models.base import Between, Learned, Model
from folkwalk.models.baselines.neighborhoods import Neighbors
from folkwalk.models.baselines.visitors import history
from folkwalk.models.baselines.visits import faded, visits
from folkwalk.models.costs import Cost, NeighborSearch, exact_blocks
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer, WalkScorer
from folkwalk.walks.expressions import Seed, Step
from folkwalk.walks.neighbors import nearest

# The items of one visit are in no order, so each is as likely as not to be the later one.
_SAME_VISIT = 0.5


class SequentialRules(Model):
    """Scores an item by how often, and how soon, it followed the user's latest items."""

    name: ClassVar[str] = "sequential-rules"

    window: Annotated[int, Between(1, 30, log=True)] = Field(
        default=10, ge=1, le=100, description="how many visits later an item still follows"
    )
    decay: Annotated[float, Between(0, 1)] = Field(
        default=0.8, ge=0, le=1, description="an event's worth after each later visit of its user"
    )
    neighbors: Neighbors = Field(default=200, description="the rules that are kept for each item")

    def cost(self, graph: Graph) -> Cost:
        search = NeighborSearch(graph, "items", self.neighbors)
        return search.cost + exact_blocks(graph) + Cost(memory_cure="lower neighbors")

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        # The recipe may not refer to the graph, which would then keep itself alive.
        rows, threads, size = graph.rows, graph.threads, graph.items

        def make() -> Sparse:
            contents, gaps = self._visits(standing(with_tagged(rows), rows.kinds).events, size)
            follows = Step(contents.T) @ Step(gaps) @ Step(contents)
            return nearest(follows, size, self.neighbors, threads, with_self=True)

        def seeds(queries: Queries) -> dict[str, Sparse]:
            queries = replace(queries, items=faded(queries, self.decay))
            if queries.explicit is not None:
                queries = replace(queries, items=queries.steered_by(queries.explicit).items)
            return {"items": history(graph, queries)}

        rules = graph.relation(f"rules{self.window}.nearest{self.neighbors}", (size, size), make)
        return WalkScorer(
            graph,
            {"what follows": Seed("items", size) @ Step(rules.normalized())},
            seeds,
            traceable_seeds=lambda queries: {"items": faded(queries, self.decay)},
        )

    def _visits(self, events: Saves, items: int) -> tuple[Relation, Relation]:
        """From each visit to its items, and to itself and the visits that follow it."""
        visit, owner = visits(events)
        count = len(owner)
        contents = Sparse.from_pairs(visit, events.item, 1, (count, items)).pattern()
        contents = contents.scale_rows(raised(contents.lengths(), -0.5))
        left = np.searchsorted(owner, owner, "right") - np.arange(count)
        lengths = np.minimum(left, self.window + 1)
        first = np.arange(count).repeat(lengths)
        gap = np.arange(len(first)) - (lengths.cumsum() - lengths)[first]
        worth = np.append(_SAME_VISIT, 1 / np.arange(1, self.window + 1))
        gaps = Sparse.from_lengths(lengths, first + gap, worth[gap], count)
        scratch = ArrayCache()  # these are not worth saving with the model
        return (
            Relation(scratch, "visits", contents.shape, lambda: contents),
            Relation(scratch, "gaps", gaps.shape, lambda: gaps),
        )
