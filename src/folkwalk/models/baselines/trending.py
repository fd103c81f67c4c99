"""The list to beat where tastes move together."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from folkwalk.data.events import standing, with_tagged
from folkwalk.data.rows import filled
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Between, Learned, Model
from folkwalk.models.scorers import FixedScorer, Scorer


class Trending(Model):
    """Ranks items by their events, the latest counting most, the same for everyone."""

    name: ClassVar[str] = "trending"

    half_life: Annotated[float, Between(0.001, 1, log=True)] = Field(
        default=0.02, gt=0, description="the share of all events after which one counts half"
    )

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        route = f"trend {self.half_life:g}"
        trend = graph.cache.array(route, (graph.items,), lambda: self._trend(graph))
        return _TrendScorer(graph, route, trend)

    def _trend(self, graph: Graph) -> Array:
        """Age is counted in events, not in days, so that a slow site looks like a busy one."""
        events = standing(with_tagged(graph.rows), graph.rows.kinds).events
        times = filled(events, "time")
        age = 1 - np.searchsorted(np.sort(times), times, "right") / max(len(times), 1)
        return np.bincount(events.item, 0.5 ** (age / self.half_life), graph.items)


class _TrendScorer(FixedScorer):
    def fallback(self) -> Array:
        """Newcomers see what is trending, too."""
        return self.graph.order_by(self._route, lambda: self._merit)
