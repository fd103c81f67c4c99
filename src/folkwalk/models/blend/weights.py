"""Blend's weights, and the features that they multiply.

A feature is named "id:basis", by its part's id. A part's features add up to its share of a score.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from folkwalk.kernels.blend import MOST_CONFIDENCE, ROUTE, SOLVED
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.hyperparameters import Hyperparameters
from folkwalk.models.blend.routes import PARTS, FactorScore, Route

_FACTOR_SCALE = 5  # brings factor scores to the routes' range
_CONFIDENCE_A_DEVIATION = MOST_CONFIDENCE / 3
# What is learned of popularity mostly offsets the walks' own liking for it. So someone whose items
# nobody shares, and for whom the walks find little, would get the most obscure items without this.
_ISOLATED = 2.5


@dataclass(frozen=True)
class Weights:
    values: dict[str, float]
    #: For each route, the mean and deviation of the log of its maximum, in the training set.
    maxima: dict[str, list[float]] = field(default_factory=dict)
    #: The weights of the items' own features for a cold-start user, of whom nothing is known.
    cold_start: dict[str, float] = field(default_factory=lambda: {"popularity:log": 3.0})
    #: What an event of each kind is worth in a seed, where the average one is worth 1.
    kinds: dict[str, float] = field(default_factory=dict)

    @staticmethod
    def built_in(hyperparameters: Hyperparameters) -> "Weights":
        values: dict[str, float] = {}
        for part in PARTS.values():
            if hyperparameters.large and part.id in ("neighbours", "far_neighbours"):
                continue
            explicit = isinstance(part, Route) and part.seed.endswith("/chosen")
            trust = hyperparameters.tag_trust if part.source == "tags" and not explicit else 1
            if isinstance(part, FactorScore) or part.id in ("popularity", "tag_count"):
                trust *= hyperparameters.depth
            prior = part.ordered_prior if hyperparameters.ordered else part.prior
            values |= {f"{part.id}:{basis}": trust * weight for basis, weight in prior.items()}
        return Weights(values | {"popularity:isolated": _ISOLATED})

    def uses(self, part: str) -> bool:
        return any(feature.startswith(f"{part}:") for feature in self.values)

    def __getitem__(self, feature: str) -> float:
        return self.values.get(feature, 0.0)

    def solved(self, registers: Mapping[str, int]) -> Array:
        """The factor scores' weights as the kernel takes them."""
        rows = [
            (register, _FACTOR_SCALE * self[f"{id}:linear"], self[f"{id}:root"])
            for id, register in registers.items()
        ]
        return np.array(rows, SOLVED)

    def table(self, registers: Mapping[str, int]) -> Array:
        """The routes' weights as the kernel takes them."""
        bases = "root", "linear", "confidence"
        rows = [
            (register, *(self[f"{route}:{basis}"] for basis in bases), *self._confidence(route))
            for route, register in registers.items()
        ]
        return np.array(rows, ROUTE)

    def features(
        self, routes: Iterable[str], route_scores: Array, maxima: Array
    ) -> dict[str, Array]:
        """What the kernel's weights multiply, from its scores: queries × routes × items."""
        features = {}
        for place, route in enumerate(routes):
            if isinstance(PARTS[route], FactorScore):
                scores = route_scores[:, place]
                features[f"{route}:linear"] = _FACTOR_SCALE * scores
                features[f"{route}:root"] = np.sqrt(np.maximum(scores, 0) * maxima[:, [place]])
                continue
            usual, slope = self._confidence(route)
            unusual = (np.log(np.maximum(maxima[:, [place]], 1e-30)) - usual) * slope
            features[f"{route}:linear"] = route_scores[:, place]
            features[f"{route}:root"] = root = np.sqrt(route_scores[:, place])
            features[f"{route}:confidence"] = root * unusual.clip(-MOST_CONFIDENCE, MOST_CONFIDENCE)
        return features

    def score(self, features: Mapping[str, Array]) -> Array:
        return np.asarray(sum(self.parts(features).values()))

    def parts(self, features: Mapping[str, Array]) -> dict[str, Array]:
        parts: dict[str, Array] = {}
        for feature, values in features.items():
            part = feature.partition(":")[0]
            parts[part] = parts.get(part, 0) + np.float32(self[feature]) * values.astype(np.float32)
        return parts

    def _confidence(self, route: str) -> tuple[float, float]:
        """A route deserves more trust in a query where its maximum is unusually high."""
        if route not in self.maxima:
            return 0, 0
        mean, deviation = self.maxima[route]
        return mean, _CONFIDENCE_A_DEVIATION / deviation
