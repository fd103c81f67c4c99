"""Changes to a dataset, made on its integer arrays."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from folkwalk.data.catalog import Catalog
from folkwalk.data.codes import encode, gather
from folkwalk.data.contents import Contents, assemble, compacted, recode
from folkwalk.data.ids import fits
from folkwalk.data.row_keys import distinct_friendships, distinct_saves, distinct_taggings, locate
from folkwalk.data.rows import (
    NOBODY,
    Codes,
    Friendships,
    Rows,
    Saves,
    Taggings,
    merge,
    select,
    stack,
)
from folkwalk.data.tags import TagVocabulary, encode_tags
from folkwalk.data.texts import Positions
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import FolkwalkError

Mask = NDArray[np.bool_]


def with_rows(base: Contents, rows: Rows) -> Contents:
    """Other rows under the same codes."""
    counts = (rows.user_count, rows.item_count, rows.tag_count)
    if counts != (len(base.user_ids), len(base.item_ids), len(base.tag_names)):
        raise FolkwalkError("These rows count other users, items or tags than the dataset has.")
    catalog = base.catalog
    if (changed := rows.item_available != base.rows.item_available).any():
        available = np.where(changed, rows.item_available, catalog.available)
        catalog = replace(catalog, listed=catalog.listed | changed, available=available)
    spelled = _respell(base, rows.taggings)
    return replace(base, rows=rows, spelled=spelled, follows=rows.friendships, catalog=catalog)


def _respell(base: Contents, taggings: Taggings) -> Taggings:
    """The taggings as their users spelled them; any new one in its tag's commonest spelling."""
    if not base.tag_names.has_variants:
        return taggings
    places = locate(_triples(base), taggings[:3])
    known = places[places >= 0]
    new = np.ones(len(taggings.user), np.bool_)
    new[known] = False
    old = select(base.spelled, places >= 0)
    old = old._replace(time=None if taggings.time is None else taggings.time[known])
    if not new.any():
        return old
    fresh = select(taggings, new)
    return distinct_taggings(*stack(old, fresh._replace(tag=base.tag_names.commonest[fresh.tag])))


def _triples(base: Contents) -> list[Codes]:
    """The (user, item, tag) of each spelled row."""
    user, item, spelling, _ = base.spelled
    return [user, item, gather(base.tag_names.spelling_tag, spelling)]


def restricted(base: Contents, users: Mask, items: Mask) -> Contents:
    """Only the rows among the marked users and items, under the same codes."""
    if users.all() and items.all():
        return base
    saves, spelled, friendships = base.rows.saves, base.spelled, base.rows.friendships
    users = np.append(users, True)  # NOBODY stays
    return _with_tables(
        base,
        select(saves, users[saves.user] & items[saves.item]),
        select(spelled, users[spelled.user] & items[spelled.item]),
        select(friendships, users[friendships.user] & users[friendships.friend]),
        replace(base.catalog, listed=base.catalog.listed & items),
    )


def _with_tables(
    base: Contents, saves: Saves, spelled: Taggings, friendships: Friendships, catalog: Catalog
) -> Contents:
    vocabularies = (base.user_ids, base.item_ids, base.tag_names)
    whole = assemble(*vocabularies, saves, spelled, friendships, catalog, directed=base.directed)
    return replace(whole, thresholds=base.thresholds)


def all_but(codes: Positions, count: int) -> Mask:
    """A mask of every code but these. A code of -1 or `count` stands for none."""
    kept = np.ones(count + 1, np.bool_)
    kept[codes] = False
    return kept[:-1]


def edited(
    base: Contents, remove: Contents | None, add: Callable[[Contents], Contents] | None
) -> Contents:
    """`add` gives the rows to put in, once it has seen those that are left."""
    if remove is not None:
        base = _removed(base, remove)
    # Compacting comes last, so that an item whose only row is put back keeps its title.
    return compacted(base if add is None else _added(base, add(base)))


def _removed(base: Contents, remove: Contents) -> Contents:
    if remove.catalog.listed.any():
        gone = base.item_ids.find(remove.item_ids.series)[remove.catalog.listed]
        everyone = np.ones(len(base.user_ids), np.bool_)
        base = compacted(restricted(base, everyone, all_but(gone, len(base.item_ids))))
    # Unknown ids take a code past the end, which matches no row and is not NOBODY.
    user = _codes_in(base.user_ids, remove.user_ids.series)
    item = _codes_in(base.item_ids, remove.item_ids.series)
    tag = _codes_in(base.tag_names, remove.tag_names.spellings.series)
    pairs = distinct_saves(*recode(remove.rows.saves, user=user, item=item)[:2], None, None)[:2]
    triples = distinct_taggings(*recode(remove.spelled, user=user, item=item, tag=tag)[:3], None)
    follows = recode(remove.follows, user=user, friend=user)
    links = distinct_friendships(*follows, directed=base.directed)

    saves, spelled, friendships = base.rows.saves, base.spelled, base.rows.friendships
    untouched = (locate(spelled[:2], pairs) < 0) & (locate(_triples(base), triples[:3]) < 0)
    return _with_tables(
        base,
        select(saves, all_but(locate(pairs, saves[:2]), len(saves.user))),
        select(spelled, untouched),
        select(friendships, locate(friendships, links) < 0),
        base.catalog,
    )


def _codes_in(vocabulary: Vocabulary, ids: pl.Series) -> Codes:
    codes = vocabulary.find(ids)
    return _mapping(np.where(codes < 0, len(vocabulary), codes))


def _mapping(codes: Codes) -> Codes:
    return np.append(codes, np.int32(NOBODY))


def _added(base: Contents, add: Contents) -> Contents:
    user_ids, users = _merge_ids(base.user_ids, add.user_ids)
    item_ids, items = _merge_ids(base.item_ids, add.item_ids)
    tag_names, tags = _merge_tags(base.tag_names, add.tag_names)

    saves, spelled, follows = [], [], []
    for part, user, item, tag in zip((base, add), users, items, tags, strict=True):
        saves.append(recode(part.rows.saves, user=user, item=item))
        spelled.append(recode(part.spelled, user=user, item=item, tag=tag))
        follows.append(recode(part.follows, user=user, friend=user))
    catalog = base.catalog.spread(items[0][:-1], len(item_ids))
    whole = assemble(
        user_ids,
        item_ids,
        tag_names,
        merge(saves[0], saves[1], distinct_saves),
        distinct_taggings(*stack(spelled[0], spelled[1])),
        distinct_friendships(*stack(follows[0], follows[1]), directed=base.directed),
        catalog.overwritten(add.catalog, items[1][:-1]),
        directed=base.directed,
    )
    return replace(whole, thresholds=tuple(sorted({*base.thresholds, *add.thresholds})))


def _merge_tags(base: TagVocabulary, add: TagVocabulary) -> tuple[TagVocabulary, list[Codes]]:
    known = len(base.spellings)
    merged, codes = base, np.arange(known, dtype=np.int32)
    if len(add):
        merged, codes = encode_tags(
            pl.concat([base.spellings.series, add.spellings.series]), base.stem
        )
    return merged, [_mapping(codes[:known]), _mapping(codes[known:])]


def _merge_ids(base: Vocabulary, add: Vocabulary) -> tuple[Vocabulary, list[Codes]]:
    """Both sets of ids, in the first one's type if that can hold them, and the two mappings."""
    if ((known := base.find(add.series)) >= 0).all():
        return base, [_mapping(np.arange(len(base), dtype=np.int32)), _mapping(known)]
    merged, codes = encode([base.series, add.series])
    if base.dtype.is_integer():
        for dtype in (base.dtype, pl.Int64()):
            if fits(add.series, dtype) and (dtype == base.dtype or not len(merged.words)):
                merged = replace(merged, dtype=dtype)
                break
    return merged, [_mapping(part) for part in codes]
