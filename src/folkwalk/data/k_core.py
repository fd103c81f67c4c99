"""The users and items that survive iterative pruning (Zhang et al. 2013, section 4.1)."""

import numpy as np
from numpy.typing import NDArray

from folkwalk.data.events import standing
from folkwalk.data.row_keys import locate, run_starts, sorted_columns
from folkwalk.data.rows import NOBODY, Codes, Rows
from folkwalk.data.texts import Positions


def held_pairs(rows: Rows) -> tuple[Codes, Codes]:
    """The sorted (user, item) pairs that have interest or a tag, and no dismissal."""
    (events, dismissed), taggings = standing(rows.saves, rows.kinds), rows.taggings
    tagged = (taggings.user != NOBODY) & (locate(taggings[:2], dismissed[:2]) < 0)
    user = np.concatenate([events.user, taggings.user[tagged]])
    item = np.concatenate([events.item, taggings.item[tagged]])
    user, item = sorted_columns([user, item])
    distinct = run_starts(user, item)
    return user[distinct], item[distinct]


class _Side:
    """The users or the items: who is left, and with how many partners. `own` is sorted."""

    def __init__(self, own: Codes, partner: Codes, count: int, minimum: int) -> None:
        self.starts = own.searchsorted(np.arange(count + 1, dtype=own.dtype))
        self.degree = np.diff(self.starts)
        self.partners = partner
        self.alive = np.ones(count, np.bool_)
        self.minimum = minimum

    def drop_weak(self, suspects: Positions, other: "_Side") -> Positions:
        """Drop the suspects that are below the minimum, and return the partners that they leave."""
        weak = np.unique(suspects[self.alive[suspects] & (self.degree[suspects] < self.minimum)])
        self.alive[weak] = False
        lengths = self.starts[weak + 1] - self.starts[weak]
        shifts = np.repeat(self.starts[weak + 1] - np.cumsum(lengths), lengths)
        bereft: Codes = self.partners[shifts + np.arange(len(shifts))]
        np.subtract.at(other.degree, bereft, 1)
        return bereft


def survivors(
    rows: Rows, min_items: int, min_users: int
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Masks of users and of items. Each pair is visited once a side, however long the cascade."""
    user, item = held_pairs(rows)
    users = _Side(user, item, rows.user_count, min_items)
    item, user = sorted_columns([item, user])
    items = _Side(item, user, rows.item_count, min_users)
    users.drop_weak(np.arange(rows.user_count), items)
    suspects: Positions = np.arange(rows.item_count)
    while len(suspects):
        suspects = users.drop_weak(items.drop_weak(suspects, users), items)
    return users.alive, items.alive
