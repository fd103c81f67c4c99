"""All that a Dataset holds, and the parts that follow from the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkwalk.data.catalog import Catalog
from folkwalk.data.codes import gather, renumbering
from folkwalk.data.events import impressions, pairs
from folkwalk.data.meanings import Meanings
from folkwalk.data.order import ordered_taggings
from folkwalk.data.row_keys import locate, run_starts
from folkwalk.data.rows import (
    NOBODY,
    UNDATED,
    Codes,
    Friendships,
    Kind,
    Rows,
    Saves,
    Table,
    Tables,
    Taggings,
    Times,
    code_columns,
    filled,
    select,
)
from folkwalk.data.tags import TagVocabulary
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import FolkwalkError, shown

_NEVER = np.iinfo(np.int64).max
_HEAVIEST = float(np.finfo(np.float32).max)


class Names(NamedTuple):
    """What the codes stand for, by noun."""

    user: Vocabulary
    item: Vocabulary
    tag: TagVocabulary
    kind: Vocabulary


@dataclass(frozen=True, eq=False)
class Contents:
    names: Names
    rows: Rows
    # The taggings with spellings for tags, so that a spelling leaves with those who used it.
    spelled: Taggings
    catalog: Catalog
    directed: bool
    meanings: Meanings
    # The friendships in the direction given, for when they are added to a directed dataset.
    follows: Friendships | None = None

    def __post_init__(self) -> None:
        spellings = tuple(kind.name for kind in self.rows.kinds)
        object.__setattr__(self, "meanings", replace(self.meanings, spellings=spellings))
        for array in _arrays(self):
            array.flags.writeable = False

    @property
    def tables(self) -> Tables:
        return self.rows.tables | {"tags": self.spelled}


def _arrays(value: object) -> Iterator[NDArray[np.generic]]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _arrays(part)
    elif is_dataclass(value):
        yield from _arrays(tuple(vars(value).values()))


def assemble(
    names: Names, tables: Tables, catalog: Catalog, directed: bool, meanings: Meanings
) -> Contents:
    """Complete a dataset from its ordered tables, whose taggings hold spellings."""
    saves, spelled = tables["saves"], tables["tags"]
    kinds, taggings = kinds_of(names.kind, meanings), _fold_spellings(spelled, names.tag)
    _check_sums(names, saves, kinds)
    rows = Rows(
        user_count=len(names.user),
        item_count=len(names.item),
        tag_count=len(names.tag),
        saves=saves,
        taggings=taggings,
        friendships=tables["friends"],
        item_time=item_times(select(saves, ~impressions(saves, kinds)), taggings, catalog),
        item_available=catalog.available != 0,
        item_listed=catalog.listed,
        stated_time=catalog.time,
        user_hashes=names.user.hashes,
        item_hashes=names.item.hashes,
        kinds=kinds,
        texts=catalog.texts,
    )
    names = names._replace(tag=names.tag.elect(spelled.tag))
    return Contents(names, rows, spelled, catalog, directed, meanings)


def kinds_of(kind_names: Vocabulary, meanings: Meanings) -> tuple[Kind, ...]:
    names = kind_names.take(np.arange(len(kind_names))).to_list() if len(kind_names) else []
    return tuple(Kind(name, meanings.of(name)) for name in names)


def _check_sums(names: Names, saves: Saves, kinds: tuple[Kind, ...]) -> None:
    if float(saves.weight.max(initial=0)) * len(saves.weight) <= _HEAVIEST:
        return
    totals = pairs(saves, kinds)
    if np.isinf(totals.weight[row := int(totals.weight.argmax())]):
        user = shown(names.user.take([totals.user[row]]).item())
        item = shown(names.item.take([totals.item[row]]).item())
        raise FolkwalkError(
            f"saves: the weights of user {user} on item {item} add up to more than "
            f"{_HEAVIEST:.1e}; scale the weights down."
        )


def _fold_spellings(spelled: Taggings, tag_names: TagVocabulary) -> Taggings:
    if not tag_names.has_variants:
        return spelled
    taggings = spelled._replace(tag=gather(tag_names.spelling_tag, spelled.tag))
    return taggings if run_starts(*taggings[:3]).all() else ordered_taggings(taggings)


def item_times(saves: Saves, taggings: Taggings, catalog: Catalog) -> Times | None:
    """Each item's stated date, or else its first event's. An undated event may be of any age."""
    if saves.time is None and taggings.time is None:
        return catalog.time
    first = np.full(len(catalog.listed), _NEVER)
    np.minimum.at(first, saves.item, UNDATED if saves.time is None else saves.time)
    time = filled(taggings, "time")
    # An undated tag tells nothing if it describes the item, or if its user's save has the date.
    silent = time == UNDATED
    asked = select(taggings, silent)
    silent[silent] = (asked.user == NOBODY) | (locate(asked[:2], saves[:2]) >= 0)
    np.minimum.at(first, taggings.item[~silent], time[~silent])
    first[first == _NEVER] = UNDATED
    return first if catalog.time is None else np.where(catalog.time > UNDATED, catalog.time, first)


def recode(table: Table, new_codes: dict[str, Codes]) -> Table:
    """Renumber by noun. Each mapping ends in -1, which is where NOBODY looks."""
    columns: dict[str, Any] = {
        field: gather(new_codes[noun], codes)
        for field, noun, codes in code_columns(table)
        if not np.array_equal(new_codes[noun][:-1], np.arange(len(new_codes[noun]) - 1))
    }
    return table._replace(**columns)


def compacted(names: Names, tables: Tables, catalog: Catalog) -> tuple[Names, Tables, Catalog]:
    """Drop the ids and spellings that no row mentions. Listed items stay."""
    counts = len(names.user), len(names.item), len(names.tag.spellings), len(names.kind)
    # The extra place takes NOBODY.
    marks = {noun: np.zeros(n + 1, np.bool_) for noun, n in zip(Names._fields, counts, strict=True)}
    for table in tables.values():
        for _, noun, codes in code_columns(table):
            marks[noun][codes] = True
    kept = {noun: marked[:-1] for noun, marked in marks.items()}
    kept["item"] |= catalog.listed
    new_codes = {noun: renumbering(marked) for noun, marked in kept.items()}
    names = Names(
        names.user.keep(kept["user"]),
        names.item.keep(kept["item"]),
        names.tag.keep_spellings(kept["tag"]),
        names.kind.keep(kept["kind"]),
    )
    tables = {name: recode(table, new_codes) for name, table in tables.items()}
    return names, tables, catalog.keep(kept["item"])
