"""Count which items come near which, in users' runs of visits."""

import numpy as np

from folkwalk.kernels.jit import Array, kernel
from folkwalk.kernels.sparse import SparseArrays, heaviest

# These bound an item's work. It takes an even sample of its visits; and from each, in either
# direction, an even sample of any large visit, until it has met so many items.
_MOST_VISITS, _MOST_OF_A_VISIT, _MOST_MET = 2000, 64, 64


@kernel
def count_near(
    visits: SparseArrays,
    owners: Array,
    occurrences: SparseArrays,
    first_item: int,
    gap_weights: Array,
    discounts: Array,
    totals: Array,
    touched: Array,
    strengths: Array,
    histogram: Array,
    spare: Array,
    nodes: Array,
    counts: Array,
) -> None:
    """Fill a row of `nodes` and `counts` with the strongest, for each item from `first_item` on.

    `visits` has each user's visits in order, `owners` their users, and `occurrences` is its
    transpose. `gap_weights` has a row for later visits and one for earlier ones, and a column for
    each gap from 0. `totals` and `histogram` are zero between calls.
    """
    for row in range(len(nodes)):
        item, met = first_item + row, np.int64(0)
        start, stop = occurrences.indptr[item], occurrences.indptr[item + 1]
        stride = 1 + (stop - start) // _MOST_VISITS
        for occurrence in range(start, stop, stride):
            visit = occurrences.indices[occurrence]
            for side in range(2):
                room = _MOST_MET
                for gap in range(gap_weights.shape[1]):
                    other = visit + gap * (1 - 2 * side)
                    if room <= 0 or not 0 <= other < len(owners) or owners[other] != owners[visit]:
                        break
                    if not gap_weights[side, gap]:
                        continue
                    first, last = visits.indptr[other], visits.indptr[other + 1]
                    step = 1
                    if last - first > _MOST_OF_A_VISIT:  # dividing costs more than a small visit
                        step += (last - first - 1) // _MOST_OF_A_VISIT
                        first += (occurrence - start) % step
                    weight = occurrences.values[occurrence] * gap_weights[side, gap] * stride * step
                    room -= last - first
                    while first < last:
                        entry = np.uint64(first)
                        first += step
                        near = np.uint32(visits.indices[entry])
                        touched[np.uint64(met)] = near
                        was_empty = totals[near] == 0
                        totals[near] += weight * visits.values[entry]
                        # Tiny weights can round to 0, and must not list an item twice.
                        met += was_empty & (totals[near] != 0)
        totals[item] = 0

        for place in range(np.uint64(met)):
            near = touched[place]
            strengths[place], totals[near] = totals[near] * discounts[near], 0
        for place in range(heaviest(touched, strengths, met, nodes.shape[1], histogram, spare)):
            if strengths[place]:
                nodes[row, place], counts[row, place] = touched[place], strengths[place]
