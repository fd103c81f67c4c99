"""How well each user's list matches the items that were held out for them."""

import numpy as np

from folkwalk.errors import FolkwalkError, shown
from folkwalk.evaluation.lists import Listed
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array

#: Each metric's name in frames and options, and in print.
ACCURACY = {
    "ndcg": "NDCG",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "map": "MAP",
    "mrr": "MRR",
    "hit_rate": "hit rate",
    "rankscore": "rankscore",
}

# The tenth place counts half as much as the first (Zhang et al. 2013, section 4.2).
_RANKSCORE_DECAY = 2 ** (-1 / 9)


def check_metric(metric: object) -> None:
    if not isinstance(metric, str) or metric not in ACCURACY:
        raise FolkwalkError(f"metric is {shown(metric)}; choose from {', '.join(ACCURACY)}.")


def accuracy(listed: Listed, wanted: Sparse, k: int) -> dict[str, Array]:
    """Each metric for each row of `wanted`. An empty place in a list counts as a miss."""
    owner, _, rank, _ = listed.where(wanted.has(listed.owner, listed.item))
    hits_so_far = np.arange(1, len(owner) + 1) - np.searchsorted(owner, owner)

    def total(gains: Array | None = None) -> Array:
        return np.bincount(owner, gains, minlength=wanted.height).astype(np.float64)

    hits, sizes = total(), wanted.lengths()
    reachable = np.minimum(sizes, min(k, wanted.width))
    ideal = np.cumsum([0, *_discount(np.arange(1, reachable.max(initial=0) + 1))])[reachable]
    all_places = (1 - _RANKSCORE_DECAY**k) / (1 - _RANKSCORE_DECAY)
    return {
        "ndcg": total(_discount(rank)) * inverse(ideal),
        "precision": hits / float(k),
        "recall": hits * inverse(sizes),
        "f1": 2 * hits / (float(k) + sizes),
        "map": total(hits_so_far / rank) * inverse(sizes),
        "mrr": total((hits_so_far == 1) / rank),
        "hit_rate": np.minimum(hits, 1),
        "rankscore": 100 * total(_RANKSCORE_DECAY ** (rank - 1)) / all_places,
    }


def _discount(rank: Array) -> Array:
    discounts: Array = 1 / np.log2(rank + 1)
    return discounts
