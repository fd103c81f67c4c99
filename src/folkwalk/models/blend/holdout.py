"""The pairs that Blend hides from itself, to learn what predicts them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from folkwalk.data.rows import UNDATED, Rows, select
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.item_features import LATEST

_SHARE = 0.2
_MOST_USERS = 1500
_FEWEST_RECENT_USERS = 1000


class Holdout(NamedTuple):
    pairs: Sparse  #: users × items
    users: Array
    hidden: Sparse  #: a row for each of the users
    now: Array  #: for each, the moment of their first hidden pair, or LATEST


def hold_out(pairs: Sparse, times: Array | None, seed: int) -> Holdout:
    """Hide a fifth of some users' pairs: with dates, the latest ones of the latest users."""
    random = np.random.default_rng(seed)
    active = np.flatnonzero(pairs.lengths())
    active = active[random.permutation(len(active))]
    if times is not None and np.count_nonzero(times != UNDATED) > len(times) / 2:
        last_seen = np.zeros(pairs.height, np.int64)
        last_seen[np.sort(active)] = np.maximum.reduceat(times, pairs.indptr[np.sort(active)])
        recent = max(_FEWEST_RECENT_USERS, int(_SHARE * len(active)))
        active = active[np.argsort(last_seen[active], kind="stable")[-recent:]]
        active = active[random.permutation(len(active))]
    else:
        times = None
    users = np.sort(active[:_MOST_USERS])

    own = pairs.take(users)
    owner, place = own.row_of_each_edge(), own.place_in_row()
    dates = (
        np.zeros(own.edges, np.int64)
        if times is None
        else times[pairs.indptr[users][owner] + place]
    )
    # Rounding at random gives a user with one pair a part too; a user's latest pair always counts.
    rounding = random.random(len(users)) if times is None else 1 - 1e-9
    quota = np.floor(_SHARE * own.lengths() + rounding)
    hide = np.zeros(own.edges, np.bool_)
    hide[np.lexsort((random.random(own.edges), dates, owner))] = (
        place >= (own.lengths() - quota)[owner]
    )

    hidden = own.where(hide)
    now = np.full(len(users), LATEST)
    if times is not None:
        dated = hide & (dates != UNDATED)
        np.minimum.at(now, owner[dated], dates[dated])
    learning = np.flatnonzero(hidden.lengths())
    everyone = Sparse.from_sorted(
        users[hidden.row_of_each_edge()], hidden.indices, hidden.values, pairs.shape
    )
    return Holdout(everyone, users[learning], hidden.take(learning), now[learning])


def without(rows: Rows, hidden: Sparse) -> Rows:
    """A hidden pair takes that user's tags on the item along."""
    saves, taggings = rows.saves, rows.taggings
    return replace(
        rows,
        saves=select(saves._replace(time=None), ~hidden.has(saves.user, saves.item)),
        taggings=select(taggings._replace(time=None), ~hidden.has(taggings.user, taggings.item)),
        item_time=None,
    )
