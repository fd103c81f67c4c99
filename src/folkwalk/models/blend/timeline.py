"""Items' age and recent popularity at any moment, so that learning can replay them.

Both are counted in items and events, not in days, so a slow site looks like a busy one. One account
can make nothing new or trending, since those lift an item for everyone.
"""

import numpy as np

from folkwalk.data.row_keys import run_starts
from folkwalk.data.rows import UNDATED, filled, select
from folkwalk.graph.allowance import is_public
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import LATEST, latest
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.timeline import keep_earliest, ration, total_before
from folkwalk.models.blend.weighted_graph import WeightedGraph

_WINDOWS = {"now": 0.002, "latest": 0.01, "recent": 0.05, "lately": 0.15}  # shares of the events
_MOST_EVENTS = 2_000_000  # the latest ones
# An account's part in a trend, in average visits: at once, and for each turn that others take.
_BURST, _REFILL = 3, 0.03
_TOO_LITTLE = 0.2  # a part of an event with which it vouches for no item


def pair_times(weighted: WeightedGraph) -> Array | None:
    """The date of each of the pairs that Blend predicts, in their matrix's order."""
    graph, saves_apart = weighted.graph, weighted.hyperparameters.saves_apart
    if not weighted.hyperparameters.dated:
        return None
    saves, taggings = graph.pairs, graph.user_taggings
    if saves_apart or not len(taggings.user):
        return None if saves.time is None else saves.time[saves.weight > 0]
    pairs = graph.weights.matrix
    if taggings.time is None and pairs.edges == len(saves.user):
        return saves.time
    times = np.full(pairs.edges, LATEST)
    for table in (saves, taggings):
        if table.time is not None:
            places = pairs.places(table.user, table.item)
            dated = (places >= 0) & (table.time != UNDATED)
            np.minimum.at(times, places[dated], table.time[dated])
    return None if (times == LATEST).all() else np.where(times == LATEST, UNDATED, times)


class _Tally:
    """Each item's events, with each account's rationed, in windows before any moment."""

    def __init__(self, weighted: WeightedGraph, users: Array, items: Array, times: Array) -> None:
        graph, late = weighted.graph, latest(times, _MOST_EVENTS)
        late = late[np.argsort(times[late], kind="stable")]
        self.times, users = times[late], users[late]
        starts = np.flatnonzero(run_starts(self.times, users))
        sizes, shares = np.diff(starts, append=len(late)), np.ones(len(starts))
        if is_public(graph) and len(late):
            # The average of each account's average, which no one of them can move far.
            visits = np.bincount(users[starts])
            usual = np.minimum(np.bincount(users)[visits > 0] / visits[visits > 0], 100).mean()
            spent = np.full(graph.users, -np.inf)
            ration(users[starts], sizes, _BURST * usual, _REFILL * usual, spent, shares)
        weights = shares.repeat(sizes)
        #: The places of the events that count for little.
        self.excess = late[weights < _TOO_LITTLE]
        self._clock = np.append(0, weights.cumsum())
        self._events = Sparse.one_each(items[late], graph.items).transposed()
        self._sums = np.append(0, weights[self._events.indices].cumsum())
        self._counts = np.arange(len(late) + 1.0)

    def since(self, items: Array, now: Array) -> Array:
        """Every event counts in full here."""
        (before,) = self._before(items, self.times.searchsorted(now)[:, None], self._counts)
        return np.asarray(self._events.lengths()[items] - before)

    def trends(self, items: Array, now: Array) -> dict[str, Array]:
        if not len(self.times):
            return {}
        place = self.times.searchsorted(now)[:, None]
        spans = np.array([*_WINDOWS.values()]) * self._clock[-1]
        firsts = np.maximum(self._clock.searchsorted(self._clock[place] - spans, "right") - 1, 0)
        # Events with one timestamp are in no order, so a window takes all of them or none.
        firsts = self.times.searchsorted(self.times[np.minimum(firsts, len(self.times) - 1)])
        so_far, *earlier = self._before(items, np.hstack([place, firsts]), self._sums)
        windows = zip(_WINDOWS, spans, earlier, strict=True)
        return {name: _evidence(so_far - before, span) for name, span, before in windows}

    def _before(self, items: Array, stops: Array, sums: Array) -> Array:
        totals = np.empty((stops.shape[1], *items.shape), np.float32)
        rows = frozen(np.ascontiguousarray(items, np.int32))
        total_before(self._events.indptr, self._events.indices, sums, rows, stops, totals)
        return totals


def _evidence(counts: Array, window: float) -> Array:
    """Like half the log, but flat at first: on a quiet site, an event or two is no trend."""
    few = np.float32(1 + 4 / (1 + window / 60))
    return np.asarray(0.25 * np.log1p((counts / few) ** 2))


class Timeline:
    """`items` is always a matrix, with a moment in `now` for each of its rows.

    An item whose date the site does not state has no age, and no trend, until a second account
    takes it. It then dates from the first; and once there is a third, from the second, so that one
    false date cannot age it.
    """

    def __init__(self, weighted: WeightedGraph) -> None:
        graph, pairs, times = weighted.graph, weighted.targets.matrix, pair_times(weighted)
        stated = graph.rows.stated_time
        self._weighted, self.dated = weighted, times is not None or stated is not None
        if not self.dated:
            return
        dates = np.zeros(0, np.int64) if times is None else times
        self._pairs = _Tally(weighted, pairs.row_of_each_edge(), pairs.indices, dates)
        takers: Array = np.full((graph.items, 3), UNDATED if times is None else LATEST)
        dates = dates.copy()
        dates[self._pairs.excess] = LATEST
        keep_earliest(pairs.indices[: len(dates)], dates, takers)
        if not is_public(graph):
            takers[:, 1:] = takers[:, :1]
        if stated is not None:
            takers[stated != UNDATED] = stated[stated != UNDATED, None]
        first, second, third = (takers[:, place].copy() for place in range(3))
        self._confirmed_at, self._third = second, third
        # An undated row, which one account could put on every item, does not make an item old.
        self._appeared = np.where(first == UNDATED, second, first)
        self._appeared[first == LATEST] = UNDATED

        births: Array = np.where(self._third < LATEST, second, first)
        births[self._confirmed_at == LATEST] = LATEST
        self._by_birth = np.argsort(births, kind="stable")
        self._births, self._birth_place = births[self._by_birth], np.argsort(self._by_birth)
        self._ranks = [
            (self._births.searchsorted(each) + self._births.searchsorted(each, "right") + 1) / 2
            for each in (first, second)
        ]

        self._tallies = {"trend:": self._pairs}
        if weighted.hyperparameters.ordered and weighted.hyperparameters.repeats:
            events = select(weighted.events, weighted.reaches_goal(weighted.events))
            self._tallies["trend:events "] = _Tally(weighted, *events[:2], filled(events, "time"))

    def features(self, items: Array, now: Array) -> dict[str, Array]:
        if not self.dated:
            return {}
        confirmed, by_first, by_second = self._confirmed(items, now), *self._ranks
        rank = np.where(self._third[items] < now[:, None], by_second[items], by_first[items])
        newer = np.maximum(self._births.searchsorted(now)[:, None] - rank * confirmed, 0)
        newer = newer.astype(np.float32)
        features = {
            "freshness:log": -0.5 * np.log1p(newer),
            "freshness:newest": 3 / (1 + newer / 3),
        }
        for prefix, tally in self._tallies.items():
            features |= {prefix + n: v * confirmed for n, v in tally.trends(items, now).items()}
        return features

    def existed(self, items: Array, now: Array) -> Array:
        # Strictly before, since an item may be dated by the very event that is hidden.
        return np.asarray(self._appeared[items] < now[:, None])

    def newest(self, now: Array, count: int) -> Array:
        """For each moment, the items that were newest then, or -1."""
        if not self.dated:
            return np.zeros((len(now), 0), np.int32)
        places = self._births.searchsorted(now)[:, None] - 1 - np.arange(count)
        items = self._by_birth[np.maximum(places, 0)].astype(np.int32)
        return np.where((places >= 0) & self._confirmed(items, now), items, -1)

    def among_newest(self, items: Array, now: Array, count: int) -> Array:
        newer: Array = self._births.searchsorted(now)[:, None] - self._birth_place[items]
        return (newer > 0) & (newer <= count) & self._confirmed(items, now)

    def savers(self, items: Array, now: Array) -> Array:
        """Each item's savers at a moment, scaled up as the whole site has grown since."""
        pairs, times = self._weighted.targets.matrix.edges, self._pairs.times
        growth = pairs / np.maximum(pairs - len(times) + times.searchsorted(now), 1)
        then = self._weighted.savers[items] - self._pairs.since(items, now)
        return np.asarray(then * growth[:, None], np.float32)

    def _confirmed(self, items: Array, now: Array) -> Array:
        # Strictly before, since the event that confirms an item may be the one that is hidden.
        return np.asarray(self._confirmed_at[items] < now[:, None])
