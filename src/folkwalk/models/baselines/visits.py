"""Events in their order. A user's events with one timestamp are one visit."""

import numpy as np

from folkwalk.data.row_keys import by_visit, locate
from folkwalk.data.rows import Saves, filled, select, stack
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries


def visits(events: Saves) -> tuple[Array, Array]:
    """Each event's visit, and each visit's user. They go by user and time, undated ones first."""
    order, starts = by_visit(events.user, filled(events, "time"))
    visit = np.empty(len(order), np.int64)
    visit[order] = starts.cumsum() - 1
    return visit, events.user[order][starts]


def faded(queries: Queries, decay: float) -> Sparse:
    """Each query's items. An event counts `decay` to the power of the visits that came after it.

    An item that is held without an event, as one that was only tagged, counts as an undated one.
    """
    events, items = queries.events(), queries.items
    held = Saves(items.row_of_each_edge(), items.indices, items.values)
    events = stack(events, select(held, locate(held[:2], events[:2]) < 0))
    visit, owner = visits(events)
    later = np.searchsorted(owner, events.user, "right") - 1 - visit
    return Sparse.from_pairs(events.user, events.item, decay**later, items.shape).without_zeros()
