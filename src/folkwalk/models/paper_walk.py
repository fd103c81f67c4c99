"""The settings that both papers' models share."""

from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.models.base import Model
from folkwalk.models.costs import Cost, exact_blocks
from folkwalk.walks.beam import Beam

# Nearer to 1, the limit takes tens of thousands of rounds.
MOST_DAMPING = 0.999


class PaperWalk(Model):
    """A walk that is exact unless it is given a beam."""

    tolerance: float = Field(
        default=1e-4,
        ge=1e-12,
        lt=1,
        description="a query stops once its own L1 change falls below this",
    )
    beam: int | None = Field(
        default=None,
        ge=1,
        description="start each step from this many nodes at most; None is exact",
    )
    fan_out: int = Field(
        default=500, ge=1, description="with a beam, the edges followed from each node"
    )

    def bounds(self) -> Beam | None:
        return None if self.beam is None else Beam(self.beam, self.fan_out)

    def cost(self, graph: Graph) -> Cost:
        """The executor's part, to which each walk adds its own."""
        if self.beam is None:
            return exact_blocks(graph) + Cost(query_cure="set beam=200")
        return Cost(query_cure="lower beam")
