"""All that a Dataset holds, and the parts that follow from the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass, replace

import numpy as np
from numpy.typing import NDArray

from folkwalk.data.catalog import Catalog
from folkwalk.data.codes import gather, renumbering
from folkwalk.data.row_keys import distinct_taggings
from folkwalk.data.rows import (
    UNDATED,
    Codes,
    Friendships,
    Rows,
    Saves,
    Table,
    Taggings,
    Times,
    if_dated,
)
from folkwalk.data.tags import TagVocabulary
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import FolkwalkError, shown

_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Contents:
    user_ids: Vocabulary
    item_ids: Vocabulary
    tag_names: TagVocabulary
    rows: Rows
    # The taggings with spellings for tags, so that a spelling leaves with those who used it.
    spelled: Taggings
    # The friendships in the direction given, for when they are added to a directed dataset.
    follows: Friendships
    catalog: Catalog
    directed: bool
    # The lowest good rating of each file of ratings, so that later ones are judged alike.
    thresholds: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for array in _arrays(self):
            array.flags.writeable = False


def _arrays(value: object) -> Iterator[NDArray[np.generic]]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _arrays(part)
    elif is_dataclass(value):
        yield from _arrays(tuple(vars(value).values()))


def assemble(
    user_ids: Vocabulary,
    item_ids: Vocabulary,
    tag_names: TagVocabulary,
    saves: Saves,
    spelled: Taggings,
    friendships: Friendships,
    catalog: Catalog,
    *,
    directed: bool,
) -> Contents:
    """Complete a dataset from its sorted, distinct tables."""
    if np.isinf(saves.weight.max(initial=0)):
        row = int(saves.weight.argmax())
        user = shown(user_ids.take([saves.user[row]]).item())
        item = shown(item_ids.take([saves.item[row]]).item())
        raise FolkwalkError(
            f"saves: the weights of user {user} on item {item} add up to more than "
            f"{np.finfo(np.float32).max:.1e}; scale the weights down."
        )
    taggings = _fold_spellings(spelled, tag_names)
    rows = Rows(
        len(user_ids),
        len(item_ids),
        len(tag_names),
        saves,
        taggings,
        friendships,
        _item_times(saves, taggings, catalog),
        catalog.available != 0,
    )
    tag_names = tag_names.elect(spelled.tag)
    return Contents(user_ids, item_ids, tag_names, rows, spelled, friendships, catalog, directed)


def _fold_spellings(spelled: Taggings, tag_names: TagVocabulary) -> Taggings:
    if not tag_names.has_variants:
        return spelled
    user, item, _, time = spelled
    tag = gather(tag_names.spelling_tag, spelled.tag)
    if np.any((tag[1:] == tag[:-1]) & (item[1:] == item[:-1]) & (user[1:] == user[:-1])):
        return distinct_taggings(user, item, tag, time)
    return Taggings(user, item, tag, time)


def _item_times(saves: Saves, taggings: Taggings, catalog: Catalog) -> Times | None:
    """Each item's stated date, or else that of its first dated event."""
    if saves.time is None and taggings.time is None:
        return catalog.time
    first = np.full(len(catalog.listed), _NEVER)
    for item, time in ((saves.item, saves.time), (taggings.item, taggings.time)):
        if time is not None:
            dated = slice(None) if time.min(initial=_NEVER) > UNDATED else time > UNDATED
            np.minimum.at(first, item[dated], time[dated])
    first[first == _NEVER] = UNDATED
    return first if catalog.time is None else np.where(catalog.time > UNDATED, catalog.time, first)


def recode(table: Table, **new_codes: Codes) -> Table:
    """Renumber the named columns. Each mapping ends in -1, which is where NOBODY looks."""
    columns = table._asdict()
    for name, new_code in new_codes.items():
        if not np.array_equal(new_code[:-1], np.arange(len(new_code) - 1)):
            columns[name] = gather(new_code, columns[name])
    return type(table)(**columns)


def compacted(contents: Contents) -> Contents:
    """Drop the ids and spellings that no row mentions. Listed items stay."""
    rows, spelled = contents.rows, contents.spelled
    users = _mentioned(rows.user_count, rows.saves.user, spelled.user, *rows.friendships)
    items = _mentioned(rows.item_count, rows.saves.item, spelled.item) | contents.catalog.listed
    spellings = _mentioned(len(contents.tag_names.spellings), spelled.tag)
    tag_names, tags = contents.tag_names.keep_spellings(spellings)
    user, item = renumbering(users), renumbering(items)

    spelled = recode(spelled, user=user, item=item, tag=renumbering(spellings))
    rows = Rows(
        int(users.sum()),
        int(items.sum()),
        int(tags.sum()),
        recode(rows.saves, user=user, item=item),
        _fold_spellings(spelled, tag_names),
        recode(rows.friendships, user=user, friend=user),
        None if rows.item_time is None else if_dated(rows.item_time[items]),
        rows.item_available[items],
    )
    return replace(
        contents,
        user_ids=contents.user_ids.keep(users),
        item_ids=contents.item_ids.keep(items),
        tag_names=tag_names.elect(spelled.tag),
        rows=rows,
        spelled=spelled,
        follows=rows.friendships,
        catalog=contents.catalog.keep(items),
    )


def _mentioned(count: int, *columns: Codes) -> NDArray[np.bool_]:
    mentioned = np.zeros(count + 1, np.bool_)  # the extra place takes NOBODY
    for column in columns:
        mentioned[column] = True
    return mentioned[:-1]
