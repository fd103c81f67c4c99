"""Blend, built: its routes, its factors and its items' priors, run by one kernel."""

import threading
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.blend import ItemFactors, Prior, blend
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.blend.priors import ItemPriors
from folkwalk.models.blend.routes import PARTS, ROUTES
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.blend.weights import Weights
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import WalkScorer
from folkwalk.walks.beam import Beam, BeamExecutor
from folkwalk.walks.lists import CandidateFilter, Lists

# What a cold-start user would get is a candidate for everyone, though no walk reaches it.
_DEFAULT_CANDIDATES = 100
_SUMMARY_USERS, _SUMMARY_ITEMS = 200, 100


class Extracted(NamedTuple):
    """Lists, and each route's score for each of their items."""

    lists: Lists
    routes: list[str]
    route_scores: Array  #: queries × routes + 1 × items; the last is the factor score
    maxima: Array  #: queries × routes + 1


class BlendScorer(WalkScorer):
    """Every item that a route reaches gets the same formula, so no filter or `k` changes it."""

    def __init__(
        self, weighted: WeightedGraph, factors: ItemFactors, weights: Weights, beam: Beam
    ) -> None:
        beam = weighted.hyperparameters.widened(beam)
        routes = [route for route in ROUTES if weighted.has(route.source)]
        walks = {route.id: route.from_seed(weighted) for route in routes}
        through_tags = [r.label for r in routes if (r.source, r.seed) == ("tags", "items")]
        super().__init__(weighted.graph, walks, weighted.seeds, beam, tag_routes=through_tags)
        self.weighted = weighted
        self._weights = weights
        self._factors = factors
        self._tables: dict[BeamExecutor, Array] = {}
        self._local = threading.local()

        self._priors = ItemPriors(weighted, weights)
        self._prior = Prior(self._priors.total, self._priors.for_cold_start[:_DEFAULT_CANDIDATES])

    def best(self, queries: Queries, candidates: CandidateFilter, length: int) -> Lists:
        nodes = np.full((len(queries), length), NO_NODE, np.int32)
        lists = self.extract_features(queries, candidates, nodes, length, read=False).lists
        lists.nodes[queries.are_blank()] = NO_NODE
        return lists

    def fallback(self) -> Array:
        return self._priors.for_cold_start

    def contributions(self, queries: Queries, items: Sparse) -> dict[str, Array]:
        return {PARTS[id].label: values for id, values in self._parts(queries, items).items()}

    def origins(self, queries: Queries, items: Sparse) -> dict[tuple[str, str], Sparse]:
        sent = super().origins(queries, items)
        return {(PARTS[id].label, seed): rows for (id, seed), rows in sent.items()}

    def _parts(self, queries: Queries, items: Sparse) -> dict[str, Array]:
        entries = items.row_of_each_edge()
        places = entries, items.place_in_row()
        nodes = np.full((len(queries), items.lengths().max(initial=1)), NO_NODE, np.int32)
        nodes[places] = items.indices
        _, names, route_scores, maxima = self.extract_features(
            queries, self._unfiltered(queries), nodes, 0
        )
        features = self._weights.features(names, route_scores, maxima)
        parts = {part: values[places] for part, values in self._weights.parts(features).items()}
        reached = route_scores[entries, :-1, places[1]].sum(axis=1) > 0
        if not queries.likeness:
            parts |= {part: values[items.indices] for part, values in self._priors.parts.items()}
            reached |= (
                np.isin(items.indices, self._prior.default_candidates)
                & ~queries.are_blank()[entries]
            )
        return {part: values * reached for part, values in parts.items()}

    def sources(self) -> dict[str, float]:
        """How far each source moves items within the top 100, for a sample of users."""
        active = np.flatnonzero(self.graph.weights.matrix.lengths())
        queries = Queries.of_users(self.graph, active[:: 1 + len(active) // _SUMMARY_USERS])
        lists = self.best(queries, self._unfiltered(queries), min(_SUMMARY_ITEMS, self.graph.items))
        items = lists.as_sparse(self.graph.items)
        totals: dict[str, Array] = {}
        for part, values in self._parts(queries, items).items():
            source: str = PARTS[part].source
            totals[source] = totals.get(source, 0) + values
        # Weights have no route of their own: theirs is the change when a user's are ignored.
        unweighted = replace(queries, saves=queries.saves.pattern(), recent=queries.nodes)
        if (queries.saves.values != 1).any():
            without = sum(self.contributions(unweighted, items).values())
            totals["weights"] = np.asarray(sum(totals.values()) - without)
        moves = {}
        for source, values in totals.items():
            means = items.with_values(values).row_sums() / np.maximum(items.lengths(), 1)
            moves[source] = float(np.abs(values - np.repeat(means, items.lengths())).sum())
        return {source: move / sum(moves.values()) for source, move in moves.items() if move}

    def extract_features(
        self,
        queries: Queries,
        candidates: CandidateFilter,
        nodes: Array,
        ranked: int,
        read: bool = True,
    ) -> Extracted:
        """Fill the first `ranked` columns of `nodes` with the best items, and read every column."""
        seeds = self.seeds(queries)
        executor = self.walker.executor(seeds, self.walker.routes)
        assert isinstance(executor, BeamExecutor)
        if executor not in self._tables:
            self._tables[executor] = self._weights.table(executor.program.outputs)
        table = self._tables[executor]
        scores = np.full((len(queries), ranked), -np.inf, np.float32)
        route_scores = np.empty((len(queries) * read, len(table) + 1, nodes.shape[1]), np.float32)
        maxima = np.empty((len(queries), len(table) + 1), np.float32)
        blend(
            executor.code,
            executor.pack(seeds),
            executor.scratch(),
            table,
            seeds["items"].arrays(),
            queries.seen.arrays(),
            self._factors,
            self._weights.factors,
            self._no_prior if queries.likeness else self._prior,
            *self._scratch(),
            candidates.arrays(),
            nodes,
            scores,
            route_scores,
            maxima,
        )
        return Extracted(Lists(nodes, scores), list(executor.program.outputs), route_scores, maxima)

    @cached_property
    def _no_prior(self) -> Prior:
        return Prior(
            frozen(np.zeros(self.graph.items, np.float32)), self._prior.default_candidates[:0]
        )

    def _unfiltered(self, queries: Queries) -> CandidateFilter:
        return CandidateFilter(self.graph.rows.item_available, queries.seen)

    def _scratch(self) -> tuple[Array, Array]:
        if not hasattr(self._local, "marks"):
            self._local.marks = np.zeros(self.graph.items, np.uint8)
            self._local.solution = as_block(aligned_zeros(1, self.weighted.hyperparameters.rank))
        return self._local.marks, self._local.solution
