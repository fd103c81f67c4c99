"""What Blend knows of an item, whoever is asking. The factors put features on a like scale."""

import numpy as np

from folkwalk.data.rows import UNDATED, filled, select
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import LATEST
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.sparse import count_from
from folkwalk.models.blend.weighted_graph import WeightedGraph

_WINDOWS = {
    "lately": 0.15,
    "recent": 0.05,
    "latest": 0.01,
    "now": 0.002,
}  # shares of all dated pairs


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


def pair_times(weighted: WeightedGraph) -> Array | None:
    """The date of each of the pairs that Blend predicts, in their matrix's order."""
    graph, saves_apart = weighted.graph, weighted.hyperparameters.saves_apart
    if not weighted.hyperparameters.dated:
        return None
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


class _Tally:
    """Counts each item's events since any moment from `earliest` on, and in windows before it."""

    def __init__(self, items: Array, times: Array, width: int, earliest: int) -> None:
        dated = np.count_nonzero(times != UNDATED)
        self._windows = {name: int(np.ceil(share * dated)) for name, share in _WINDOWS.items()}
        # Only the events that some window reaches matter, and on a large site they are few.
        needed = min(np.count_nonzero(times >= earliest) + max(self._windows.values()), dated)
        late = np.flatnonzero(
            times >= (np.partition(times, -needed)[-needed] if needed else LATEST)
        )
        late = late[np.argsort(times[late])]
        self.times = times[late]
        self._late = Sparse.one_each(items[late], width).transposed()

    def since(self, items: Array, now: Array) -> Array:
        counts = np.empty(items.shape, np.float32)
        rows, places = np.ascontiguousarray(items, np.int32), self.times.searchsorted(now)
        count_from(self._late.indptr, self._late.indices, frozen(rows), frozen(places), counts)
        return counts

    def trends(self, items: Array, now: Array) -> dict[str, Array]:
        if not len(self.times):
            return {}
        place, to_come = self.times.searchsorted(now), self.since(items, now)
        starts = {
            name: self.times[np.maximum(place - size, 0)] for name, size in self._windows.items()
        }
        return {
            name: 0.5 * np.log1p(self.since(items, start) - to_come)
            for name, start in starts.items()
        }


class Timeline:
    """Items' age and recent popularity at past moments, so that learning can replay them.

    Both are counted in items and events, not in days, so a slow site looks like a busy one.
    `items` is always a matrix, with a moment in `now` for each of its rows.
    """

    def __init__(self, weighted: WeightedGraph, earliest: int = LATEST) -> None:
        """No moment that is asked about may come before `earliest`."""
        self._weighted = weighted
        self.born = weighted.graph.rows.item_time
        if self.born is None:
            return
        self._by_birth = np.argsort(self.born, kind="stable")
        self._births = self.born[self._by_birth]
        self._birth_place = np.argsort(self._by_birth)
        elder, peers = (self._births.searchsorted(self._births, side) for side in ("left", "right"))
        self._birth_rank = ((elder + peers + 1) / 2)[self._birth_place]

        times, pairs, events = pair_times(weighted), weighted.targets.matrix, weighted.events
        times = np.zeros(0, np.int64) if times is None else times
        self._pairs = _Tally(pairs.indices, times, pairs.width, earliest)
        self._tallies = {"trend:": self._pairs}
        if weighted.hyperparameters.ordered and weighted.has_repeats():
            events = select(events, weighted.reaches_goal(events))
            self._tallies["trend:events "] = _Tally(
                events.item, filled(events, "time"), pairs.width, earliest
            )

    def features(self, items: Array, now: Array) -> dict[str, Array]:
        if self.born is None:
            return {}
        newer = self._births.searchsorted(now, "right")[:, None] - self._birth_rank[items]
        newer = np.maximum(newer, 0).astype(np.float32)
        features = {
            "freshness:log": -0.5 * np.log1p(newer),
            "freshness:newest": 3 / (1 + newer / 3),
        }
        for prefix, tally in self._tallies.items():
            features |= {prefix + name: v for name, v in tally.trends(items, now).items()}
        return features

    def newest(self, now: Array, count: int) -> Array:
        """For each moment, the items that were newest then; -1 where there were too few."""
        if self.born is None:
            return np.zeros((len(now), 0), np.int32)
        places = self._births.searchsorted(now, "right")[:, None] - 1 - np.arange(count)
        return np.where(places >= 0, self._by_birth[np.maximum(places, 0)], -1).astype(np.int32)

    def among_newest(self, items: Array, now: Array, count: int) -> Array:
        newer: Array = self._births.searchsorted(now, "right")[:, None] - self._birth_place[items]
        return (newer > 0) & (newer <= count)

    def savers(self, items: Array, now: Array) -> Array:
        """Each item's savers at a moment, scaled up as the whole site has grown since."""
        pairs, times = self._weighted.targets.matrix.edges, self._pairs.times
        growth = pairs / np.maximum(pairs - len(times) + times.searchsorted(now), 1)
        then = self._weighted.savers[items] - self._pairs.since(items, now)
        return np.asarray(then * growth[:, None], np.float32)
