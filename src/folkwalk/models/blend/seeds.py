"""The named seeds that Blend's routes start from."""

from collections.abc import Callable, Collection

import numpy as np

from folkwalk.data.rows import rows_of, stack
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.history import OLDEST, History
from folkwalk.models.blend.weighted_graph import MOST_STRENGTH, WeightedGraph, strengths
from folkwalk.models.queries import Queries

_BACK = np.arange(OLDEST + 1, dtype=np.float32)
_QUICK = 0.7 ** np.minimum(_BACK, 12) * (_BACK < 12)  # by then it is down to 1%
_SLOW = (1 + _BACK) ** -0.9

#: How much of each item's strength a fading seed keeps.
FADES: dict[str, Callable[[History], Array]] = {
    "items/last": lambda history: history.back == 0,
    "items/latest": lambda history: _QUICK[history.back],
    "items/fading": lambda history: _SLOW[history.back],
    "items/hours": lambda history: 1 / (1 + history.days * 24),
}


class Seeder:
    def __init__(
        self, weighted: WeightedGraph, names: Collection[str], worth: dict[str, float]
    ) -> None:
        """`names` are the seeds that some route starts from; `worth` is by kind of event."""
        self._weighted = weighted
        self._fades = {name: fade for name, fade in FADES.items() if name in names}
        self._worth = None
        if worth:
            self._worth = np.array([worth.get(name, 1) for name in weighted.kind_names], np.float32)

    def __call__(self, queries: Queries) -> dict[str, Sparse]:
        return self.with_history(queries)[0]

    def with_history(self, queries: Queries) -> tuple[dict[str, Sparse], History | None]:
        weighted, history = self._weighted, None
        items = weighted.user_items.matrix.take(queries.users)
        if queries.recent is not None or items.edges != queries.items.edges:
            items = strengths(queries.items, queries.saves, weighted.hyperparameters.saves_apart)
        if self._fades or self._worth is not None:
            history = self.history(queries)
            if self._worth is not None:
                items = items.with_values(items.values * history.worth(self._worth))
        seeds = {"items": items, "tags": queries.tags.logged(), "friends": queries.friends}
        if history is not None:
            # Steering makes an item weigh as much as a whole history, of which these keep little.
            bounded = np.minimum(items.values, MOST_STRENGTH)
            for name, fade in self._fades.items():
                seeds[name] = items.with_values(bounded * fade(history))
        if queries.explicit is not None:
            picked = queries.explicit._asdict().items()
            seeds |= {f"{name}/chosen": nodes for name, nodes in picked if nodes.edges}
        return seeds, history

    def history(self, queries: Queries) -> History:
        events = queries.events()
        if len((posts := self._weighted.posts).user):
            events = stack(events, rows_of(posts, queries.users, renumber=True))
        return History(queries.items, events, queries.recent and queries.recent.items)
