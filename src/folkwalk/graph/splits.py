"""Hiding part of the rows, to see what would have found it. Blend learns so, and `evaluate` tests.

A hidden pair leaves whole: all its events, and its user's tags on it. The rest keep their times.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from folkwalk.data.events import impressions, standing
from folkwalk.data.order import ordered_saves
from folkwalk.data.row_keys import run_starts
from folkwalk.data.rows import UNDATED, Rows, Saves, Times, filled, rows_of, select, stack
from folkwalk.graph.draws import draws, scrambled
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array

LATEST = np.iinfo(np.int64).max
DEFAULT_SHARE = 0.2
_FEWEST_USERS, _MOST_USERS = 1500, 4000  # between those, an eighth
_FEWEST_RECENT_USERS = 1000
_MOST_VISITS = 10
_MOST_RECENT_USERS = 20_000


class Holdout(NamedTuple):
    pairs: Sparse  #: users × items
    users: Array
    hidden: Sparse  #: a row for each of the users
    now: Array  #: for each, the moment of their first hidden pair, or LATEST


def hold_out(rows: Rows, pairs: Sparse, times: Array | None, seed: int) -> Holdout:
    """Hide a fifth of some users' pairs: with dates, the latest ones of the latest users."""
    lots = scrambled(rows.user_hashes(), seed)
    active = _shuffled(np.flatnonzero(pairs.lengths()), lots)
    if times is not None and np.count_nonzero(times != UNDATED) > len(times) / 2:
        last_seen = np.zeros(pairs.height, np.int64)
        last_seen[np.sort(active)] = np.maximum.reduceat(times, pairs.indptr[np.sort(active)])
        recent = max(_FEWEST_RECENT_USERS, int(DEFAULT_SHARE * len(active)))
        active = _shuffled(active[np.argsort(last_seen[active], kind="stable")[-recent:]], lots)
    else:
        times = None
    users = np.sort(active[: np.clip(len(active) // 8, _FEWEST_USERS, _MOST_USERS)])

    own = pairs.take(users)
    owner, dates = own.row_of_each_edge(), np.full(own.edges, UNDATED)
    if times is not None:
        dates = times[pairs.indptr[users][owner] + own.place_in_row()]
    # Rounding at random gives a user with one pair a part too; a user's latest pair always counts.
    rounding = draws(lots[users], seed) if times is None else 1 - 1e-9
    quotas = np.floor(DEFAULT_SHARE * own.lengths() + rounding)
    ties = scrambled(lots[users][owner] + rows.item_hashes()[own.indices], seed)
    hide = first_of_each(own, np.lexsort((ties, dates))[::-1], quotas)

    hidden, dated = own.where(hide), hide & (dates != UNDATED)
    now = np.full(len(users), LATEST)
    np.minimum.at(now, owner[dated], dates[dated])
    learning = np.flatnonzero(hidden.lengths())
    everyone = Sparse.from_sorted(users[owner[hide]], hidden.indices, hidden.values, pairs.shape)
    return Holdout(everyone, users[learning], hidden.take(learning), now[learning])


def last_visits(events: Saves, asked: Array, count: int, lots: Array) -> tuple[Array, Array]:
    """The users and the times of about `count` visits: the last few of the latest users.

    Only a visit with an `asked` event counts, and never a user's first. Users' `lots` decide
    which of them are taken.
    """
    times = filled(events, "time")
    starts = np.flatnonzero(run_starts(events.user))
    first = np.minimum.reduceat(times, starts)
    last = np.maximum.reduceat(times if asked.all() else np.where(asked, times, UNDATED), starts)
    lots = lots[events.user[starts]]
    active = _shuffled(np.flatnonzero(last > first), lots)
    recent = np.clip(int(DEFAULT_SHARE * len(active)), count, _MOST_RECENT_USERS)
    active = _shuffled(active[np.argsort(last[active], kind="stable")[-recent:]], lots)
    active = np.sort(active[:count])

    users = events.user[starts[active]]
    own = rows_of(Saves(events.user, events.item, asked, times), users, renumber=True)
    counted = (own.weight > 0) & (filled(own, "time") > first[active][own.user])
    user, time = own.user[counted], filled(own, "time")[counted]
    order = np.lexsort((time, user))
    user, time = user[order], time[order]
    user, time = user[distinct := run_starts(user, time)], time[distinct]
    most = min(-(-count // max(len(users), 1)), _MOST_VISITS)
    quotas = np.minimum(np.ceil(DEFAULT_SHARE * np.bincount(user)), most)
    chosen = user.searchsorted(user, "right") - np.arange(len(user)) <= quotas[user]
    return users[user[chosen]], time[chosen]


def _shuffled(users: Array, lots: Array) -> Array:
    return users[np.argsort(lots[users], kind="stable")]


def first_of_each(pairs: Sparse, order: Array, quotas: Array, weighed: bool = False) -> Array:
    """Mark each row's first entries in `order`: up to its quota, in number or else in weight."""
    owner = pairs.row_of_each_edge()
    order = order[np.argsort(owner[order], kind="stable")]
    owner = owner[order]
    sums = np.append(
        0, pairs.values[order].cumsum(dtype=float) if weighed else np.arange(len(order)) + 1
    )
    marked = np.zeros(pairs.edges, np.bool_)
    marked[order] = sums[1:] - sums[np.searchsorted(owner, owner)] < quotas[owner] + 1
    return marked


def latest(times: Array, count: int) -> Array:
    """The places of the latest dates: about `count` of them, or all."""
    earliest = UNDATED + 1
    if (stride := len(times) // count) > 0:
        earliest = max(
            np.quantile(times[::stride], 1 - count / len(times), method="lower"), earliest
        )
    return np.flatnonzero(times >= earliest)


def without(rows: Rows, hidden: Sparse) -> Rows:
    """The rows of every other pair."""
    saves, taggings = rows.saves, rows.taggings
    return replace(
        rows,
        saves=select(saves, ~hidden.has(saves.user, saves.item)),
        taggings=select(taggings, ~hidden.has(taggings.user, taggings.item)),
    )


def before(rows: Rows, cutoff: int) -> Rows:
    """The rows as they stood at a moment. Undated ones have always been there."""
    saves, taggings = rows.saves, rows.taggings
    return replace(
        rows,
        saves=select(saves, filled(saves, "time") < cutoff),
        taggings=select(taggings, filled(taggings, "time") < cutoff),
    )


def undated(rows: Rows) -> Rows:
    """The same pairs, with no word of when they came. Items keep their dates.

    Only the events that stand are kept: without their order, the others would sway the verdicts.
    """
    saves = stack(*standing(rows.saves, rows.kinds))._replace(time=None, turn=None)
    return replace(rows, saves=ordered_saves(saves), taggings=rows.taggings._replace(time=None))


def first_times(rows: Rows, pairs: Sparse) -> Times:
    """When each pair became known. One undated row makes it known all along."""
    first = np.full(pairs.edges, LATEST)
    saves, taggings = select(rows.saves, ~impressions(rows.saves, rows.kinds)), rows.taggings
    for table, times in ((saves, filled(saves, "time")), (taggings, filled(taggings, "time"))):
        places = pairs.places(table.user, table.item)
        np.minimum.at(first, places[places >= 0], times[places >= 0])
    return first
