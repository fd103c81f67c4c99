"""What each item scores before any walk, from its popularity, its tags and its age."""

from functools import cache, partial

import numpy as np

from folkwalk.graph.splits import LATEST
from folkwalk.kernels.jit import Array, frozen
from folkwalk.models.blend.item_features import popularity_features
from folkwalk.models.blend.timeline import Timeline
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.blend.weights import Weights

#: How the names begin of the cached arrays that depend on the parts' weights.
PRIOR_ARRAYS = "blend/prior"

_DEFAULT_CANDIDATES = 100
_HELD_BACK = -10  # enough to put an item behind all that a walk found


class ItemPriors:
    def __init__(self, weighted: WeightedGraph, weights: Weights, factor_lengths: Array) -> None:
        graph = weighted.graph

        @cache  # a loaded model finds all that is made from these in its file
        def features() -> dict[str, Array]:
            items = np.arange(graph.items)
            dated = Timeline(weighted).features(items[None], np.array([LATEST]))
            dated = {name: row for name, (row,) in dated.items()}
            return popularity_features(weighted, items, weighted.savers, factor_lengths) | dated

        def part(id: str) -> Array:
            own = {name: values for name, values in features().items() if name.startswith(f"{id}:")}
            values = weights.parts(own).get(id, np.zeros(graph.items, np.float32))
            # A shift changes no ranking, and makes a share read as "above the average item".
            return np.asarray(values - values.sum() / max(len(values), 1))

        def cold_start_merit() -> Array:
            known = features()
            merit = sum(w * known[f] for f, w in weights.cold_start.items() if f in known)
            # What only one account has heard of comes last, however the weights fell.
            return np.asarray(merit - 1000 * ~(weighted.site_items | (graph.holders > 1)))

        ids = ["popularity", "tag_count"]
        ids += ["freshness", "trend"] if graph.rows.item_time is not None else []
        #: The parts that an explanation names, and their sum.
        self.parts = {id: weighted.per_item(f"prior/{id}", partial(part, id)) for id in ids}
        self.total = weighted.per_item("priors", lambda: np.sum(list(self.parts.values()), axis=0))
        #: What each item gains for a user who has had it already.
        self.own = None
        if weights.uses("own"):
            self.own = weighted.per_item(
                "prior/own", lambda: weights.score({f"own:{n}": v for n, v in features().items()})
            )
        #: Every item, in the best order for someone of whom nothing is known.
        self.for_cold_start = graph.order_by("blend", cold_start_merit)
        #: Their best are candidates for everyone, though no walk reaches them.
        self.default_candidates = self.for_cold_start[:_DEFAULT_CANDIDATES]

    def hold_back(self, items: Array) -> None:
        """Lower the marked items for all but those who have had them."""
        if items.any():
            loss = np.float32(_HELD_BACK) * items
            self.parts["popularity"] = self.parts["popularity"] + loss
            self.total = frozen(self.total + loss)
            self.own = None if self.own is None else self.own - loss
