"""The default model: routes of both papers and more, mixed by weights learned from the data."""

from typing import Annotated, ClassVar

from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.models.base import Between, Learned, Model
from folkwalk.models.blend.learning import learn_weights
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.signals import Signals, saves_stand_apart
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
        200, ge=1, description="start each step from this many nodes at most"
    )
    fan_out: Annotated[int, Between(100, 1000, log=True)] = Field(
        300, ge=1, description="the edges followed from each node, at most"
    )
    seed: int = Field(0, ge=0, description="picks the hold-out and the factorisation's start")

    def learn(self, graph: Graph) -> Learned:
        apart = saves_stand_apart(graph)
        weights = learn_weights(
            graph, apart, lambda part, w: self._scorer(part, apart, w), self.seed
        )
        return {"saves_apart": apart, "weights": weights.values, "peaks": weights.peaks}

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        weights = Weights(learned["weights"], learned["peaks"])
        return self._scorer(graph, learned["saves_apart"], weights)

    def _scorer(self, graph: Graph, saves_apart: bool, weights: Weights) -> BlendScorer:
        beam = Beam(self.beam, self.fan_out)
        return BlendScorer(Signals(graph, saves_apart), weights, beam, self.seed)
