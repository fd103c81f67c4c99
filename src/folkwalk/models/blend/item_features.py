"""What Blend knows of an item, whoever is asking. The factors put features on a like scale."""

from functools import cached_property

import numpy as np

from folkwalk.data.rows import UNDATED
from folkwalk.graph.graph import Graph
from folkwalk.graph.splits import LATEST
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.weighted_graph import WeightedGraph

_WINDOWS = {"recent": 0.05, "latest": 0.01}  # shares of all dated pairs


def popularity_features(
    weighted: WeightedGraph, items: Array | slice, savers: Array
) -> dict[str, Array]:
    """Features of some items, given how many had saved each."""
    tag_mass = weighted.item_tags.degrees()[items]
    taggers = weighted.graph.holders[items] - weighted.savers[items]
    popularity = np.log1p(savers)
    return {
        "popularity:log": 0.3 * popularity,
        "popularity:squared": 0.05 * popularity**2,
        "popularity:none": savers == 0,
        "popularity:taggers": 0.3 * (np.log1p(savers + taggers) - popularity),
        "tag_count:log": 0.3 * np.log1p(tag_mass),
        "tag_count:none": (tag_mass == 0) & (weighted.item_tags.matrix.edges > 0),
    }


def pair_times(graph: Graph, saves_apart: bool) -> Array | None:
    """The date of each of the pairs that Blend predicts, in their matrix's order."""
    saves, taggings = graph.pairs, graph.user_taggings
    if saves_apart or not len(taggings.user):
        return None if saves.time is None else saves.time[saves.weight > 0]
    pairs = graph.weights.matrix
    times = np.full(pairs.edges, LATEST)
    for table in (saves, taggings):
        if table.time is not None:
            places = pairs.places(table.user, table.item)
            dated = (places >= 0) & (table.time != UNDATED)
            np.minimum.at(times, places[dated], table.time[dated])
    return None if (times == LATEST).all() else np.where(times == LATEST, UNDATED, times)


class Timeline:
    """Items' age and recent popularity at any moment, so that learning can replay the past.

    Both are counted in items and events, not in days, so a slow site looks like a busy one.
    """

    def __init__(self, weighted: WeightedGraph) -> None:
        graph = weighted.graph
        self._weighted = weighted
        self.born = graph.rows.item_time

    @cached_property
    def pair_times(self) -> Array | None:
        return pair_times(self._weighted.graph, self._weighted.hyperparameters.saves_apart)

    def features(self, items: Array, now: Array) -> dict[str, Array]:
        """For an array of items, with a moment for each of its rows."""
        if self.born is None:
            return {}
        born = self.born[items]
        elder, peers = (np.searchsorted(self._births, born, side) for side in ("left", "right"))
        newer = np.searchsorted(self._births, now, "right") - (elder + peers + 1) / 2
        newer = np.maximum(newer, 0)
        event = self._event(now)
        to_come = self._saves_from(items, event)
        trends = {
            f"trend:{name}": self._saves_from(items, event - window) - to_come
            for name, window in self._windows.items()
        }
        return {
            "freshness:log": -0.5 * np.log1p(newer),
            "freshness:newest": 3 / (1 + newer / 3),
            **{name: 0.5 * np.log1p(saves) for name, saves in trends.items()},
        }

    def newest(self, now: Array, count: int) -> Array:
        """For each moment, the items that were newest then; -1 where there were too few."""
        places = np.searchsorted(self._births, now, "right") - 1 - np.arange(count)
        return np.where(places >= 0, self._by_birth[np.maximum(places, 0)], -1)

    def savers(self, items: Array, now: Array) -> Array:
        """Each item's savers at a moment, scaled up as the whole site has grown since."""
        pairs, event = self._weighted.targets.matrix.edges, self._event(now)
        growth = pairs / np.maximum(pairs - len(self._event_times) + event, 1)
        return np.asarray((self._weighted.savers[items] - self._saves_from(items, event)) * growth)

    @cached_property
    def _by_birth(self) -> Array:
        assert self.born is not None
        return np.argsort(self.born, kind="stable")

    @cached_property
    def _births(self) -> Array:
        assert self.born is not None
        return self.born[self._by_birth]

    @cached_property
    def _event_times(self) -> Array:
        times = np.zeros(0, np.int64) if self.pair_times is None else self.pair_times
        return np.sort(times[times != UNDATED])

    @property
    def _windows(self) -> dict[str, int]:
        return {name: int(np.ceil(s * len(self._event_times))) for name, s in _WINDOWS.items()}

    def _event(self, now: Array) -> Array:
        """How many dated pairs came before each moment."""
        return np.searchsorted(self._event_times, now)

    def _saves_from(self, items: Array, event: Array) -> Array:
        """How many of each item's pairs are no older than the event of that number."""
        total = len(self._event_times)
        if self.pair_times is None or event.min(initial=total) >= total:
            return np.zeros(items.shape)
        moments = self._event_times[np.clip(event, 0, total - 1)]
        # Only the pairs since the earliest moment matter, and on a large site they are few.
        late = np.flatnonzero(self.pair_times >= moments.min())
        marks = np.unique(moments)
        passed = np.searchsorted(marks, self.pair_times[late], "right")
        width = np.int64(len(marks) + 1)
        keys = np.sort(self._weighted.targets.matrix.indices[late] * width + passed)
        first = items * width + np.searchsorted(marks, moments, "right")
        ends = np.bincount(keys // width, minlength=self._weighted.graph.items).cumsum()
        counts = ends[items] - np.searchsorted(keys, first)
        return np.where(event < total, counts, 0)
