"""Blend's weights, and the features that they multiply.

A feature is named "part:basis". Adding up a part's features gives its share of a score.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from folkwalk.kernels.blend import MOST_BOLDNESS, ROUTE
from folkwalk.kernels.compiling import Array

TASTE = "taste:linear"
_TASTE_SCALE = 5
_BOLDNESS_A_DEVIATION = MOST_BOLDNESS / 3

#: One fit pooled over nine public data sets. Learning starts here, and stays near when data is thin.
BUILT_IN = {
    "similar users:root": 0.83,
    "similar users:linear": 0.69,
    "similar users:bold": 1.07,
    "closest users:root": 0.19,
    "closest users:linear": 0.61,
    "closest users:bold": 1.79,
    "matching tags:root": 0.13,
    "matching tags:linear": 0.44,
    "matching tags:bold": 0.07,
    "related topics:root": 0.72,
    "related topics:linear": 0.19,
    "related topics:bold": 0.23,
    "own tags:root": -0.17,
    "own tags:linear": 0.08,
    "own tags:bold": -0.14,
    "friends:root": 0.32,
    "friends:linear": -0.09,
    "friends:bold": -0.13,
    "friends of friends:root": 0.56,
    "friends of friends:linear": -0.52,
    "friends of friends:bold": -0.08,
    TASTE: 5.76,
    "popularity:log": -0.18,
    "popularity:squared": 0.36,
    "popularity:none": -0.05,
    "popularity:taggers": 0.15,
    "tag count:log": -0.52,
    "tag count:none": -0.18,
    # The rest are set by judgement. No history shows what a wish is worth, so those never move.
    "freshness:log": 0.1,
    "trend:log": 0.2,
    "chosen tags:root": 6.0,
    "chosen friends:root": 6.0,
}


@dataclass(frozen=True)
class Weights:
    values: Mapping[str, float] = field(default_factory=lambda: BUILT_IN)
    #: For each route, the mean and deviation of the log of its peak, among the users learned from.
    peaks: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def __getitem__(self, feature: str) -> float:
        return self.values.get(feature, 0.0)

    @property
    def taste(self) -> float:
        return _TASTE_SCALE * self[TASTE]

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
        features = {TASTE: _TASTE_SCALE * readings[:, -1]}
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
