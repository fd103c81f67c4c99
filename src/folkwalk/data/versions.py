"""A dataset's contents: made from frames, and then each new version from the last."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.catalog import Catalog
from folkwalk.data.codes import common_type, gather
from folkwalk.data.contents import Contents, Names, assemble, compacted, kinds_of, recode
from folkwalk.data.delta import Delta
from folkwalk.data.impressions import without_worn
from folkwalk.data.meanings import Meanings
from folkwalk.data.order import both_ways, ordered, ordered_saves, ordered_taggings, with_untagged
from folkwalk.data.row_keys import are_among, locate
from folkwalk.data.rows import (
    NOBODY,
    Codes,
    Field,
    Items,
    Rows,
    Tables,
    Taggings,
    code_columns,
    filled,
    select,
    spliced,
    stack,
)
from folkwalk.data.tables import Frames, as_table, encoded
from folkwalk.data.tags import check_language
from folkwalk.errors import FolkwalkError, shown


def built(
    frames: Frames, meanings: Meanings, directed: object, stem: str | None, users: list[pl.Series]
) -> Contents:
    """`users` are the columns of user ids as they were before guests' sessions joined them."""
    check_language(stem)
    if directed not in (True, False):
        raise FolkwalkError(f"directed is {shown(directed)}; give True or False.")
    names, _, tables, details = encoded(frames, stem)
    if names.user.dtype == pl.String:
        names = names._replace(user=replace(names.user, dtype=common_type(users, 0)))
    tables["saves"] = ordered_saves(tables["saves"])
    tag_rows, follows = tables["tags"], ordered(tables["friends"])
    tables["tags"] = ordered_taggings(select(tag_rows, tag_rows.tag >= 0))
    if (untagged := (tag_rows.tag < 0) & (tag_rows.user != NOBODY)).any():
        tables["saves"] = with_untagged(tables["saves"], tables["tags"], select(tag_rows, untagged))
    tables["friends"] = follows if directed else ordered(both_ways(follows))
    catalog = _catalog([details.sort("listed")], len(names.item))
    return replace(assemble(names, tables, catalog, bool(directed), meanings), follows=follows)


def edited(base: Contents, add: Frames, remove: Frames, meanings: Meanings) -> Contents:
    """Apply changes whose events are judged. A row with no `turn` belongs to the first."""
    names, new_codes, added, details = encoded(add, base.names.tag.stem, base.names)
    tables = {name: recode(table, new_codes) for name, table in base.tables.items()}
    catalog = base.catalog.spread(new_codes["item"][:-1], len(names.item))
    removed = {name: _among(names, name, frame) for name, frame in remove.items()}
    for side in (added, removed):
        if "friends" in side and not base.directed:
            side["friends"] = both_ways(side["friends"])
    if len(details):
        rows = np.arange(len(details), dtype=np.int32)
        item, listed, turn = (details[name].to_numpy() for name in ("item", "listed", "turn"))
        added["items"] = Items(item, rows, listed, turn)
    return _applied(names, tables, catalog, added, removed, details, base.directed, meanings)


def without(base: Contents, removed: Tables) -> Contents:
    nothing = pl.DataFrame({"item": []})
    parts = base.names, base.tables, base.catalog
    return _applied(*parts, {}, removed, nothing, base.directed, base.meanings)


def _applied(
    names: Names,
    tables: Tables,
    catalog: Catalog,
    added: Tables,
    removed: Tables,
    details: pl.DataFrame,
    directed: bool,
    meanings: Meanings,
) -> Contents:
    """Only the rows of the users concerned are sorted again."""
    added, removed = (
        {n: t._replace(turn=np.maximum(filled(t, "turn"), 1)) for n, t in side.items() if len(t[0])}
        for side in (added, removed)
    )
    delta = Delta(added, removed, names.tag.spelling_tag)
    held = catalog.listed.copy()
    touched, rest = {}, {}
    for name, table in tables.items():
        # Forgetting sorts nothing, and may concern nearly everyone, as pruning does.
        concerned = np.ones(len(table.user), np.bool_)
        if added or removed.keys() - {"users", "items"}:
            concerned = are_among(table.user, delta.users(table, name))
        touched[name], rest[name] = select(table, concerned), select(table, ~concerned)
    if len(details) or (removed and catalog.known.any()):
        held[rest["saves"].item], held[rest["tags"].item] = True, True
        known = np.flatnonzero(catalog.known).astype(np.int32)
        touched["items"] = Items(known, np.full(len(known), -1, np.int32), held[known])
        if "items" in added:  # what is said of any other item depends on who holds it, too
            others = np.setdiff1d(added["items"].item, known)
            touched["items"] = stack(touched["items"], Items(others, others * 0 - 1, held[others]))
    changed = delta.applied(touched)
    if "items" in changed:
        catalog = _restated(catalog, changed.pop("items"), details)
    tables = {name: spliced(rest[name], changed[name]) for name in tables}
    if "saves" in added:
        tables["saves"] = without_worn(tables["saves"], kinds_of(names.kind, meanings))
    return assemble(*compacted(names, tables, catalog), directed, meanings)


def _restated(catalog: Catalog, surviving: Items, details: pl.DataFrame) -> Catalog:
    """Row -1 stands for what the catalogue said before."""
    count, is_old = len(catalog.listed), surviving.row < 0
    kept = ~catalog.known
    kept[surviving.item[is_old]] = True
    catalog = catalog.keep(kept).spread(np.flatnonzero(kept).astype(np.int32), count)
    if is_old.all():
        return catalog
    new = details[surviving.row[~is_old]]
    return _catalog([new.remove("listed"), catalog.frame(), new.filter("listed")], count)


def _catalog(frames: list[pl.DataFrame], item_count: int) -> Catalog:
    frame = pl.concat(frames, how="diagonal").drop("turn")
    return Catalog.of(frame.with_columns(pl.col("listed").replace(False, None)), item_count)


def _among(names: Names, name: str, frame: pl.DataFrame) -> Any:
    """Rows to remove, in these codes. One with an unknown id matches nothing, and is dropped."""

    def codes(field: Field) -> Codes:
        ids, vocabulary = frame[field.column], getattr(names, field.noun or "")
        found, given = np.full(len(ids), -1, np.int32), ids.is_not_null().to_numpy()
        known = vocabulary.find(ids.drop_nulls())
        found[given] = np.where(known < 0, len(vocabulary), known)
        return found

    table = as_table(name, frame, codes)
    kept = np.ones(len(frame), np.bool_)
    for _, noun, column in code_columns(table):
        # An unknown kind of dismissal still takes out the others.
        kept &= noun == "kind" or column < len(getattr(names, noun))
    return select(table, kept)


def with_rows(base: Contents, rows: Rows, compact: bool) -> Contents:
    """Other rows under the same codes. Compacting also works the items' dates out afresh."""
    if (rows.user_count, rows.item_count, rows.tag_count) != tuple(map(len, base.names[:3])):
        raise FolkwalkError("These rows count other users, items or tags than the dataset has.")
    catalog = base.catalog
    if (changed := rows.item_available != base.rows.item_available).any():
        available = np.where(changed, rows.item_available, catalog.available)
        catalog = replace(catalog, listed=catalog.listed | changed, available=available)
    spelled = _respelled(base, rows.taggings)
    other = replace(base, rows=rows, spelled=spelled, follows=None, catalog=catalog)
    if not compact:
        return other
    return assemble(*compacted(base.names, other.tables, catalog), base.directed, base.meanings)


def _respelled(base: Contents, taggings: Taggings) -> Taggings:
    """Some of the base's taggings, as their users spelled them."""
    tags, spelled = base.names.tag, base.spelled
    if not tags.has_variants:
        return taggings
    places = locate([*spelled[:2], gather(tags.spelling_tag, spelled.tag)], taggings[:3])
    time = None if taggings.time is None else taggings.time[places[places >= 0]]
    return select(spelled, places >= 0)._replace(time=time)
