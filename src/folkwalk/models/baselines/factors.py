"""What the two factor models share: their settings, and products of float32 factors.

A matrix of factors has a row for each node, and is padded with zero columns to whole vectors.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.dense_products import multiply_at_edges, multiply_dense
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.models.base import Between, Model
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import DenseScorer, Scorer

_LANES = 32

Rank = Annotated[int, Field(ge=1, le=1024), Between(2, 128, log=True)]


class FactorModel(Model):
    """Scores an item by the inner product of the asker's factors and the item's."""

    seed: int = Field(default=0, ge=0, description="decides the random start")

    def scorer(
        self, graph: Graph, route: str, items: Array, askers: Callable[[Queries], Array]
    ) -> Scorer:
        """`askers` gives a row for each query, as long as a row of `items`."""
        shape = items.shape[1], padded_width(graph.items)
        columns = graph.cache.array("factors/columns", shape, lambda: padded(items.T))
        return DenseScorer(
            graph, route, lambda queries: product(askers(queries), columns)[:, : graph.items]
        )


def padded_width(columns: int) -> int:
    return -(-columns // _LANES) * _LANES


def padded(matrix: Array) -> Array:
    wider = aligned_zeros(len(matrix), padded_width(matrix.shape[1]))
    wider[:, : matrix.shape[1]] = matrix
    return wider


def rows_of(factors: Array, nodes: Array) -> Array:
    """Those nodes' factors; zeros for a negative one."""
    rows = np.zeros((len(nodes), factors.shape[1]), np.float32)
    rows[nodes >= 0] = factors[nodes[nodes >= 0]]
    return rows


def product(left: Array, right: Array) -> Array:
    """`left @ right`, for a padded `right`. No row of the result depends on another."""
    result = np.empty((len(left), right.shape[1]), np.float32)
    written = as_block(result.reshape(-1, _LANES))
    multiply_dense(_plain(left), _chunks(right), right.shape[1] // _LANES, written)
    return result


def products_at(edges: Sparse, left: Array, right: Array) -> Array:
    """The inner product of the padded factors at each edge's two ends."""
    products = np.empty(edges.edges, np.float32)
    chunks = left.shape[1] // _LANES
    multiply_at_edges(edges.indptr, edges.indices, _chunks(left), _chunks(right), chunks, products)
    return products


def _plain(matrix: Array) -> Array:
    return frozen(np.ascontiguousarray(matrix, np.float32))


def _chunks(matrix: Array) -> Array:
    return as_block(_plain(matrix).reshape(-1, _LANES))
