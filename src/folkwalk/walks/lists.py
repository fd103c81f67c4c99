"""Ranked lists as integers, and the filter that says what may enter them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels import ranking
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.lanes import as_block
from folkwalk.kernels.ranking import NO_NODE, FilterArrays

_NO_ROWS = frozen(np.empty(0, np.int64)), frozen(np.empty(0, np.int32))


@dataclass(frozen=True)
class CandidateFilter:
    """A node is admitted if it is allowed, not barred for the query, and among its `only`."""

    allowed: Array
    barred: Sparse
    only: Sparse | None = None

    def admits(self, queries: Array, nodes: Array) -> Array:
        admitted: Array = self.allowed[nodes] & ~self.barred.has(queries, nodes)
        return admitted if self.only is None else admitted & self.only.has(queries, nodes)

    def arrays(self) -> FilterArrays:
        only = _NO_ROWS if self.only is None else (self.only.indptr, self.only.indices)
        return FilterArrays(frozen(self.allowed), self.barred.indptr, self.barred.indices, *only)


class Lists(NamedTuple):
    """One row a query, best first. A short list ends in NO_NODE."""

    nodes: Array
    scores: Array

    @staticmethod
    def empty(queries: int, length: int, floor: float = 0) -> "Lists":
        """Lists that nodes scoring above the floor can enter."""
        shape = queries, length
        return Lists(np.full(shape, NO_NODE, np.int32), np.full(shape, floor, np.float32))

    def rank(self, scores: Array, candidates: CandidateFilter, first_query: int) -> None:
        """Make some queries' lists from a float32 block of scores, nodes × queries."""
        floors = np.zeros((1, scores.shape[1]), np.float32)
        scores = frozen(scores)
        ranking.rank_block(
            as_block(scores),
            scores,
            as_block(floors),
            floors,
            candidates.arrays(),
            first_query,
            *self,
        )

    def as_sparse(self, width: int) -> Sparse:
        """The listed nodes and their scores. Rows are in rank order, not sorted."""
        listed = self.nodes != NO_NODE
        return Sparse.from_lengths(
            listed.sum(axis=1), self.nodes[listed], self.scores[listed], width
        )

    def filled(self, order: Array, candidates: CandidateFilter) -> Array:
        """The nodes, with the empty places given to other admitted nodes in a fixed order."""
        if (self.nodes[:, -1] != NO_NODE).all():
            return self.nodes
        starts = np.array([0, len(order)])
        if candidates.only is not None:
            # Sorting each query's few permissions beats passing over every node for each query.
            place = np.full(len(candidates.allowed), len(order))
            place[order] = np.arange(len(order))
            places = place[candidates.only.indices]
            by_place = np.lexsort((places, candidates.only.row_of_each_edge()))
            by_place = by_place[places[by_place] < len(order)]
            starts = np.concatenate([[0], np.cumsum(places < len(order))])[candidates.only.indptr]
            order = candidates.only.indices[by_place]
        nodes = self.nodes.copy()
        ranking.fill(starts, frozen(order), candidates.arrays(), nodes)
        return nodes
