"""Wetzker, Umbrath and Said (2009): topics that explain both who holds an item and its tags."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from folkwalk.graph.cache import checked
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Between, Factors, Learned
from folkwalk.models.baselines.factors import (
    FactorModel,
    Rank,
    padded,
    padded_width,
    products_at,
    rows_of,
)
from folkwalk.models.baselines.visitors import history
from folkwalk.models.costs import Cost, factorising
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer
from folkwalk.runtime.progress import track

# EM drives many chances toward 0. With this floor, no product of two underflows, so every item
# stays ranked and the CPU meets no subnormal numbers.
_LEAST = np.float32(1e-15)


class Plsa(FactorModel):
    """Ranks by P(i|u) = Σ P(i|z) P(z|u), where P(i|t) = Σ P(i|z) P(z|t) shares the topics z.

    EM maximises a Σ UI log P(i|u) + (1-a) Σ IT log P(i|t).
    """

    name: ClassVar[str] = "plsa"

    topics: Rank = Field(default=32, description="how many topics z there are")
    tag_weight: Annotated[float, Between(0, 0.95)] = Field(
        default=0.5, ge=0, lt=1, description="1-a: the tags' weight in the likelihood"
    )
    iterations: Annotated[int, Between(10, 200, log=True)] = Field(
        default=80, ge=1, le=10_000, description="rounds of EM; stopping early curbs overfitting"
    )

    def cost(self, graph: Graph) -> Cost:
        work = factorising(graph, padded_width(self.topics), passes=self.iterations, copies=3)
        return work + Cost(fit_cure="lower iterations or topics", memory_cure="lower topics")

    def factorise(self, graph: Graph, learned: Learned) -> Factors:
        items, mixtures = self.estimate(graph)
        return {"factors": np.vstack([items, mixtures[: graph.users]])}

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        shape = graph.items + graph.users, padded_width(self.topics)
        items, users = np.split(checked(learned, "factors", shape), [graph.items])

        def askers(queries: Queries) -> Array:
            own, changed = rows_of(users, queries.users), np.flatnonzero(~queries.are_stored())
            if len(changed):
                own[changed] = self._folded_in(history(graph, queries).take(changed), items)
            return own

        return self.scorer(graph, "topics", items, askers)

    def estimate(self, graph: Graph) -> tuple[Array, Array]:
        """P(i|z) with a row for each item; and P(z|u), then P(z|t), with a row for each."""
        weighted = [
            (graph.user_items.matrix, 1 - self.tag_weight),
            (graph.item_tags.T.matrix, self.tag_weight),
        ]
        counts = Sparse.stack([rows.with_values(weight * rows.values) for rows, weight in weighted])
        generator = np.random.default_rng(self.seed)
        items = _chances(padded(1 - generator.random((graph.items, self.topics))), axis=0)
        mixtures = _chances(padded(1 - generator.random((counts.height, self.topics))), axis=1)
        for _ in track(range(self.iterations), self.iterations, "Finding topics"):
            surprise = _surprise(counts, mixtures, items)
            items, mixtures = (
                _chances(items * (surprise.T @ mixtures), axis=0),
                _chances(mixtures * (surprise @ items), axis=1),
            )
        return items, mixtures

    def _folded_in(self, counts: Sparse, items: Array) -> Array:
        """P(z|u) for new rows: the same EM, with the topics fixed."""
        mixtures = np.zeros((counts.height, items.shape[1]), np.float32)
        for query in np.flatnonzero(counts.lengths()).tolist():
            own, weights = counts.row(query)
            topics = items[own].astype(np.float64)
            known = topics.any(axis=1)
            topics, shares = topics[known], weights[known] / weights[known].sum(dtype=np.float64)
            mixture = (np.arange(items.shape[1]) < self.topics) / self.topics
            for _ in range(self.iterations):
                mixture *= (shares / topics.dot(mixture)).dot(topics)
            mixtures[query] = np.maximum(mixture, _LEAST * known.any())
        return mixtures


def _surprise(counts: Sparse, mixtures: Array, items: Array) -> Any:
    """Each count over the chance that the model gives it."""
    chances = np.maximum(products_at(counts, mixtures, items), _LEAST)
    return counts.with_values(counts.values / chances).to_scipy()


def _chances(masses: Array, axis: int) -> Array:
    """Scale in place to add up to 1 along an axis. Zeros stay zeros."""
    totals = masses.sum(axis=axis, keepdims=True, dtype=np.float64).astype(np.float32)
    masses /= np.where(totals > 0, totals, 1)
    return np.maximum(masses, _LEAST * (masses > 0), out=masses)
