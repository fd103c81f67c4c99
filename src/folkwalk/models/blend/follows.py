"""Which items come after which, and which come near each other, in people's visits."""

import numpy as np
from numpy.typing import ArrayLike

from folkwalk.data.row_keys import run_starts
from folkwalk.data.rows import Saves, filled
from folkwalk.graph.sparse import Sparse, raised
from folkwalk.graph.splits import latest
from folkwalk.kernels.follows import count_near
from folkwalk.kernels.jit import Array, frozen
from folkwalk.runtime.threads import run_all, spans
from folkwalk.walks.lists import Lists

_MOST_EVENTS = 16_000_000  # the latest ones, which bounds time and memory
_MOST_REPEATS = 3
_EDGES_A_ROW = 100
_ROWS_A_TASK = 2048
# The powers that divide a count: of either item's own count, and of a visit's size. They were
# chosen on validation questions of public logs.
_FROM, _TO, _SIZE = 0.5, 0.3, 0.5


class Visits:
    """Dated events, with those of one user and one timestamp as a visit, in no order."""

    def __init__(self, events: Saves, items: int, threads: int) -> None:
        time = filled(events, "time")
        kept = latest(time, _MOST_EVENTS)
        # Only a user's last few events on an item count, or one account could write any rule.
        pair = run_starts(events.user[kept], events.item[kept]).cumsum(dtype=np.int32)
        kept = kept[np.append(pair, [0] * _MOST_REPEATS)[_MOST_REPEATS:] != pair]
        kept = kept[in_time_order(events.user[kept], time[kept])]
        user, item = events.user[kept], events.item[kept]
        starts = np.flatnonzero(run_starts(user, time[kept]))
        sizes = np.diff(starts, append=len(kept))
        # A large basket says less about any one of its pairs.
        self._visits = Sparse.from_lengths(sizes, item, (sizes**-_SIZE).repeat(sizes), items)
        self._occurrences = self._visits.transposed()
        self._owners = frozen(user[starts])
        self._threads = threads

    def near(self, later: ArrayLike, earlier: ArrayLike) -> Sparse:
        """Items × items: how often the second came near the first, with busy items discounted.

        The arguments weigh each gap, in visits, from 0 up. Rows are not sorted.
        """
        items, mass = self._visits.width, self._occurrences.row_sums()
        gap_weights = frozen(np.array([later, earlier], np.float32))
        discounts = frozen(raised(mass, -_TO).astype(np.float32))

        def rows(span: slice) -> Sparse:
            lists = Lists.empty(span.stop - span.start, _EDGES_A_ROW)
            totals, touched = np.zeros(items, np.float32), np.empty(items + 1, np.int32)
            count_near(
                self._visits.arrays(),
                self._owners,
                self._occurrences.arrays(),
                span.start,
                gap_weights,
                discounts,
                totals,
                touched,
                np.empty(items, np.float32),
                *lists,
            )
            return lists.as_sparse(items).scale_rows(raised(mass[span], -_FROM))

        tasks = spans(items, _ROWS_A_TASK) or [slice(0, 0)]
        return Sparse.stack(run_all(rows, tasks, self._threads))


def in_time_order(user: Array, time: Array) -> Array:
    """The places of events by user and then by time. Ties keep their order."""
    return np.lexsort((time, user))
