"""The list to beat where items go stale."""

from typing import ClassVar

import numpy as np

from folkwalk.data.rows import UNDATED
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Learned, Model
from folkwalk.models.scorers import FixedScorer, Scorer


class Newest(Model):
    """Ranks items by their date, the same for everyone. Undated items follow, by popularity."""

    name: ClassVar[str] = "newest"

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        recency = graph.cache.array("recency", (graph.items,), lambda: _recency(graph))
        return FixedScorer(graph, "recency", recency)


def _recency(graph: Graph) -> Array:
    """Each date's place among the distinct dates, up to 1: a float32 cannot hold a date itself."""
    recency = np.zeros(graph.items)
    if (times := graph.rows.item_time) is not None:
        dated = times != UNDATED
        dates, places = np.unique(times[dated], return_inverse=True)
        recency[dated] = (places + 1) / len(dates)
    return recency
