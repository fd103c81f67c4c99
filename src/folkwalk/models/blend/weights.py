"""Blend's weights, and the features that they multiply.

A feature is named "part:basis". Adding up a part's features gives its share of a score.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from folkwalk.kernels.blend import MOST_BOLDNESS, ROUTE
from folkwalk.kernels.jit import Array

_TASTE_SCALE = 5
_BOLDNESS_A_DEVIATION = MOST_BOLDNESS / 3

# One fit pooled over nine public data sets. Learning starts here, and stays near on thin data.
_BUILT_IN = {
    "similar users": {"root": 1.2, "linear": 0.2, "bold": -0.1},
    "closest users": {"root": 0.8, "linear": 0.1, "bold": 2.1},
    "distant users": {"root": 0.0, "linear": 0.0, "bold": -1.6},
    "matching tags": {"root": 0.3, "linear": 0.2, "bold": -0.3},
    "related topics": {"root": 0.8, "linear": 0.2, "bold": 0.2},
    "own tags": {"root": 0.1, "linear": 0.5, "bold": 0.4},
    "friends": {"root": 0.2, "linear": 0.2, "bold": 0.0},
    "friends of friends": {"root": 0.2, "linear": 0.1, "bold": 0.0},
    "taste": {"linear": 2.8, "root": 3.3},
    "popularity": {"log": -0.9, "squared": 1.4, "none": 0.6, "taggers": 0.3},
    "tag count": {"log": -1.0, "none": 0.5},
    # The rest are set by judgement. No history shows what a wish is worth, so those never move.
    "freshness": {"log": 0.1},
    "trend": {"recent": 0.2},
    **{f"chosen {seed}": {"root": 6.0, "linear": 3.0} for seed in ("items", "tags", "friends")},
}
_AS_GOOD_AS_THE_TAGS = "matching tags", "related topics", "own tags", "tag count"


@dataclass(frozen=True)
class Weights:
    values: dict[str, float]
    #: For each route, the mean and deviation of the log of its peak, among the users learned from.
    peaks: dict[str, list[float]] = field(default_factory=dict)
    #: The weights of the items' own features for a stranger, of whom nothing is known.
    stranger: dict[str, float] = field(default_factory=lambda: {"popularity:log": 3.0})

    @staticmethod
    def built_in(tag_trust: float) -> "Weights":
        values = {
            f"{part}:{basis}": weight * (tag_trust if part in _AS_GOOD_AS_THE_TAGS else 1)
            for part, bases in _BUILT_IN.items()
            for basis, weight in bases.items()
        }
        return Weights(values)

    def __getitem__(self, feature: str) -> float:
        return self.values.get(feature, 0.0)

    @property
    def taste(self) -> tuple[float, float]:
        return _TASTE_SCALE * float(self["taste:linear"]), float(self["taste:root"])

    def table(self, registers: Mapping[str, int]) -> Array:
        """The routes' weights as the kernel takes them."""
        bases = "root", "linear", "bold"
        rows = [
            (register, *(self[f"{route}:{basis}"] for basis in bases), *self._boldness(route))
            for route, register in registers.items()
        ]
        return np.array(rows, ROUTE)

    def features(self, routes: Iterable[str], readings: Array, peaks: Array) -> dict[str, Array]:
        """What the kernel's weights multiply, from its readings: queries × routes + 1 × items."""
        features = {
            "taste:linear": _TASTE_SCALE * readings[:, -1],
            "taste:root": np.sqrt(np.maximum(readings[:, -1], 0) * peaks[:, -1:]),
        }
        for place, route in enumerate(routes):
            usual, slope = self._boldness(route)
            unusual = (np.log(np.maximum(peaks[:, [place]], 1e-30)) - usual) * slope
            features[f"{route}:linear"] = readings[:, place]
            features[f"{route}:root"] = root = np.sqrt(readings[:, place])
            features[f"{route}:bold"] = root * unusual.clip(-MOST_BOLDNESS, MOST_BOLDNESS)
        return features

    def parts(self, features: Mapping[str, Array]) -> dict[str, Array]:
        parts: dict[str, Array] = {}
        for feature, values in features.items():
            part = feature.partition(":")[0]
            parts[part] = parts.get(part, 0) + np.float32(self[feature]) * values.astype(np.float32)
        return parts

    def _boldness(self, route: str) -> tuple[float, float]:
        """A route deserves more trust in a query where its peak is unusually high."""
        if route not in self.peaks:
            return 0, 0
        mean, deviation = self.peaks[route]
        return mean, _BOLDNESS_A_DEVIATION / deviation
