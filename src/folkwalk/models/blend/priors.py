"""What each item scores before any walk, from its popularity, its tags and its age."""

from functools import cached_property

import numpy as np

from folkwalk.graph.splits import LATEST
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.item_features import Timeline, standing
from folkwalk.models.blend.signals import Signals
from folkwalk.models.blend.weights import Weights


class ItemPriors:
    def __init__(self, signals: Signals, weights: Weights) -> None:
        self._signals = signals
        self._weights = weights
        names = ["popularity", "tag count"]
        names += ["freshness", "trend"] if signals.graph.rows.item_time is not None else []
        #: The parts that an explanation names, and their sum.
        self.parts = {name: self._part(name) for name in names}
        self.total = signals.per_item("priors", lambda: np.sum(list(self.parts.values()), axis=0))
        #: Every item, in the best order for someone of whom nothing is known.
        self.for_strangers = signals.graph.order_by("blend", self._merit_for_strangers)
        vars(self).pop("_features", None)

    @cached_property
    def _features(self) -> dict[str, Array]:
        signals, items = self._signals, np.arange(self._signals.graph.items)
        dated = Timeline(signals).features(items, np.array([LATEST]))
        return standing(signals, items, signals.savers) | dated

    def _part(self, name: str) -> Array:
        def make() -> Array:
            own = {f: values for f, values in self._features.items() if f.startswith(f"{name}:")}
            values = self._weights.parts(own)[name]
            # A shift changes no ranking, and makes a share read as "above the average item".
            return np.asarray(values - values.sum() / max(len(values), 1))

        return self._signals.per_item(f"prior/{name}", make)

    def _merit_for_strangers(self) -> Array:
        weights = self._weights.stranger
        return np.asarray(
            sum(w * self._features[f] for f, w in weights.items() if f in self._features)
        )
