"""Training data, and the pairs that were held out of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.normaliser import as_time
from folkwalk.data.rows import NOBODY, UNDATED, Rows, Times
from folkwalk.errors import FolkwalkError, shown
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import (
    before,
    first_of_each,
    first_times,
    undated,
    without,
)
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Model

#: A share of each user's items, "last" for each user's latest item, a date, or "future".
SplitBy = float | str | date | np.datetime64
Rule = float | Literal["last"] | np.datetime64


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """`train` is a dataset that never had the pairs of `test`. Codes are those of `whole`."""

    whole: Dataset
    train: Dataset
    known: Sparse  #: who holds what in training
    users: Array  #: whom each question is about, in order
    wanted: Sparse  #: the right answers, in a row for each question
    rule: Rule

    def __repr__(self) -> str:
        return f"<Split: {self.description}; {self.wanted.edges:,} pairs held out>"

    @property
    def description(self) -> str:
        if isinstance(self.rule, np.datetime64):
            return f"everything from {np.datetime_as_string(self.rule, unit='auto')} on"
        if self.rule == "last":
            return "each user's latest item"
        return f"{100 * self.rule:g}% of each user's items"

    @property
    def test(self) -> pl.DataFrame:
        """The held-out pairs, as `user_id` and `item_id`."""
        user, item = self.users[self.wanted.row_of_each_edge()], self.wanted.indices
        ids = {"user_id": self.whole.user_ids.take(user), "item_id": self.whole.item_ids.take(item)}
        return pl.DataFrame(ids)

    @cached_property
    def history(self) -> Array:
        """How many items each of `users` holds in training."""
        return self.known.lengths()[self.users]

    @cached_property
    def holders(self) -> Array:
        """How many users hold each item in training."""
        return self.known.column_counts()

    def among(self, users: Array) -> Self:
        """The same training data, with only these users to be scored."""
        kept = np.flatnonzero(np.isin(self.users, users))
        return replace(self, users=self.users[kept], wanted=self.wanted.take(kept))

    def batches(self, model: Model) -> Iterator[tuple[Array, dict[str, Any]]]:
        """The questions that can be asked in one call, and that call's options."""
        yield np.arange(len(self.users)), {}


def single_split(data: Dataset, by: SplitBy, seed: int) -> Split:
    """Hold out a share of each user's items, their "last" one, or everything from a date on."""
    rule, pairs, random = _rule(by), held(data.rows), np.random.default_rng(seed)
    if isinstance(rule, float):
        return by_share(data, pairs, rule, random)
    times = first_times(data.rows, pairs)
    if not (times > UNDATED).any():
        raise FolkwalkError(
            f"Splitting by {shown(by)} needs dates, and no user's item has one. "
            "Add a timestamp column, or split by a share such as 0.2."
        )
    if isinstance(rule, np.datetime64):
        return _by_date(data, pairs, times, rule)
    latest_first = np.lexsort((random.random(len(times)), ~times))
    test = _first_pairs(data.rows, pairs, latest_first[times[latest_first] > UNDATED], 0)
    return _hiding(data, test, rule)


def by_share(data: Dataset, pairs: Sparse, share: float, random: np.random.Generator) -> Split:
    """Hold out a share of each user's part of `pairs`, at random."""
    test = _first_pairs(data.rows, pairs, random.permutation(pairs.edges), share)
    made = _hiding(data, test, share)
    # These pairs come from all periods. A model that saw when things happened would learn to
    # predict the future, and be marked down for it.
    return replace(made, train=made.train.with_rows(undated(made.train.rows)))


def _rule(by: object) -> Rule:
    if isinstance(by, str):
        if by == "last":
            return "last"
        with suppress(ValueError):
            by = float(by)
    if isinstance(by, np.datetime64) and not np.isnat(by):
        moment: np.datetime64 = by.astype("datetime64[us]")
        return moment
    if isinstance(by, Real) and 0 < float(by) < 1:
        return float(by)
    if isinstance(by, str | date) and (time := as_time(by)) is not None:
        return np.datetime64(time, "us")
    raise FolkwalkError(
        f'split is {shown(by)}; give a share between 0 and 1, "future", "last", '
        "or a date such as 2024-01-31."
    )


def _first_pairs(rows: Rows, pairs: Sparse, order: Array, share: float) -> Sparse:
    """Each user's first pairs in `order`: the share, but at least one and never all."""
    order = order[rows.item_available[pairs.indices[order]]]  # no list could have the others
    quotas = np.minimum(np.maximum(np.floor(share * pairs.lengths() + 0.5), 1), pairs.lengths() - 1)
    if not (test := pairs.where(first_of_each(pairs, order, quotas))).edges:
        raise FolkwalkError("Nothing can be held out: that takes a user with two items or more.")
    return test


def _by_date(data: Dataset, pairs: Sparse, times: Times, rule: np.datetime64) -> Split:
    cutoff = int(rule.astype(np.int64))
    test = pairs.where((times >= cutoff) & data.rows.item_available[pairs.indices])
    if not test.edges or (times >= cutoff).all():
        dated = times[times > UNDATED]
        first, last = np.array([dated.min(), dated.max()], "datetime64[us]").astype("datetime64[D]")
        raise FolkwalkError(
            f"Splitting at {np.datetime_as_string(rule, unit='auto')} leaves nothing to "
            f"{'train' if test.edges else 'test'} on. The dates run from {first} to {last}."
        )
    rows = before(data.rows, cutoff)
    return _split(data, data_at(data, rows, cutoff, undated_items=True), rows, test, rule)


def data_at(data: Dataset, rows: Rows, cutoff: int, *, undated_items: bool) -> Dataset:
    """The `rows` from before a cutoff, without the items that did not exist yet.

    An item exists from its first event or its stated date. With `undated_items`, one whose date is
    not stated has always existed.
    """
    exists, stated = np.full(rows.item_count, undated_items), data.items
    if "timestamp" in stated:
        ids, times = stated.drop_nulls("timestamp").select("item_id", "timestamp")
        exists[data.item_ids.find(ids)] = (times.dt.epoch("us") < cutoff).to_numpy()
    exists[rows.saves.item] = exists[rows.taggings.item[rows.taggings.user != NOBODY]] = True
    train = data.with_rows(rows, compact=True)
    return (
        train if exists.all() else train.without(items=data.item_ids.take(np.flatnonzero(~exists)))
    )


def held(rows: Rows) -> Sparse:
    """Who holds what."""
    return Graph(rows).user_items.matrix


def _hiding(data: Dataset, test: Sparse, rule: Rule) -> Split:
    rows = without(data.rows, test)
    return _split(data, data.with_rows(rows, compact=True), rows, test, rule)


def _split(data: Dataset, train: Dataset, rows: Rows, test: Sparse, rule: Rule) -> Split:
    users = np.flatnonzero(test.lengths())
    return Split(data, train, held(rows), users, test.take(users), rule)
