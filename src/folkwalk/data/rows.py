"""A dataset as integers: all that the graph and the models ever see of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]
Times = NDArray[np.int64]  # microseconds since 1970, UTC

NOBODY = -1
# The smallest time, so that an undated row counts as always known.
UNDATED = int(np.iinfo(np.int64).min)


class Saves(NamedTuple):
    """Distinct pairs, sorted by (user, item), with summed weights and their earliest time."""

    user: Codes
    item: Codes
    weight: NDArray[np.float32]
    time: Times | None  # None when no row is dated


class Taggings(NamedTuple):
    """Distinct triples, sorted by (user, item, tag). Those of NOBODY describe the item."""

    user: Codes
    item: Codes
    tag: Codes
    time: Times | None


class Friendships(NamedTuple):
    """Distinct pairs, sorted: `user` lists `friend`. Mutual ones appear in both directions."""

    user: Codes
    friend: Codes


@dataclass(frozen=True, eq=False)
class Rows:
    """Every code is a position in the dataset's sorted users, items or tags."""

    user_count: int
    item_count: int
    tag_count: int
    saves: Saves
    taggings: Taggings
    friendships: Friendships
    item_time: Times | None  # the stated date, or else the item's first event
    item_available: NDArray[np.bool_]
