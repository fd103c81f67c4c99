"""Training data, and the pairs that were held out of it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from numbers import Real
from typing import Literal

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset, require_dataset
from folkwalk.data.normaliser import as_time
from folkwalk.data.rows import NOBODY, UNDATED, Rows, Times
from folkwalk.errors import FolkwalkError, shown, whole_number
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import (
    DEFAULT_SHARE,
    before,
    first_of_each,
    first_times,
    undated,
    without,
)
from folkwalk.kernels.jit import Array
from folkwalk.runtime.forks import guarded

#: A share of each user's items, "last" for each user's latest item, or a date.
SplitBy = float | str | date | np.datetime64
Rule = float | Literal["last"] | np.datetime64


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """`train` is a dataset that never had the pairs of `test`. Codes are those of `whole`."""

    whole: Dataset
    train: Dataset
    known: Sparse  #: who holds what in training
    held_out: Sparse
    rule: Rule

    def __repr__(self) -> str:
        return f"<Split: {self.description}; {self.held_out.edges:,} pairs held out>"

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
        user, item = self.held_out.row_of_each_edge(), self.held_out.indices
        ids = {"user_id": self.whole.user_ids.take(user), "item_id": self.whole.item_ids.take(item)}
        return pl.DataFrame(ids)

    @cached_property
    def users(self) -> Array:
        """Those with something held out."""
        return np.flatnonzero(self.held_out.lengths())

    @cached_property
    def wanted(self) -> Sparse:
        """The held-out items, in a row for each of `users`."""
        return self.held_out.take(self.users)

    @cached_property
    def history(self) -> Array:
        """How many items each of `users` holds in training."""
        return self.known.lengths()[self.users]

    @cached_property
    def holders(self) -> Array:
        """How many users hold each item in training."""
        return self.known.column_counts()

    def among(self, users: Array) -> "Split":
        """The same training data, with only these users to be scored."""
        kept = np.isin(self.held_out.row_of_each_edge(), users)
        return replace(self, held_out=self.held_out.where(kept))

    def sampled(self, max_users: int | None, seed: int) -> "Split":
        if max_users is None or len(self.users) <= whole_number("max_users", max_users, 1):
            return self
        return self.among(np.random.default_rng(seed).choice(self.users, max_users, replace=False))

    def validation(self, seed: int) -> "Split":
        """A split of the same kind, made from the training data alone."""
        rule = self.rule
        if isinstance(rule, float):
            rule = min(rule, DEFAULT_SHARE)
        elif isinstance(rule, np.datetime64):
            times = first_times(self.train.rows, _held(self.train.rows))
            if len(dated := times[times > UNDATED]):
                cutoff = np.quantile(dated, 1 - DEFAULT_SHARE, method="higher")
                rule = np.datetime64(int(cutoff), "us")
        try:
            return split(self.train, rule, seed=seed)
        except FolkwalkError as error:
            raise FolkwalkError(
                f"Once {self.description} is set aside for testing, too little is left to tune on. "
                "Hold out less, or bring more data."
            ) from error


@guarded
def split(data: Dataset, by: SplitBy = DEFAULT_SHARE, *, seed: int = 0) -> Split:
    """Hold out a share of each user's items, their "last" one, or everything from a date on.

    `evaluate` and `tune` make this very split from the same arguments.

    >>> data = Dataset(saves={"user_id": ["ada"] * 5, "item_id": [1, 2, 3, 4, 5]})
    >>> split(data, 0.4).train
    <Dataset: 1 user, 3 items, 3 saves>
    """
    require_dataset("data", data)
    rule, pairs = _rule(by), _held(data.rows)
    random = np.random.default_rng(whole_number("seed", seed, 0))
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
    return _split(data, without(data.rows, test), test, rule)


def by_share(data: Dataset, pairs: Sparse, share: float, random: np.random.Generator) -> Split:
    """Hold out a share of each user's part of `pairs`, at random."""
    test = _first_pairs(data.rows, pairs, random.permutation(pairs.edges), share)
    made = _split(data, without(data.rows, test), test, share)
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
        f'split is {shown(by)}; give a share between 0 and 1, "last", or a date such as 2024-01-31.'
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
    rows, stated, unborn = before(data.rows, cutoff), data.items, None
    if "timestamp" in stated:
        later = stated.filter(pl.col("timestamp").dt.epoch("us") >= cutoff)["item_id"]
        met = np.concatenate([rows.saves.item, rows.taggings.item[rows.taggings.user != NOBODY]])
        unborn = data.item_ids.take(np.setdiff1d(data.item_ids.find(later), met))
    return _split(data, rows, test, rule, unborn)


def _split(
    data: Dataset, rows: Rows, test: Sparse, rule: Rule, unborn: pl.Series | None = None
) -> Split:
    train = data.with_rows(rows, compact=True)
    if unborn is not None:
        train = train.without(items=unborn)
    return Split(data, train, _held(rows), test, rule)


def _held(rows: Rows) -> Sparse:
    return Graph(rows).user_items.matrix
