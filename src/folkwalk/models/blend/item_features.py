"""What Blend knows of an item, whoever is asking. The factors put features on a like scale."""

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.weighted_graph import WeightedGraph


def popularity_features(
    weighted: WeightedGraph, items: Array | slice, savers: Array, factor_lengths: Array
) -> dict[str, Array]:
    """Features of some items, given how many had saved each."""
    tag_mass = weighted.item_tags.degrees()[items]
    taggers = weighted.graph.holders[items] - weighted.savers[items]
    popularity = np.log1p(savers)
    goals = {}
    if weighted.hyperparameters.goal is not None:
        goals = {"popularity:goals": 0.3 * np.log1p(weighted.goals.T.degrees()[items])}
    return goals | {
        "popularity:log": 0.3 * popularity,
        "popularity:squared": 0.05 * popularity**2,
        "popularity:none": savers == 0,
        "popularity:taggers": 0.3 * (np.log1p(savers + taggers) - popularity),
        "popularity:factors": np.log(factor_lengths[items] + 0.05),
        "tag_count:log": 0.3 * np.log1p(tag_mass),
        "tag_count:none": (tag_mass == 0) & (weighted.item_tags.matrix.edges > 0),
    }


def history_lengths(items: Sparse) -> Array:
    """For each query, from -1 for two items to 1 for 150. Popularity's weight changes with it."""
    return np.asarray(np.clip((np.log1p(items.lengths()) - 3) / 2, -1, 1), np.float32)
