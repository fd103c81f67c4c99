"""The default model: routes of both papers and more, mixed by weights learned from the data."""

from dataclasses import asdict
from functools import partial
from typing import Annotated, ClassVar

from pydantic import Field

from folkwalk.data.normaliser import as_kind
from folkwalk.errors import FolkwalkError, shown
from folkwalk.graph.allowance import bounded
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Between, Factors, Learned, Model
from folkwalk.models.blend.factorisation import Factorisation
from folkwalk.models.blend.hyperparameters import Hyperparameters
from folkwalk.models.blend.influence import overreaching
from folkwalk.models.blend.priors import ItemPriors
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.training import learn_weights
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.blend.weights import Weights
from folkwalk.models.scorers import Scorer
from folkwalk.walks.beam import Beam


class Blend(Model):
    """Adds up short walks, a small factorisation, and each item's popularity and age.

    It holds out part of the data to learn what each of them is worth, so it needs no tuning.
    The beam bounds a query's cost, whatever the size of the graph.
    """

    name: ClassVar[str] = "blend"

    beam: Annotated[int, Between(50, 800, log=True)] = Field(
        default=130, ge=1, description="the nodes that a step starts from; up to 3× on dense data"
    )
    fan_out: Annotated[int, Between(100, 1000, log=True)] = Field(
        default=200, ge=1, description="the edges followed from each node; likewise"
    )
    seed: int = Field(
        default=0, ge=0, description="picks the hold-out and the factorisation's start"
    )
    goal: str | None = Field(
        default=None, description="the kind of event to predict, such as purchase; None is any"
    )

    def learn(self, graph: Graph) -> Learned:
        goal, graph = self._goal_in(graph), bounded(graph)
        hyperparameters = Hyperparameters.of(graph, self.seed, goal)
        weighted, beam = WeightedGraph(graph, hyperparameters), Beam(self.beam, self.fan_out)
        weights = learn_weights(weighted, beam, self.seed)
        return {"hyperparameters": asdict(hyperparameters), "weights": asdict(weights)}

    def _goal_in(self, graph: Graph) -> str | None:
        if self.goal is None:
            return None
        names = [kind.name for kind in graph.rows.kinds if kind.meaning == "interest"]
        if (goal := as_kind(self.goal, names)) not in names:
            cure = (
                f"use one of: {', '.join(names[:20])}"
                if names
                else "the saves need an event column"
            )
            raise FolkwalkError(
                f"goal is {shown(self.goal)}, and no event of interest is of that kind; {cure}."
            )
        return goal

    def factorise(self, graph: Graph, learned: Learned) -> Factors:
        return Factorisation(_weighted(graph, learned)).fit(self.seed)

    def fold_in(self, graph: Graph, learned: Learned, earlier: Factors, codes: Array) -> Factors:
        folded = Factorisation(_weighted(graph, learned)).fold_in(earlier, codes)
        return folded or self.factorise(graph, learned)

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        weighted = _weighted(graph, learned)
        factors = Factorisation(weighted).for_queries(learned)
        weights, beam = Weights(**learned["weights"]), Beam(self.beam, self.fan_out)
        priors = ItemPriors(weighted, weights, factors.lengths)
        scorer = partial(BlendScorer, graph, weighted, factors, weights, beam, priors)
        priors.hold_back(
            weighted.per_item("overreaching", lambda: overreaching(weighted.graph, scorer()))
        )
        return scorer()


def _weighted(graph: Graph, learned: Learned) -> WeightedGraph:
    return WeightedGraph(bounded(graph), Hyperparameters(**learned["hyperparameters"]))
