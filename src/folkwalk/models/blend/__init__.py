"""The default model: routes of both papers and more, mixed by weights learned from the data."""

from dataclasses import asdict
from typing import Annotated, ClassVar

from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.models.base import Between, Learned, Model
from folkwalk.models.blend.outline import Outline
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.signals import Signals
from folkwalk.models.blend.taste import Factorisation
from folkwalk.models.blend.training import learn_weights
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
        default=200, ge=1, description="the nodes that a step starts from; up to 3× on dense data"
    )
    fan_out: Annotated[int, Between(100, 1000, log=True)] = Field(
        default=300, ge=1, description="the edges followed from each node; likewise"
    )
    seed: int = Field(
        default=0, ge=0, description="picks the hold-out and the factorisation's start"
    )

    def learn(self, graph: Graph) -> Learned:
        outline = Outline.of(graph, self.seed)
        weights = learn_weights(Signals(graph, outline), Beam(self.beam, self.fan_out), self.seed)
        return {"outline": asdict(outline), "weights": asdict(weights)}

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        signals = Signals(graph, Outline(**learned["outline"]))
        beam = Beam(self.beam, self.fan_out)
        taste = Factorisation(signals, self.seed)
        return BlendScorer(signals, taste, Weights(**learned["weights"]), beam)
