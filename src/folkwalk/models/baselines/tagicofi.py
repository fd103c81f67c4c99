"""Zhen, Li and Yeung (2009): matrix factorisation that draws together users who tag alike."""

from typing import Annotated, ClassVar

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
    product,
    products_at,
    rows_of,
)
from folkwalk.models.baselines.visitors import history
from folkwalk.models.costs import Cost, factorising
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer
from folkwalk.runtime.progress import track

_SWEEP_STEPS = 3  # of conjugate gradients: a sweep starts near its answer
# A row is solved once its squared residual is this share of its squared target.
_SOLVED = 1e-12


class TagiCoFi(FactorModel):
    """Ranks by U Vᵀ, where alternating least squares minimises

        1/2 Σ c (UI - U Vᵀ)² + λ/2 (|U|² + |V|²) + b/2 trace(Uᵀ L U)

    L is the Laplacian of the cosines between users' TF-IDF tag rows, and is never formed. The
    weight c is 1 for an observed pair and `unobserved_weight` for any other.
    """

    name: ClassVar[str] = "tagicofi"

    factors: Rank = Field(default=32, description="the length of each user's and item's vector")
    regularization: Annotated[float, Between(0.01, 30, log=True)] = Field(
        default=2.0, ge=1e-6, le=1e6, description="λ: the penalty on long vectors"
    )
    tag_penalty: Annotated[float, Between(1e-4, 1, log=True)] = Field(
        default=0.05, ge=0, le=1e6, description="b: the pull between users who tag alike"
    )
    unobserved_weight: Annotated[float, Between(0.003, 1, log=True)] = Field(
        default=0.05, gt=0, le=1, description="c for a pair that the user does not hold"
    )
    iterations: int = Field(default=12, ge=1, le=10_000, description="sweeps over users and items")

    def cost(self, graph: Graph) -> Cost:
        passes = 2 * (_SWEEP_STEPS + 1) * self.iterations
        work = factorising(graph, padded_width(self.factors), passes, copies=6)
        return work + Cost(fit_cure="lower iterations or factors", memory_cure="lower factors")

    def factorise(self, graph: Graph, learned: Learned) -> Factors:
        return {"factors": np.vstack(self.estimate(graph))}

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        width = padded_width(self.factors)
        shape = graph.items + graph.users, width
        items, users = np.split(checked(learned, "factors", shape), [graph.items])
        gram = graph.cache.array("factors/gram", (width, width), lambda: product(items.T, items))
        likeness = _TagLikeness(graph)
        by_tag = graph.cache.array(
            "factors/tags", (graph.tags, width), lambda: likeness.pooled(users)
        )
        # U Vᵀ has both signs, and only scores above 0 are listed. One more factor adds, for all
        # items that someone holds, a little over the most that the asker's U Vᵀ could take away.
        lift = 1.001 * np.sqrt(_inner(items, items).max(initial=0)) * (graph.holders > 0)

        def askers(queries: Queries) -> Array:
            own, changed = rows_of(users, queries.users), np.flatnonzero(~queries.are_stored())
            if len(changed):
                pull = likeness.pull(likeness.profiles(queries.tags.take(changed)), by_tag)
                held = history(graph, queries).take(changed)
                own[changed] = self._folded_in(held, items, gram, pull)
            return np.column_stack([own[:, : self.factors], np.sqrt(_inner(own, own))])

        lifted = np.column_stack([items[:, : self.factors], lift])
        return self.scorer(graph, "factors", lifted, askers)

    def estimate(self, graph: Graph) -> tuple[Array, Array]:
        """V and U."""
        pairs, holders = graph.user_items.matrix, graph.user_items.T.matrix
        start = np.random.default_rng(self.seed).normal(0, 0.1, (graph.items, self.factors))
        items = padded(start * (graph.holders > 0)[:, np.newaxis])
        users = padded(np.zeros((graph.users, self.factors)))
        likeness = _TagLikeness(graph)
        for _ in track(range(self.iterations), self.iterations, "Factorising"):
            # All users move at once, each pulled toward where the others were. The cosines are
            # positive semi-definite, so that cannot raise the objective.
            pull = likeness.pull(likeness.users, likeness.pooled(users))
            users = self._solve(pairs, users, items, product(items.T, items), pull)
            items = self._solve(holders, items, users, product(users.T, users))
        return items, users

    def _folded_in(
        self, pairs: Sparse, items: Array, gram: Array, pull: tuple[Array, Array]
    ) -> Array:
        """The factors of new rows, each solved outright, with the items fixed."""
        rows = np.zeros((pairs.height, len(gram)), np.float32)
        for query, (strength, toward) in enumerate(zip(*pull, strict=True)):
            own, weights = pairs.row(query)
            factors = items[own].astype(np.float64)
            system = (1 - self.unobserved_weight) * (factors.T * weights) @ factors
            system += self.unobserved_weight * gram
            system += (self.regularization + self.tag_penalty * strength) * np.eye(len(gram))
            rows[query] = np.linalg.solve(system, weights @ factors + self.tag_penalty * toward)
        return rows

    def _solve(
        self,
        pairs: Sparse,
        start: Array,
        others: Array,
        gram: Array,
        pull: tuple[Array, Array] | None = None,
    ) -> Array:
        """Move each row toward its own least-squares solution, by conjugate gradients."""
        target = pairs.to_scipy() @ others
        ridge = np.full((pairs.height, 1), self.regularization, np.float32)
        if pull is not None:
            strength, toward = pull
            ridge += self.tag_penalty * strength[:, np.newaxis]
            target += self.tag_penalty * toward
        unobserved = self.unobserved_weight * gram
        surplus = (1 - self.unobserved_weight) * pairs.values

        def system(rows: Array) -> Array:
            observed = pairs.with_values(surplus * products_at(pairs, rows, others))
            result: Array = observed.to_scipy() @ others
            result += product(rows, unobserved)
            result += ridge * rows
            return result

        rows, residual = start.copy(), target - system(start)
        direction, error = residual.copy(), _inner(residual, residual)
        solved = _SOLVED * _inner(target, target) + 1e-30
        for _ in range(_SWEEP_STEPS):
            bent, moving = system(direction), error > solved
            step = _ratio(error, _inner(direction, bent), moving)
            rows += step * direction
            residual -= step * bent
            earlier, error = error, _inner(residual, residual)
            direction *= _ratio(error, earlier, moving)
            direction += residual
        return rows


class _TagLikeness:
    """The cosines between users' TF-IDF tag rows, kept as those rows at unit length."""

    def __init__(self, graph: Graph) -> None:
        taggers = np.maximum(graph.user_tags.T.matrix.lengths(), 1)
        self._rarity = np.log(max(graph.users, 1) / taggers)
        self.users = graph.user_tags.derive("tf-idf", self.profiles).matrix
        self._totals = np.ones(graph.users, np.float32) @ self.users.to_scipy()

    def profiles(self, tags: Sparse) -> Sparse:
        weighted = tags.with_values(tags.values * self._rarity[tags.indices])
        return weighted.unit_rows()

    def pooled(self, factors: Array) -> Array:
        """For each tag, the weighted sum of its users' factors."""
        sums: Array = self.users.to_scipy().T @ factors
        return sums

    def pull(self, profiles: Sparse, pooled: Array) -> tuple[Array, Array]:
        """For each profile, the sum of its cosines with all users, and of cosine × factors."""
        rows = profiles.to_scipy()
        return rows @ self._totals, rows @ pooled


def _inner(left: Array, right: Array) -> Array:
    products: Array = np.einsum("ij,ij->i", left, right)
    return products


def _ratio(top: Array, bottom: Array, wanted: Array) -> Array:
    """A column of quotients, with 0 for the rows not wanted."""
    ratios: Array = np.divide(top, bottom, out=np.zeros_like(top), where=wanted & (bottom > 0))
    return ratios[:, np.newaxis]
