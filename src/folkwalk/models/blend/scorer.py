"""Blend, built: its routes, its factors and its items' priors, run by one kernel."""

import threading
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from folkwalk.data.rows import NOBODY, select
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.beam import BLOCK
from folkwalk.kernels.blend import ItemFactors, Prior, Workspace, blend
from folkwalk.kernels.jit import Array
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.blend.history import History
from folkwalk.models.blend.item_features import history_lengths
from folkwalk.models.blend.origins import factor_origins, own_origins, strongest
from folkwalk.models.blend.priors import ItemPriors
from folkwalk.models.blend.routes import FACTOR_SCORES, PARTS, ROUTES
from folkwalk.models.blend.seeds import Seeder
from folkwalk.models.blend.similar import Overexposure, directions, likeness_weights
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.blend.weights import Weights
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import WalkScorer
from folkwalk.walks.beam import Beam, BeamExecutor
from folkwalk.walks.lists import CandidateFilter, Lists

_SUMMARY_USERS, _SUMMARY_ITEMS = 200, 100


class Extracted(NamedTuple):
    """Lists, and each route's score for each of their items."""

    lists: Lists
    routes: list[str]
    route_scores: Array  #: queries × routes × items; the factor scores count as the last routes
    maxima: Array  #: queries × routes


class BlendScorer(WalkScorer):
    """Every item that a route reaches gets the same formula, so no filter or `k` changes it."""

    shares_among_seeds = True

    def __init__(
        self,
        graph: Graph,
        weighted: WeightedGraph,
        factors: ItemFactors,
        weights: Weights,
        beam: Beam,
        priors: ItemPriors | Overexposure | None = None,
    ) -> None:
        """Queries come from `graph`, and walk `weighted`, which may lack some of its rows."""
        self._beam, beam = beam, weighted.hyperparameters.widened(beam)
        routes = [
            route for route in ROUTES if weights.uses(route.id) and weighted.has(route.source)
        ]
        walks = {route.id: route.from_seed(weighted) for route in routes}
        through_tags = [
            r.label for r in routes if r.source == "tags" and r.seed.startswith("items")
        ]
        self._seeder = Seeder(weighted, {route.seed for route in routes}, weights.kinds)
        self._solved = {part.id: part.seed for part in FACTOR_SCORES if weights.uses(part.id)}
        super().__init__(graph, walks, self._seeder, beam, tag_routes=through_tags)
        self.weighted = weighted
        self._weights = weights
        self._factors = factors
        self._tables: dict[BeamExecutor, tuple[Array, Array]] = {}
        self._local = threading.local()

        self._priors = priors or ItemPriors(weighted, weights, factors.lengths)

        def popularity() -> Array:
            logs = 0.3 * np.log1p(weighted.savers)
            return np.asarray(logs - logs.sum() / max(len(logs), 1))

        above_average = weighted.per_item("prior/above_average", popularity)
        self._prior = Prior(self._priors.total, above_average, self._priors.default_candidates)

    def answering(self, queries: Queries) -> "BlendScorer":
        return self._for_likeness if queries.likeness else self

    def best(self, queries: Queries, candidates: CandidateFilter, length: int) -> Lists:
        nodes = np.full((len(queries), length), NO_NODE, np.int32)
        lists = self.extract_features(queries, candidates, nodes, length, read=False).lists
        lists.nodes[queries.are_blank()] = NO_NODE
        return lists

    def seen(self, queries: Queries) -> Sparse:
        """With a goal, an item that has not reached it can still be listed."""
        seen, weighted = queries.seen, self.weighted
        if weighted.hyperparameters.goal is None:
            return seen
        events = queries.events()
        reached = select(events, weighted.reaches_goal(events))
        barred = Sparse.from_pairs(reached.user, reached.item, 1, seen.shape)
        if queries.recent is not None and queries.explicit is not None:
            # What someone picked for this list is no news to them.
            of_visitors = queries.recent.items.scale_rows(queries.users == NOBODY)
            barred += queries.explicit.items + of_visitors
        return seen.where((seen.values == 0) | barred.has(seen.row_of_each_edge(), seen.indices))

    def own_features(self, queries: Queries, history: History | None = None) -> dict[str, Array]:
        """For each entry of the queries' items."""
        weighted, items = self.weighted, queries.items.indices
        kinds = {
            name: code
            for code, name in enumerate(weighted.kind_names[:-1])
            if name in self._weights.kinds
        }
        return (history or self._seeder.history(queries)).features(kinds) | {
            "own:repeated": weighted.repeat_rates[items],
        }

    def _own_gains(self, queries: Queries, history: History | None = None) -> Sparse:
        """What each of a query's own items adds to its score, for being one."""
        items = queries.items
        if self._priors.own is None:
            return Sparse.empty(*items.shape)
        gains = self._weights.score(self.own_features(queries, history))
        return items.with_values(gains + self._priors.own[items.indices])

    def boosted(self, scores: Array, factors: Array | float) -> Array:
        return np.asarray(scores + np.log(factors), np.float32)

    def fallback(self) -> Array:
        return self._priors.for_cold_start

    def contributions(self, queries: Queries, items: Sparse) -> dict[str, Array]:
        return {PARTS[id].label: values for id, values in self._parts(queries, items).items()}

    def origins(self, queries: Queries, items: Sparse) -> dict[tuple[str, str], Sparse]:
        seeds = {name: strongest(seed) for name, seed in self._seeder(queries).items()}
        sent = self.traced(seeds, items)
        for id, seed in self._solved.items():
            sent[id, seed] = factor_origins(self._factors, seeds[seed], items)
        if self._priors.own is not None:
            sent["own", "items"] = own_origins(queries.items, items)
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
        reached = route_scores[entries, : -len(self._solved), places[1]].sum(axis=1) > 0
        if (own := self._own_gains(queries)).edges:
            had = own.has(entries, items.indices)
            parts = {id: v * (1 + self._weights["own:walks"] * had) for id, v in parts.items()}
            parts["own"] = own.at(entries, items.indices)
            reached |= had
        parts |= {part: values[items.indices] for part, values in self._priors.parts.items()}
        leaning = self._popularity_weights(queries)[entries] * self._prior.popularity[items.indices]
        parts["popularity"] = parts["popularity"] + leaning
        by_default = np.isin(items.indices, self._prior.default_candidates)
        reached |= by_default & ~queries.are_blank()[entries]
        return {part: values * reached for part, values in parts.items()}

    def sources(self) -> dict[str, float]:
        """How far each source moves items within the top 100, for a sample of users."""
        active = np.flatnonzero(self.graph.weights.matrix.lengths())
        queries = Queries.of_users(self.graph, active[:: 1 + len(active) // _SUMMARY_USERS])
        barred = self.seen(queries)
        if self._priors.own is not None:
            # Half of them are asked as if for repeats too.
            barred = barred.where((barred.row_of_each_edge() % 2 == 1) | (barred.values == 0))
        candidates = CandidateFilter(self.graph.rows.item_available, barred)
        lists = self.best(queries, candidates, min(_SUMMARY_ITEMS, self.graph.items))
        items = lists.as_sparse(self.graph.items)
        totals: dict[str, Array] = {}
        for part, values in self._parts(queries, items).items():
            source: str = PARTS[part].source
            totals[source] = totals.get(source, 0) + values
        # Weights and kinds have no route of their own: theirs is the change when they are ignored.
        scores, plain = sum(totals.values()), {}
        if (queries.saves.values != 1).any():
            unweighted = replace(queries, saves=queries.saves.pattern(), recent=queries.nodes)
            plain["weights"] = self._parts(unweighted, items)
        if self._weights.kinds:
            alike = replace(self._weights, kinds={})
            plain["kinds"] = BlendScorer(
                self.graph, self.weighted, self._factors, alike, self._beam
            )._parts(queries, items)
        totals |= {
            source: np.asarray(scores - sum(parts.values())) for source, parts in plain.items()
        }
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
        seeds, history = self._seeder.with_history(queries)
        own = Sparse.empty(*queries.items.shape)
        if ranked and candidates.barred is not queries.seen:
            own = self._own_gains(queries, history)
        executor = self.walker.executor(seeds, self.walker.routes)
        assert isinstance(executor, BeamExecutor)
        if executor not in self._tables:
            registers = {id: executor.program.seeds[seed] for id, seed in self._solved.items()}
            self._tables[executor] = (
                self._weights.table(executor.program.outputs),
                self._weights.solved(registers),
            )
        table, solved = self._tables[executor]
        names = [*executor.program.outputs, *self._solved]
        scores = np.full((len(queries), ranked), -np.inf, np.float32)
        route_scores = np.empty((len(queries) * read, len(names), nodes.shape[1]), np.float32)
        maxima = np.empty((len(queries), len(names)), np.float32)
        blend(
            executor.code,
            executor.pack(seeds),
            executor.scratch(),
            table,
            solved,
            queries.seen.arrays(),
            own.arrays(),
            self._weights["own:walks"],
            self._factors,
            self._prior,
            self._popularity_weights(queries),
            self._workspace(),
            candidates.arrays(),
            nodes,
            scores,
            route_scores,
            maxima,
        )
        return Extracted(Lists(nodes, scores), names, route_scores, maxima)

    @cached_property
    def _for_likeness(self) -> "BlendScorer":
        weighted, priors = self.weighted, Overexposure(self.weighted, self.fallback())
        weights = likeness_weights(weighted)
        return BlendScorer(
            self.graph, weighted, directions(self._factors), weights, self._beam, priors
        )

    def _popularity_weights(self, queries: Queries) -> Array:
        items, weights = queries.items, self._weights
        linked = items.among(self._is_linked).lengths() > 0
        by_history = history_lengths(items) * np.float32(weights["popularity:history"])
        return np.where(linked, by_history, np.float32(weights["popularity:isolated"]))

    @cached_property
    def _is_linked(self) -> Array:
        """The items that more than one user holds."""
        return self.weighted.graph.holders > 1

    def _unfiltered(self, queries: Queries) -> CandidateFilter:
        return CandidateFilter(self.graph.rows.item_available, queries.seen)

    def _workspace(self) -> Workspace:
        if not hasattr(self._local, "workspace"):
            items, rank = self.graph.items, self.weighted.hyperparameters.rank
            ceilings = aligned_zeros(1 + items // BLOCK, BLOCK)
            ceilings.ravel()[items:] = -np.inf  # sparse routes leave the rest untouched
            solutions = as_block(aligned_zeros(len(self._solved), rank))
            marks = np.zeros(items, np.uint8)
            self._local.workspace = Workspace(
                marks, ceilings.ravel(), as_block(ceilings), solutions
            )
        workspace: Workspace = self._local.workspace
        return workspace
