"""When and how each asker took each of their items: what fades a seed, and foretells a repeat."""

from functools import cached_property

import numpy as np

from folkwalk.data.dates import DAY
from folkwalk.data.row_keys import by_visit
from folkwalk.data.rows import UNDATED, Saves, filled
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import LATEST
from folkwalk.kernels.jit import Array

#: An item with no date counts as this many visits, and days, old.
OLDEST = 9999


class History:
    """Its arrays have a value for each entry of `items`, which has a row for each query."""

    def __init__(self, items: Sparse, events: Saves, recent: Sparse | None) -> None:
        """`recent` items that have no date are the newest of all."""
        time = filled(events, "time")
        if recent is not None:
            time = np.where((time == UNDATED) & recent.has(events.user, events.item), LATEST, time)
        order, starts = by_visit(events.user, time)
        query, self._time = events.user[order], time[order]
        visit = starts.cumsum()
        self._last = query.searchsorted(query, "right") - 1
        self._back = np.minimum(visit[self._last] - visit, OLDEST)
        self._items, self._recent = items, recent
        self._places = items.places(events.user, events.item)[order]
        self._kinds = None if events.kind is None else events.kind[order]

    @cached_property
    def back(self) -> Array:
        """How many visits the asker has made since the item's latest event."""
        return self._at_latest(self._back)

    @cached_property
    def days(self) -> Array:
        """The days from the item's latest event to the asker's."""
        return self._at_latest(self._event_days)

    @cached_property
    def _event_days(self) -> Array:
        days = self._time / DAY
        return np.asarray(np.minimum(days[self._last] - days, OLDEST))

    def worth(self, kind_worth: Array) -> Array:
        """That of the item's best kind of event."""
        best = np.zeros(self._items.edges + 1, np.float32)
        np.maximum.at(best, self._places, kind_worth[-1 if self._kinds is None else self._kinds])
        return np.where(best > 0, best, 1)[:-1]

    def features(self, kinds: dict[str, int]) -> dict[str, Array]:
        """What tells whether an item will be taken again. `kinds` gives some kinds' codes."""
        items, counts = self._items, self._total(np.ones(len(self._back)))
        queries = items.row_of_each_edge()
        distinct = items.lengths() / np.maximum(np.bincount(queries, counts, items.height), 1)
        features = {
            "own:any": np.full(items.edges, 3.0),
            "own:count": np.log(np.maximum(counts, 1)),
            "own:fading": np.sqrt(self._total(0.8 ** np.minimum(self._back, 50))),
            "own:slow": np.log(0.1 + self._total(0.93 ** np.minimum(self._back, 99))),
            "own:month": np.log(0.1 + self._total(1 / (1 + self._event_days / 30))),
            "own:once": counts == 1,
            "own:back": np.log1p(self.back),
            "own:days": 0.5 * np.log1p(self.days),
            "own:items": 0.5 * np.log(items.lengths()[queries]),
            "own:habit": np.maximum(1 - distinct, 0)[queries],
        }
        for name, kind in kinds.items():
            lately = self._total((self._kinds == kind) / (1 + self._back))
            features |= {f"own:had {name}": lately > 0, f"own:lately {name}": np.sqrt(lately)}
        return features

    def _at_latest(self, ages: Array) -> Array:
        # The spare place takes the events on items that the query lacks.
        latest = np.full(self._items.edges + 1, OLDEST, ages.dtype)
        if (recent := self._recent) is not None:
            latest[self._items.places(recent.row_of_each_edge(), recent.indices)] = 0
        latest[self._places] = ages
        return latest[:-1]

    def _total(self, amounts: Array) -> Array:
        return np.bincount(self._places + 1, amounts, self._items.edges + 1)[1:]
