"""Which of the asker's items stand behind the parts of Blend's score that are not walks."""

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.blend import ItemFactors

# Tracing costs listed items × seed nodes, and a walk starts from no more than about this many.
_MOST_TRACED = 500


def strongest(seed: Sparse) -> Sparse:
    """The part of a seed that is worth tracing."""
    seed = seed.without_zeros()
    if seed.lengths().max(initial=0) <= _MOST_TRACED:
        return seed
    kept = np.empty(seed.edges, np.bool_)
    kept[np.lexsort((-seed.values, seed.row_of_each_edge()))] = seed.place_in_row() < _MOST_TRACED
    return seed.where(kept)


def factor_origins(item_factors: ItemFactors, seed: Sparse, listed: Sparse) -> Sparse:
    """A factor score is a sum over the seed's items (Hu, Koren and Volinsky 2008, section 5)."""
    factors, gram = item_factors.factors["lanes"], item_factors.gram["lanes"]
    parts = []
    for query in range(seed.height):
        items, strengths = seed.row(query)
        own = factors[items]
        weighted = own.T * (strengths * item_factors.confidence[items])
        ways = np.linalg.solve(gram + weighted @ own, factors[listed.row(query)[0]].T)
        parts.append((ways.T @ weighted).ravel())
    gains = np.maximum(np.concatenate([np.zeros(0), *parts]), 0)
    return seed.take(listed.row_of_each_edge()).with_values(gains)


def own_origins(held: Sparse, listed: Sparse) -> Sparse:
    """A repeat comes of having had that very item."""
    had = held.has(listed.row_of_each_edge(), listed.indices)
    return Sparse.one_each(np.where(had, listed.indices, -1), listed.width)
