"""The same data without its tags or friendships, to see what they are worth."""

from dataclasses import replace

import numpy as np

from folkwalk.data.dataset import Dataset
from folkwalk.data.events import with_tagged
from folkwalk.data.rows import select
from folkwalk.kernels.jit import Array


def ablations(data: Dataset, whole: Dataset | None = None) -> dict[str, Dataset]:
    """Each poorer dataset, named by what it lacks. All parts of one `whole` get the same ones."""
    poorer, rows = {}, (whole or data).rows
    if len(rows.taggings.tag):
        poorer["tags"] = with_tags(data, np.zeros(data.rows.tag_count, np.bool_))
    if len(rows.friendships.user):
        poorer["friends"] = without_friends(data)
    if len(poorer) == 2:
        poorer["tags and friends"] = without_friends(poorer["tags"])
    return poorer


def with_tags(data: Dataset, kept: Array) -> Dataset:
    """Only the tags marked in `kept`. Everyone still holds what they tagged."""
    rows = data.rows
    taggings = select(rows.taggings, kept[rows.taggings.tag])
    saves = with_tagged(rows, taggings)
    return data.with_rows(replace(rows, saves=saves, taggings=taggings), compact=True)


def without_friends(data: Dataset) -> Dataset:
    links = data.rows.friendships
    none = select(links, np.zeros(len(links.user), np.bool_))
    return data.with_rows(replace(data.rows, friendships=none), compact=True)
