"""What "more like this" scores by. It is about the item, so nothing in it is learned from users.

Most of a score is the cosine of the two items' factors. The weights were chosen by how many
withheld tags an item shares with its neighbours, on five public data sets.
"""

import numpy as np

from folkwalk.graph.sparse import inverse
from folkwalk.kernels.blend import ItemFactors
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.blend.weights import Weights

# An item that more than this share of all users hold turns up beside everything.
_EVERYONES = 0.05


class Overexposure:
    """Stands in for the items' priors: it favours nothing, and holds back what everyone has."""

    own = None

    def __init__(self, weighted: WeightedGraph, fallback: Array) -> None:
        popularity = np.log1p(weighted.savers)
        excess = np.maximum(popularity - np.log1p(_EVERYONES * weighted.graph.users), 0)
        self.total = frozen((-0.9 * excess - 0.1 * popularity).astype(np.float32))
        self.parts = {"popularity": self.total}
        self.for_cold_start, self.default_candidates = fallback, fallback[:0]


def likeness_weights(weighted: WeightedGraph) -> Weights:
    values = {
        "factors:linear": 2,
        "users:linear": 1.5,
        "tag_cosine:linear": 2,
        "tag_cosine:root": 1,
        "site_tags:linear": 4,
        "words:linear": 3,
        "new_words:linear": 3,
        "seed_tags:root": 6,  # an item that has no node yet is known by its tags
    }
    return Weights(values | ({"near:root": 2} if weighted.hyperparameters.ordered else {}))


def directions(item_factors: ItemFactors) -> ItemFactors:
    """Factors of length 1, solved so that one item's score for another is their cosine."""
    factors = item_factors.factors["lanes"]
    units, identity = aligned_zeros(*factors.shape), aligned_zeros(*[factors.shape[1]] * 2)
    lengths = np.sqrt(np.einsum("ij,ij->i", factors, factors))
    np.multiply(factors, inverse(lengths)[:, np.newaxis], out=units, casting="unsafe")
    np.fill_diagonal(identity, 1)
    ones, gram = frozen(np.ones(len(factors), np.float32)), as_block(frozen(identity))
    return item_factors._replace(
        factors=as_block(frozen(units)), confidence=ones, gram=gram, spread=gram, best_roots=ones
    )
