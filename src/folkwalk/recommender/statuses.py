"""Which items may truthfully be called trending, new or popular."""

import numpy as np

from folkwalk.data.row_keys import run_starts
from folkwalk.data.rows import UNDATED, filled, select
from folkwalk.graph.allowance import bounded
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array

#: Each status, and the parts of a score that it puts into words.
STATUSES = {
    "trending": ("trend", "trending"),
    "new": ("freshness", "recency"),
    "popular": ("popularity", "holders"),
}
_TOP = 0.1  # the share of items that can be popular, and of pairs that count as recent
_FEWEST_AT_THE_TOP = 100
_SEVERAL = 3
_SURGE = 2  # how many times its usual pace an item must be taken at, to be trending


def statuses(graph: Graph) -> Array:
    """Items × `STATUSES`."""

    def make() -> Array:
        fair = bounded(graph)  # or one account's rows could decide when "lately" began
        return np.column_stack([*_trending_and_new(fair), _popular(fair.holders)])

    return graph.cache.array("statuses", (graph.items, len(STATUSES)), make)


def _popular(holders: Array) -> Array:
    held = np.sort(holders[holders > 1])[::-1]
    top = min(max(int(_TOP * len(held)), _FEWEST_AT_THE_TOP), len(held) // 2)
    return np.asarray(holders >= held[top : top + 1].max(initial=2))


def _trending_and_new(graph: Graph) -> tuple[Array, Array]:
    born, none = graph.rows.item_time, np.zeros(graph.items, np.bool_)
    if born is None:
        return none, none
    pairs, tagged = select(graph.pairs, graph.pairs.weight > 0), graph.user_taggings
    tagged = select(tagged, run_starts(tagged.user, tagged.item))
    tagged = select(tagged, ~graph.saves.matrix.has(tagged.user, tagged.item))
    times = np.concatenate([filled(pairs, "time"), filled(tagged, "time")])
    items = np.concatenate([pairs.item, tagged.item])
    # Without dated events, the catalogue's own dates say when "lately" began.
    dates = times[times != UNDATED] if (times != UNDATED).any() else born[born != UNDATED]
    if not len(dates):  # only dismissals are dated, or repeats of undated saves
        return none, none
    lately, midway = np.quantile(dates, [1 - _TOP, 0.5], method="lower")
    lately = max(lately, midway + 1)  # an export's one date makes nothing new
    takers = np.bincount(items[times >= lately], minlength=graph.items)
    usual = graph.holders * takers.sum() / max(len(items), 1)
    return (takers >= _SEVERAL) & (takers >= _SURGE * usual), born >= lately
