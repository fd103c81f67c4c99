"""Queries that hold events which the graph does not: a server's pending ones, and `recent`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from folkwalk.data.codes import encode
from folkwalk.data.contents import kinds_of
from folkwalk.data.dataset import Dataset, unused_note
from folkwalk.data.delta import Delta
from folkwalk.data.feedback import recent_events
from folkwalk.data.impressions import exposures
from folkwalk.data.normaliser import respelled
from folkwalk.data.row_keys import sort_order
from folkwalk.data.rows import NOBODY, PLAIN, Codes, Field, Kind, Rows, Saves, rows_of, select, take
from folkwalk.data.schema import FEEDBACK
from folkwalk.data.tables import as_table
from folkwalk.errors import FolkwalkError
from folkwalk.graph.edges import Edges
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Nodes, Queries
from folkwalk.recommender.view import View

_HEAVIEST = np.float32(1e30)  # so that no sum of weights leaves float32


class Recent:
    """The `recent` of one request, as codes. Rows on unknown items are passed over."""

    def __init__(self, view: View, source: Any) -> None:
        if isinstance(source, Dataset):
            given = source.saves
            judged = view.meanings.rejudged(given, source.contents.meanings, by_user=True)
        else:
            given = recent_events(source)
            unused_note("saves", source, "recent", [FEEDBACK])
            judged = view.meanings.judged_by_user(given)
        frame, meanings, _ = judged
        if meanings.doubt:
            raise FolkwalkError(f"recent: {meanings.doubt}")
        #: Everyone who has a row, even one that is ignored, known to the model or not.
        self.users, (user, _) = encode([frame["user_id"], given["user_id"]])
        kind_names, kinds = encode(respelled([frame["event"]], ()) if "event" in frame else [])
        self._kinds = kinds_of(kind_names, meanings)
        codes = {"user_id": user, "item_id": view.find("item", frame["item_id"])}  # type: ignore[arg-type]

        def numbered(field: Field) -> Codes:
            return codes[field.column] if field.column in codes else kinds[0]

        saves: Saves = as_table("saves", frame, numbered)
        saves = select(saves._replace(weight=np.minimum(saves.weight, _HEAVIEST)), saves.item >= 0)
        self._saves = take(saves, sort_order([saves.user]))

    def of(
        self, ids: pl.Series | list[Any], kinds: tuple[Kind, ...]
    ) -> tuple[Saves, tuple[Kind, ...]]:
        """These askers' rows, numbered by their place; and `kinds` with any that are new."""
        saves = rows_of(self._saves, self.users.find(ids), renumber=True)
        kinds = tuple(dict.fromkeys([*kinds, *self._kinds]))
        if saves.kind is not None:
            places = {kind: code for code, kind in enumerate(kinds)}
            codes = np.array([*map(places.get, self._kinds), PLAIN], np.int32)
            saves = saves._replace(kind=codes[saves.kind])
        return saves._replace(turn=np.ones(len(saves.user), np.int32)), kinds


def user_queries(
    view: View, users: Array, recent: Recent | None = None, ids: pl.Series | list[Any] | None = None
) -> Queries:
    """The users as they are now. `ids` are theirs, by which `recent` knows them."""
    nodes, rows = view.nodes("user", users), view.rows(users)
    whole, added = rows or view.graph.rows, None
    if recent is not None and ids is not None:
        added, kinds = recent.of(ids, whole.kinds)
    if rows is None and (added is None or not len(added.user)):
        queries = Queries.of_users(view.graph, nodes)
        saves = rows_of(whole.saves, nodes, renumber=True) if _shows(whole.kinds) else None
    else:
        own = {name: rows_of(table, users, renumber=True) for name, table in whole.tables.items()}
        if added is not None:
            own, whole = Delta({"saves": added}).applied(own), replace(whole, kinds=kinds)
        queries = _overlaid(view, nodes, whole.with_tables(own))
        saves = own["saves"] if _shows(whole.kinds) else None
    if saves is not None and len((shown := exposures(saves, whole.kinds, view.clock)).user):
        shown = select(shown, shown.item < view.graph.items)
        queries = replace(queries, shown=Sparse.from_pairs(*shown[:3], queries.items.shape))
    friends = queries.friends.among(view.visible.users)
    return queries if friends is queries.friends else replace(queries, friends=friends)


def picked_nodes(view: View, items: Array, tags: Array, friends: Array) -> Nodes:
    """One query's, from sorted codes. An item that has no node yet is known by its tags."""
    graph = view.graph
    items_, tags_, friends_ = (
        Sparse.one_row(codes[codes < width], width)
        for codes, width in ((items, graph.items), (tags, graph.tags), (friends, graph.users))
    )
    if items_.edges < len(items):
        tags_ += _stand_in_tags(view, Sparse.one_row(items, items[-1] + 1))
    return Nodes(items_, tags_, friends_)


def _overlaid(view: View, nodes: Array, rows: Rows) -> Queries:
    """From rows that are numbered by query."""
    graph, edges = view.graph, Edges(rows, len(nodes))
    all_seen = edges.seen()
    seen, saves = (_within(each, graph.items) for each in (all_seen, edges.saves()))
    now = Nodes(
        seen.without_zeros().pattern(),
        _within(edges.user_tags(), graph.tags),
        _within(edges.friends(), graph.users),
    )
    explicit = None
    if all_seen.edges > seen.edges:
        tags = _stand_in_tags(view, all_seen.without_zeros())
        now = now._replace(tags=now.tags + tags)
        # Where those tags are all there is to go on, they count as if they had been picked.
        tags = tags.scale_rows(now.items.lengths() == 0).without_zeros()
        explicit = Nodes(Sparse.empty(*seen.shape), tags, Sparse.empty(*now.friends.shape))

    before = Queries.of_users(graph, nodes)
    changes = list(zip((*before.nodes, before.saves), (*now, saves), strict=True))
    retracted = np.any([_gains(old, new).lengths() for old, new in changes], axis=0)
    if retracted.any():
        # Walks from the user's own node would still follow the edges that were taken out.
        nodes = np.where(retracted, NOBODY, nodes).astype(np.int32)
        before = Queries.of_users(graph, nodes)
    gained = Nodes(*map(_gains, now, before.nodes))
    gained = gained._replace(items=(gained.items + _gains(saves, before.saves)).pattern())

    def events() -> Saves:
        known = select(edges.events, edges.events.item < graph.items)
        if known.kind is None:
            return known
        # The model has learned nothing of a kind that it has never met.
        return known._replace(kind=np.where(known.kind < len(graph.rows.kinds), known.kind, PLAIN))

    recent = None if gained.are_blank().all() else gained
    queries = Queries(
        nodes, now.items, saves, now.tags, now.friends, seen, events, recent, explicit
    )
    if len(rows.kinds) == len(graph.rows.kinds):
        return queries
    return replace(queries, unmet=(edges.events, rows.kinds))


def _shows(kinds: tuple[Kind, ...]) -> bool:
    return any(kind.meaning == "impression" for kind in kinds)


def _within(matrix: Sparse, width: int) -> Sparse:
    kept = matrix.where(matrix.indices < width)
    return Sparse(kept.indptr, kept.indices, kept.values, width)


def _gains(now: Sparse, before: Sparse) -> Sparse:
    """By how much each entry has grown."""
    if not (now.edges and before.edges):
        return now
    growth = now.values - before.at(now.row_of_each_edge(), now.indices)
    return now.with_values(growth).where(growth > 0)


def _stand_in_tags(view: View, items: Sparse) -> Sparse:
    """For each row, the tags of those of its items that have no node."""
    new = items.where(items.indices >= view.graph.items)
    tags = _within(view.tags_of_new(new.indices), view.graph.tags).pattern()
    entries = Sparse(new.indptr, np.arange(new.edges), np.ones(new.edges), new.edges)
    return entries.pushed_through(tags)
