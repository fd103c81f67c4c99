"""What chance alone scores."""

import zlib
from typing import ClassVar

import numpy as np
from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.kernels.compiling import Array
from folkwalk.models.base import Learned, Model
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import DenseScorer, Scorer


class Random(Model):
    """Gives each asker their own shuffle of the items, the same one every time."""

    name: ClassVar[str] = "random"

    seed: int = Field(default=0, ge=0, description="another seed gives other shuffles")

    def build(self, graph: Graph, learned: Learned) -> Scorer:
        def scores(queries: Queries) -> Array:
            drawn = np.zeros((len(queries), graph.items), np.float32)
            for query in np.flatnonzero(~queries.are_blank()).tolist():
                generator = np.random.default_rng([self.seed, *_identity(queries, query)])
                drawn[query] = 1 - generator.random(graph.items, np.float32)
            return drawn

        return DenseScorer(graph, "chance", scores)


def _identity(queries: Queries, query: int) -> list[int]:
    """Numbers that tell one asker from another, wherever they stand in a batch."""
    seeds = queries.items, queries.tags, queries.friends
    checksums = [zlib.crc32(rows.row(query)[0].tobytes()) for rows in seeds]
    return [int(queries.users[query]) + 1, *checksums]
