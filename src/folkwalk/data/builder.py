"""From the user's four tables to a dataset's contents."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.catalog import TEXT_FIELDS, Catalog
from folkwalk.data.codes import encode
from folkwalk.data.contents import Contents, assemble
from folkwalk.data.normaliser import normalised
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
    saves, tags = normalised("saves", saves), normalised("tags", tags)
    friends, items = normalised("friends", friends), normalised("items", items)
    if "event" in saves and "weight" in saves:
        saves = saves.remove(pl.col("weight") < 0)

    user_ids, (saver, tagger, follower, followed) = encode(
        [
            saves["user_id"],
            _column(tags, "user_id", pl.Int64),
            friends["user_id"],
            friends["friend_id"],
        ]
    )
    item_ids, (saved, tagged, listed) = encode([table["item_id"] for table in (saves, tags, items)])
    tag_names, spelling = encode_tags(tags["tag"], stem)

    groups = group([saver, saved], with_order="weight" in saves or "timestamp" in saves)
    del saver, saved  # freed before weights and times are converted, which lowers the peak
    pairs = groups.saves(_weights(saves), _times(saves))
    del groups
    tag_rows = Taggings(tagger, tagged, spelling, _times(tags))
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


def _column(table: pl.DataFrame, name: str, dtype: type[pl.DataType]) -> pl.Series:
    if name in table:
        return table[name]
    return pl.Series(name, dtype=dtype).extend_constant(None, len(table))


def _weights(table: pl.DataFrame) -> Any:
    if "weight" not in table or not table["weight"].count():
        return None
    return table["weight"].fill_null(1.0).to_numpy().copy()


def _times(table: pl.DataFrame) -> Any:
    if "timestamp" not in table or not table["timestamp"].count():
        return None
    return table["timestamp"].to_physical().fill_null(UNDATED).to_numpy()


def _catalog(items: pl.DataFrame, codes: Codes, item_count: int) -> Catalog:
    if not items.height:
        return Catalog.blank(item_count)
    frame = pl.DataFrame({"item": codes}).with_columns(
        *(_column(items, name, pl.String) for name in TEXT_FIELDS),
        time=_column(items, "timestamp", pl.Int64).to_physical(),
        available=_column(items, "available", pl.Boolean),
    )
    if np.bincount(codes).max() > 1:
        # Where an item's rows disagree, the least value wins, so that their order is of no account:
        # the earliest date, and "unavailable".
        frame = frame.group_by("item").min()
    return Catalog.of(frame.with_columns(listed=True), item_count)
