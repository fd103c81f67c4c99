"""The list that every other model has to beat."""

from typing import ClassVar

from folkwalk.graph.graph import Graph
from folkwalk.models.base import Learned, Model
from folkwalk.models.scorers import FixedScorer, Scorer


class Popular(Model):
    """Ranks items by their number of holders, the same for everyone."""

    name: ClassVar[str] = "popular"

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        return FixedScorer(graph, "holders", graph.holders)
