"""A fitted model's lists for the users of a split, asked for just as an application would."""

from typing import NamedTuple

import numpy as np

from folkwalk.evaluation.splits import Split
from folkwalk.kernels.jit import Array
from folkwalk.recommender.recommender import Recommender


class Listed(NamedTuple):
    """A row for each listed item, in order of owner and rank."""

    owner: Array  #: the question, as a position in the split's `users`
    item: Array
    rank: Array
    filled: Array  #: whether the row is popular fill

    def where(self, kept: Array) -> "Listed":
        return Listed(*(column[kept] for column in self))


def make_lists(recommender: Recommender, split: Split, k: int) -> Listed:
    users, items = split.whole.user_ids, split.whole.item_ids
    parts = []
    for questions, options in split.batches(recommender.model):
        asked = split.users[questions]
        for frame in recommender.recommend_in_batches(
            users.take(asked), k, on_unknown="popular", **options
        ):
            owner = questions[np.searchsorted(asked, users.find(frame["user_id"]))]
            rank, filled = frame["rank"].to_numpy(), (frame["source"] == "popular").to_numpy()
            parts.append((owner, items.find(frame["item_id"]), rank, filled))
    listed = Listed(*map(np.concatenate, zip(*parts, strict=True)))
    return listed.where(np.argsort(listed.owner, kind="stable"))
