"""Training data and held-out pairs. A pair leaves whole: its save, and its user's tags on it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset, require_dataset
from folkwalk.data.k_core import held_pairs
from folkwalk.data.notations import as_time
from folkwalk.data.row_keys import locate
from folkwalk.data.rows import NOBODY, UNDATED, Codes, Saves, Taggings, Times, select
from folkwalk.errors import FolkwalkError, shown, whole_number
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.runtime.threads import refuse_forked

#: A share of each user's items, "last" for each user's latest item, or a date.
SplitBy = float | str | date | np.datetime64
Rule = float | Literal["last"] | np.datetime64

DEFAULT_SHARE = 0.2


class Pairs(NamedTuple):
    """Distinct (user, item) codes, sorted."""

    user: Codes
    item: Codes

    def where(self, kept: Array) -> "Pairs":
        return Pairs(self.user[kept], self.item[kept])


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """`train` is a dataset that never had the pairs of `test`. Codes are those of `whole`."""

    whole: Dataset
    train: Dataset
    held_out: Pairs
    rule: Rule

    def __repr__(self) -> str:
        return f"<Split: {self.description}; {len(self.held_out.user):,} pairs held out>"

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
        user, item = self.held_out
        ids = {"user_id": self.whole.user_ids.take(user), "item_id": self.whole.item_ids.take(item)}
        return pl.DataFrame(ids)

    @cached_property
    def users(self) -> Codes:
        """Those with something held out."""
        return np.unique(self.held_out.user)

    @cached_property
    def wanted(self) -> Sparse:
        """The held-out items, in a row for each of `users`."""
        user, item = self.held_out
        shape = len(self.users), self.whole.rows.item_count
        return Sparse.from_sorted(
            np.searchsorted(self.users, user), item, np.ones(len(item)), shape
        )

    @cached_property
    def known(self) -> Pairs:
        """Who holds what in training."""
        user, item = held_pairs(self.train.rows)
        users = self.whole.user_ids.find(self.train.user_ids.series)
        items = self.whole.item_ids.find(self.train.item_ids.series)
        return Pairs(users[user], items[item])

    @cached_property
    def history(self) -> Array:
        """How many items each of `users` holds in training."""
        return np.bincount(self.known.user, minlength=self.whole.rows.user_count)[self.users]

    @cached_property
    def holders(self) -> Array:
        """How many users hold each item in training."""
        return np.bincount(self.known.item, minlength=self.whole.rows.item_count)

    def among(self, users: Array) -> "Split":
        """The same training data, with only these users to be scored."""
        return replace(self, held_out=self.held_out.where(np.isin(self.held_out.user, users)))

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
            times = _first_times(self.train, Pairs(*held_pairs(self.train.rows)))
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


def split(data: Dataset, by: SplitBy = DEFAULT_SHARE, *, seed: int = 0) -> Split:
    """Hold out a share of each user's items, their "last" one, or everything from a date on.

    `evaluate` and `tune` make this very split from the same arguments.

    >>> data = Dataset(saves={"user_id": ["ada"] * 5, "item_id": [1, 2, 3, 4, 5]})
    >>> split(data, 0.4).train
    <Dataset: 1 user, 3 items, 3 saves>
    """
    refuse_forked()
    require_dataset("data", data)
    rule, pairs = _rule(by), Pairs(*held_pairs(data.rows))
    random = np.random.default_rng(whole_number("seed", seed, 0))
    if isinstance(rule, float):
        return by_share(data, pairs, rule, random)
    times = _first_times(data, pairs)
    if not (times > UNDATED).any():
        raise FolkwalkError(
            f"Splitting by {shown(by)} needs dates, and no user's item has one. "
            "Add a timestamp column, or split by a share such as 0.2."
        )
    if isinstance(rule, np.datetime64):
        return _by_date(data, pairs, times, rule)
    latest_first = np.lexsort((random.random(len(times)), ~times))
    return _holding_out(data, pairs, latest_first[times[latest_first] > UNDATED], 0, rule)


def by_share(data: Dataset, pairs: Pairs, share: float, random: np.random.Generator) -> Split:
    """Hold out a share of each user's part of `pairs`, at random."""
    made = _holding_out(data, pairs, random.permutation(len(pairs.user)), share, share)
    # These pairs come from all periods. A model that saw when things happened would learn to
    # predict the future, and be marked down for it. Items keep their dates.
    rows = made.train.rows
    saves, taggings = rows.saves._replace(time=None), rows.taggings._replace(time=None)
    return replace(made, train=made.train.with_rows(replace(rows, saves=saves, taggings=taggings)))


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


def _holding_out(data: Dataset, pairs: Pairs, order: Array, share: float, rule: Rule) -> Split:
    """Hold out each user's first pairs in `order`: the share, but at least one and never all."""
    rows = data.rows
    order = order[rows.item_available[pairs.item[order]]]  # no list could have the others
    order = order[np.argsort(pairs.user[order], kind="stable")]
    user = pairs.user[order]
    held = np.bincount(pairs.user)[user]
    quota = np.minimum(np.maximum(np.floor(share * held + 0.5), 1), held - 1)
    place = np.arange(len(user)) - np.searchsorted(user, user)
    test = pairs.where(np.sort(order[place < quota]))
    if not len(test.user):
        raise FolkwalkError("Nothing can be held out: that takes a user with two items or more.")
    saves = select(rows.saves, locate(rows.saves[:2], test) < 0)
    taggings = select(rows.taggings, locate(rows.taggings[:2], test) < 0)
    return Split(data, _remaining(data, saves, taggings, np.empty(0, np.int32)), test, rule)


def _by_date(data: Dataset, pairs: Pairs, times: Times, rule: np.datetime64) -> Split:
    rows, cutoff = data.rows, int(rule.astype(np.int64))
    test = pairs.where((times >= cutoff) & rows.item_available[pairs.item])
    if not len(test.user) or (times >= cutoff).all():
        dated = times[times > UNDATED]
        first, last = np.array([dated.min(), dated.max()], "datetime64[us]").astype("datetime64[D]")
        raise FolkwalkError(
            f"Splitting at {np.datetime_as_string(rule, unit='auto')} leaves nothing to "
            f"{'train' if len(test.user) else 'test'} on. The dates run from {first} to {last}."
        )
    saves = select(rows.saves, _times(rows.saves) < cutoff)
    taggings = select(rows.taggings, _times(rows.taggings) < cutoff)

    stated, unborn = data.items, np.empty(0, np.int32)
    if "timestamp" in stated:
        later = stated.filter(pl.col("timestamp").dt.epoch("us") >= cutoff)["item_id"]
        met = np.concatenate([saves.item, taggings.item[taggings.user != NOBODY]])
        unborn = np.setdiff1d(data.item_ids.find(later), met)
    return Split(data, _remaining(data, saves, taggings, unborn), test, rule)


def _remaining(data: Dataset, saves: Saves, taggings: Taggings, unborn: Codes) -> Dataset:
    # Editing, even with no item to remove, works out the items' dates and the ids in use afresh.
    # Otherwise the held-out rows would show through both.
    fewer = data.with_rows(replace(data.rows, saves=saves, taggings=taggings))
    return fewer.edited(remove=Dataset(items={"item_id": data.item_ids.take(unborn)}))


def _times(table: Saves | Taggings) -> Times:
    return np.full(len(table.user), UNDATED) if table.time is None else table.time


def _first_times(data: Dataset, pairs: Pairs) -> Times:
    """When each pair became known. One undated row makes it known all along."""
    first = np.full(len(pairs.user), np.iinfo(np.int64).max)
    for table in (data.rows.saves, data.rows.taggings):
        pair = locate(table[:2], pairs)
        np.minimum.at(first, pair[pair >= 0], _times(table)[pair >= 0])
    return first
