"""Which items come after which, and which come near each other, in people's visits."""

import numpy as np
from numpy.typing import ArrayLike

from folkwalk.data.row_keys import by_visit, run_starts
from folkwalk.data.rows import Saves, filled
from folkwalk.graph.sparse import Sparse, raised
from folkwalk.graph.splits import latest
from folkwalk.kernels.follows import count_near
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.sparse import BUCKETS
from folkwalk.runtime.threads import run_all, spans
from folkwalk.walks.lists import Lists

_MOST_EVENTS = 16_000_000  # the latest ones, which bounds time and memory
_MOST_REPEATS = 2
_FADING = 6  # a pair with half of all pairs after it counts for a twentieth
_MOMENTS = 100_000  # enough to tell how late a pair is
_ROWS_A_TASK = 2048
# The powers that divide a count: of either item's own count, and of the size of a visit or a whole
# history, since a large one says less about any of its pairs. They were chosen on validation data.
_FROM, _TO, _SIZE, _HISTORY = 0.5, 0.3, 0.5, 0.3


class Visits:
    """Visits × items, by user and then by time. A visit's own items are in no order."""

    def __init__(self, visits: Sparse, owners: Array, threads: int) -> None:
        self._visits = visits
        self._occurrences = self._visits.transposed()
        self._owners = frozen(owners)
        self._threads = threads

    @staticmethod
    def of_events(events: Saves, items: int, threads: int) -> "Visits":
        time = filled(events, "time")
        kept = latest(time, _MOST_EVENTS)
        # Only a user's last few events on an item count, or one account could write any rule.
        pair = run_starts(events.user[kept], events.item[kept]).cumsum(dtype=np.int32)
        kept = kept[np.append(pair, [0] * _MOST_REPEATS)[_MOST_REPEATS:] != pair]
        order, begins = by_visit(events.user[kept], time[kept])
        kept, starts = kept[order], np.flatnonzero(begins)
        sizes = np.diff(starts, append=len(kept))
        visits = Sparse.from_lengths(sizes, events.item[kept], (sizes**-_SIZE).repeat(sizes), items)
        return Visits(visits, events.user[kept[starts]], threads)

    @staticmethod
    def of_users(held: Sparse, threads: int) -> "Visits":
        """All of a user's items as one visit."""
        visits = held.scale_rows(raised(held.row_sums(), -_HISTORY))
        return Visits(visits, np.arange(held.height, dtype=np.int32), threads)

    def near(self, later: ArrayLike, earlier: ArrayLike, edges: int = 100) -> Sparse:
        """Items × items: how often the second came near the first, with busy items discounted.

        `later` and `earlier` weigh each gap, in visits, from 0 up. A row has its strongest `edges`,
        not sorted.
        """
        items, mass = self._visits.width, self._occurrences.row_sums()
        gap_weights = frozen(np.array([later, earlier], np.float32))
        discounts = frozen(raised(mass, -_TO).astype(np.float32))

        def rows(span: slice) -> Sparse:
            lists = Lists.empty(span.stop - span.start, edges)
            totals, touched = np.zeros(items, np.float32), np.empty(items + 1, np.uint32)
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
                np.zeros(BUCKETS, np.int32),
                np.empty(items + 1, np.float32),
                *lists,
            )
            return lists.as_sparse(items).scale_rows(raised(mass[span], -_FROM))

        tasks = spans(items, _ROWS_A_TASK) or [slice(0, 0)]
        return Sparse.stack(run_all(rows, tasks, self._threads))


def late_pairs(events: Saves, shape: tuple[int, int]) -> Sparse:
    """Users × items: the later half of all pairs, which fade as others come after them."""
    last = np.flatnonzero(np.roll(run_starts(events.user, events.item), -1))
    time = filled(events, "time")[last]
    late = latest(time, 1 + min(len(time) // 2, _MOST_EVENTS))
    moments = np.sort(time[:: 1 + len(time) // _MOMENTS])
    since = 1 - moments.searchsorted(time[late], "right") / max(len(moments), 1)
    user, item = events.user[last[late]], events.item[last[late]]
    return Sparse.from_sorted(user, item, np.exp(-_FADING * since), shape)
