"""From events and tags to the matrices of pairs, for the whole graph or for a few users."""

from functools import cached_property

import numpy as np

from folkwalk.data.events import pairs, standing
from folkwalk.data.row_keys import run_starts
from folkwalk.data.rows import NOBODY, Rows, Saves, Taggings, filled
from folkwalk.graph.sparse import Sparse


class Edges:
    """`height` is the number of users, or of queries, that the rows are numbered by."""

    def __init__(self, rows: Rows, height: int) -> None:
        self._rows = rows
        self._height = height
        first = int(rows.taggings.user.searchsorted(np.int32(NOBODY), "right"))
        #: The taggings that have a user.
        self.user_taggings = Taggings._make(c if c is None else c[first:] for c in rows.taggings)

    @cached_property
    def events(self) -> Saves:
        """The events of interest that still stand."""
        return standing(self._rows.saves, self._rows.kinds).events

    @cached_property
    def pairs(self) -> Saves:
        """Each saved pair's total weight, which is 0 if it is dismissed, and its earliest time."""
        return pairs(self._rows.saves, self._rows.kinds)

    def saves(self) -> Sparse:
        return self._saved().without_zeros()

    def seen(self) -> Sparse:
        saved, tagged = self._saved(), self.user_taggings
        if not len(tagged.user):
            return saved
        first = run_starts(tagged.user, tagged.item)
        user, item = tagged.user[first], tagged.item[first]
        return saved.completed(Sparse.from_sorted(user, item, np.ones(len(user)), saved.shape))

    def user_tags(self) -> Sparse:
        tagged = self.user_taggings
        return Sparse.from_pairs(tagged.user, tagged.tag, 1, (self._height, self._rows.tag_count))

    def item_tags(self) -> Sparse:
        rows, tagged = self._rows, self._rows.taggings
        return Sparse.from_pairs(tagged.item, tagged.tag, 1, (rows.item_count, rows.tag_count))

    def friends(self) -> Sparse:
        links, shape = self._rows.friendships, (self._height, self._rows.user_count)
        return Sparse.from_sorted(*links[:2], filled(links, "weight"), shape).without_zeros()

    def _saved(self) -> Sparse:
        saved, shape = self.pairs, (self._height, self._rows.item_count)
        return Sparse.from_sorted(saved.user, saved.item, saved.weight, shape)
