"""A fitted model's lists for the users of a split, asked for just as an application would."""

from typing import NamedTuple

import numpy as np

from folkwalk.evaluation.splits import Split
from folkwalk.kernels.jit import Array
from folkwalk.recommender.recommender import Recommender


class Listed(NamedTuple):
    """A row for each listed item, in order of owner and rank."""

    owner: Array  #: a position in the split's `users`
    item: Array
    rank: Array
    filled: Array  #: whether the row is popular fill

    def where(self, kept: Array) -> "Listed":
        return Listed(*(column[kept] for column in self))


def make_lists(recommender: Recommender, split: Split, k: int) -> Listed:
    users, items = split.whole.user_ids, split.whole.item_ids
    frames = recommender.recommend_in_batches(users.take(split.users), k, on_unknown="popular")
    parts = [
        (
            np.searchsorted(split.users, users.find(frame["user_id"])),
            items.find(frame["item_id"]),
            frame["rank"].to_numpy(),
            (frame["source"] == "popular").to_numpy(),
        )
        for frame in frames
    ]
    return Listed(*map(np.concatenate, zip(*parts, strict=True)))
