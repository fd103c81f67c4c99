"""From the user's four tables to a dataset's contents."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.catalog import TEXT_FIELDS, Catalog
from folkwalk.data.checking import Checked
from folkwalk.data.codes import encode
from folkwalk.data.contents import Contents, assemble
from folkwalk.data.row_keys import (
    distinct_friendships,
    distinct_taggings,
    group,
    with_untagged,
)
from folkwalk.data.rows import NOBODY, UNDATED, Codes, Taggings, select
from folkwalk.data.tags import check_language, encode_tags
from folkwalk.errors import FolkwalkError, shown


def build(
    saves: Any, tags: Any, friends: Any, items: Any, *, directed: bool, stem: str | None
) -> Contents:
    check_language(stem)
    if directed not in (True, False):
        raise FolkwalkError(f"directed is {shown(directed)}; give True or False.")
    saves, tags = Checked("saves", saves), Checked("tags", tags)
    friends, items = Checked("friends", friends), Checked("items", items)

    user_ids, (saver, tagger, follower, followed) = encode(
        [
            saves.ids("user_id"),
            tags.ids("user_id", required=False),
            friends.ids("user_id"),
            friends.ids("friend_id"),
        ]
    )
    item_ids, (saved, tagged, listed) = encode(
        [table.ids("item_id") for table in (saves, tags, items)]
    )
    tag_names, spelling = encode_tags(tags.text("tag"), stem)

    groups = group([saver, saved], with_order=saves.has("weight") or saves.has("timestamp"))
    del saver, saved  # freed before weights and times are converted, which lowers the peak
    pairs = groups.saves(saves.weights(), saves.times())
    del groups
    tag_rows = Taggings(tagger, tagged, spelling, tags.times())
    spelled = distinct_taggings(*select(tag_rows, spelling >= 0))
    if spelling.min(initial=0) < 0:
        untagged = select(tag_rows, (spelling < 0) & (tagger != NOBODY))
        pairs = with_untagged(pairs, spelled, untagged)
    contents = assemble(
        user_ids,
        item_ids,
        tag_names,
        pairs,
        spelled,
        distinct_friendships(follower, followed, directed=directed),
        _catalog(items, listed, len(item_ids)),
        directed=bool(directed),
    )
    return replace(contents, follows=distinct_friendships(follower, followed, directed=True))


def _catalog(items: Checked, codes: Codes, item_count: int) -> Catalog:
    if not items.height:
        return Catalog.blank(item_count)
    time = items.times()
    frame = pl.DataFrame({"item": codes}).with_columns(
        *(items.text(name).replace("", None) for name in TEXT_FIELDS),
        time=pl.lit(None, pl.Int64) if time is None else pl.Series(time).replace(UNDATED, None),
        available=items.flags("available"),
    )
    if np.bincount(codes).max() > 1:
        # Where an item's rows disagree, the least value wins, so that their order is of no account:
        # the earliest date, and "unavailable".
        frame = frame.group_by("item").min()
    return Catalog.of(frame.with_columns(listed=True), item_count)
