"""Passes over events in time: when items appeared, and how much of a trend each event makes."""

import numpy as np

from folkwalk.kernels.jit import Array, kernel


@kernel
def keep_earliest(items: Array, times: Array, earliest: Array) -> None:
    """Keep each item's earliest times, in order, in its row of `earliest`."""
    for event in range(len(items)):
        item, time = items[event], times[event]
        for place in range(earliest.shape[1]):
            held = earliest[item, place]
            earliest[item, place], time = min(held, time), max(held, time)


@kernel
def ration(
    users: Array, sizes: Array, capacity: float, refill: float, spent: Array, shares: Array
) -> None:
    """The share of each visit, in order of time, that its user's token bucket pays for.

    Every bucket gains `refill` whenever the turn passes to another user. `spent` starts at -inf.
    """
    given = 0.0
    for visit in range(len(users)):
        user = users[visit]
        given += refill * (visit > 0 and user != users[visit - 1])
        tokens = min(given - spent[user], capacity)
        paid = max(min(tokens, sizes[visit]), 0)
        spent[user] = given - tokens + paid
        shares[visit] = paid / sizes[visit]


@kernel
def total_before(
    indptr: Array, indices: Array, sums: Array, rows: Array, stops: Array, totals: Array
) -> None:
    """For a matrix of rows, the total of each one's entries before each of its line's `stops`.

    `sums` is the running total of all entries, from 0. Each line's stops descend, and `totals` is
    stops × lines × rows.
    """
    for line in range(len(rows)):
        for place in range(rows.shape[1]):
            start, stop = indptr[rows[line, place]], indptr[rows[line, place] + 1]
            for window in range(stops.shape[1]):
                low, size = np.uint64(start), np.uint64(stop - start)
                while size:
                    half = size >> np.uint64(1)
                    low += (size - half) * np.uint64(indices[low + half] < stops[line, window])
                    size = half
                stop = np.int64(low)
                totals[window, line, place] = sums[low] - sums[start]
