"""A built model, ready for queries; and the three ways in which models score."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, reduce
from operator import add

import numpy as np

from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.queries import Queries
from folkwalk.walks.beam import Beam
from folkwalk.walks.expressions import Seed, Walk, backward
from folkwalk.walks.lists import CandidateFilter, Lists
from folkwalk.walks.walker import Seeds, Walker


class Scorer(ABC):
    """Ranks items for queries. It is never changed by one, so threads may share it."""

    #: The routes that pass through items' tags, so that a shared tag is a true reason.
    tag_routes: Collection[str] = ()
    #: Whether one of a visitor's seeds can drown out the others, so that each needs a share.
    shares_among_seeds = False

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @abstractmethod
    def best(self, queries: Queries, candidates: CandidateFilter, length: int) -> Lists:
        """Each query's best admitted items, among those that the model reaches."""

    @abstractmethod
    def contributions(self, queries: Queries, items: Sparse) -> dict[str, Array]:
        """Each route's part in the score of each entry of `items`. The parts add up to it."""

    def origins(self, queries: Queries, items: Sparse) -> dict[tuple[str, str], Sparse]:
        """For each route and seed, what each seed node sent to each entry of `items`.

        A seed's name is "items", "tags" or "friends", perhaps followed by "/" and more.
        """
        return {}

    def seen(self, queries: Queries) -> Sparse:
        """What is left out of each query's list, unless it asks for that too."""
        return queries.seen

    def answering(self, queries: Queries) -> "Scorer":
        """A model may score "more like this" in another way than it scores for people."""
        return self

    def boosted(self, scores: Array, factors: Array | float) -> Array:
        """The scores of items whose odds are multiplied so."""
        return np.asarray(scores * factors, np.float32)

    def fallback(self) -> Array:
        """Every item, in the order in which short lists are filled."""
        return self.graph.order_by("holders", lambda: self.graph.holders)

    def warm_up(self) -> None:
        """Make all that queries need now, so that it is saved and no query waits for it."""
        nobody = Queries.of_users(self.graph, np.array([-1]))
        self.best(nobody, CandidateFilter(self.graph.rows.item_available, nobody.seen), 1)
        self.fallback()

    def sources(self) -> dict[str, float]:
        """How much each kind of data contributes to the lists, if the model has measured it."""
        return {}


class WalkScorer(Scorer):
    """Scores by a sum of named routes from a query's seeds to items."""

    def __init__(
        self,
        graph: Graph,
        routes: Mapping[str, Walk],
        seeds: Callable[[Queries], Seeds],
        beam: Beam | None = None,
        traceable_seeds: Callable[[Queries], Seeds] | None = None,
        tag_routes: Collection[str] = (),
    ) -> None:
        """`traceable_seeds` stand in for `seeds` in `origins`, without the query's own node."""
        super().__init__(graph)
        self.tag_routes = tag_routes
        self.seeds = seeds
        self.walker = Walker(routes, beam)
        self._traceable_seeds = traceable_seeds or seeds

    def best(self, queries: Queries, candidates: CandidateFilter, length: int) -> Lists:
        return self._summed.best(self.seeds(queries), "score", candidates, length)

    def contributions(self, queries: Queries, items: Sparse) -> dict[str, Array]:
        return self.walker.read(self.seeds(queries), dict.fromkeys(self.walker.routes, items))

    def origins(self, queries: Queries, items: Sparse) -> dict[tuple[str, str], Sparse]:
        return self.traced(self._traceable_seeds(queries), items)

    def traced(self, seeds: Seeds, items: Sparse) -> dict[tuple[str, str], Sparse]:
        askers = items.row_of_each_edge()
        seeds = {name: rows.take(askers) for name, rows in seeds.items()}
        wanted = {key: seeds[key[1]] for key in self._ways_back if key[1] in seeds}
        found = self._backward.read(
            {"item": Sparse.one_each(items.indices, items.width)},
            {repr(key): rows for key, rows in wanted.items()},
        )
        return {key: r.with_values(r.values * found[repr(key)]) for key, r in wanted.items()}

    @cached_property
    def _summed(self) -> Walker:
        return Walker({"score": reduce(add, self.walker.routes.values())}, self.walker.beam)

    @cached_property
    def _ways_back(self) -> dict[tuple[str, str], Walk]:
        item = Seed("item", self.graph.items)
        return {
            (route, seed): way
            for route, walk in self.walker.routes.items()
            for seed, way in backward(walk, item).items()
        }

    @cached_property
    def _backward(self) -> Walker:
        return Walker({repr(key): way for key, way in self._ways_back.items()}, self.walker.beam)


class DenseScorer(Scorer):
    """Scores every item for a few queries at a time. A score of 0 or less means unreached."""

    def __init__(self, graph: Graph, route: str, scores: Callable[[Queries], Array]) -> None:
        """`scores` gives an array of queries × items."""
        super().__init__(graph)
        self._route = route
        self._scores = scores

    def best(self, queries: Queries, candidates: CandidateFilter, length: int) -> Lists:
        lists = Lists.empty(len(queries), length)
        for query, row in enumerate(np.ascontiguousarray(self._scores(queries), np.float32)):
            lists.rank(row[:, np.newaxis], candidates, query)
        return lists

    def contributions(self, queries: Queries, items: Sparse) -> dict[str, Array]:
        scores = self._scores(queries)[items.row_of_each_edge(), items.indices]
        return {self._route: np.maximum(scores, 0).astype(np.float32)}


class FixedScorer(Scorer):
    """Gives everyone the same order, by a merit of each item. A merit of 0 means unreached."""

    def __init__(self, graph: Graph, route: str, merit: Array) -> None:
        super().__init__(graph)
        self._route = route
        self._merit = merit
        self._order = graph.order_by(route, lambda: merit)[: np.count_nonzero(merit > 0)]

    def best(self, queries: Queries, candidates: CandidateFilter, length: int) -> Lists:
        nodes = Lists.empty(len(queries), length).filled(self._order, candidates)
        nodes[queries.are_blank()] = NO_NODE  # so that their lists are labelled as the fallback
        scores = np.zeros(nodes.shape, np.float32)
        scores[nodes != NO_NODE] = self._merit[nodes[nodes != NO_NODE]]
        return Lists(nodes, scores)

    def contributions(self, queries: Queries, items: Sparse) -> dict[str, Array]:
        ranked = ~queries.are_blank()[items.row_of_each_edge()]
        return {self._route: (self._merit[items.indices] * ranked).astype(np.float32)}
