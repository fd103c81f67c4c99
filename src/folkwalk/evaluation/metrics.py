"""How well each user's list matches the items that were held out for them."""

from dataclasses import dataclass

import numpy as np

from folkwalk.errors import FolkwalkError, shown, whole_number
from folkwalk.evaluation.lists import Listed, make_lists
from folkwalk.evaluation.splits import Split
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Model
from folkwalk.recommender.training import fit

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


@dataclass(frozen=True)
class Objective:
    """What a model is judged by."""

    metric: str = "ndcg"
    k: int = 10
    keep_fill: bool = True
    threads: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.metric, str) or self.metric not in ACCURACY:
            choices = ", ".join(ACCURACY)
            raise FolkwalkError(f"metric is {shown(self.metric)}; choose from {choices}.")
        whole_number("k", self.k, 1)

    def scores(self, model: Model, split: Split) -> dict[str, Array]:
        """Fit on the training side, and give each user's accuracy metrics and share of fill."""
        listed = make_lists(fit(split.train, model, threads=self.threads), split, self.k)
        filled, rows = (
            np.bincount(listed.owner, n, len(split.users)) for n in (listed.filled, None)
        )
        scores = accuracy(self.scored(listed), split.wanted, self.k)
        return {**scores, "fill": filled / np.maximum(rows, 1)}

    def scored(self, listed: Listed) -> Listed:
        """Fill comes last in a list, so the other rows keep their ranks without it."""
        return listed if self.keep_fill else listed.where(~listed.filled)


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
