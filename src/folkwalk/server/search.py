"""Users, items and tags by part of their name, whatever its case and accents."""

import asyncio
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from folkwalk.kernels.jit import Array
from folkwalk.recommender.view import Noun
from folkwalk.server import requests, responses
from folkwalk.server.answers import described
from folkwalk.server.view import LiveView

#: Joins an item's title and id into one name, either of which can match whole.
_JOINT = "\x1f"


class Names:
    """Names that are ready for matching, and how much each is used."""

    def __init__(self, ids: pl.Series, titles: pl.Series | None, uses: Array) -> None:
        names = ids.cast(pl.String)
        if titles is not None:
            names = titles.fill_null("") + _JOINT + names
        self._names = _JOINT + _plain(names) + _JOINT
        self._uses = uses

    def best(self, text: str, admitted: Array, k: int) -> tuple[Array, Array]:
        """Where plain text matches best, and how well: whole, start, word, or part."""
        matches = np.flatnonzero(self._names.str.contains(text, literal=True).to_numpy() & admitted)
        grades = np.zeros(len(matches), np.int8)
        if text and len(matches):
            forms = f" {text}", _JOINT + text, _JOINT + text + _JOINT
            names = self._names[matches]
            for grade, form in enumerate(forms, 1):
                grades[names.str.contains(form, literal=True).to_numpy()] = grade
        order = np.lexsort((-self._uses[matches], -grades))[:k]
        return matches[order], grades[order]


class Index:
    """The names of one view's snapshot. They are prepared by the first search."""

    def __init__(self, view: LiveView) -> None:
        self._view = view

    async def search(self, asked: requests.Search) -> responses.Found:
        view, text = self._view, _plain(pl.Series([asked.q])).item().strip()
        changed, rows = np.array(list(view.items_now), np.int32), view.arrivals()
        users, items, tags = (mask.copy() for mask in view.visible)
        # Their titles may be other than the snapshot's, so they are searched with the new ones.
        items[changed[changed < len(items)]] = False
        new_users = np.concatenate([table.user for table in rows.tables.values()])
        fresh = (
            np.unique(new_users[new_users >= len(users)]),
            changed[[view.shows(item) for item in changed.tolist()]],
            np.setdiff1d(rows.taggings.tag, np.flatnonzero(tags)),
        )
        # Scanning a million names takes a while, and polars does it without the GIL.
        old = await asyncio.to_thread(self._in_snapshot, text, (users, items, tags), asked.k)

        def best(noun: Noun, kind: int) -> Array:
            codes, grades = old[kind]
            if len(new := fresh[kind]):
                ids = pl.Series(list(map(str, view.ids(noun, new))))
                titles = view.details(new).get("title") if noun == "item" else None
                names = Names(ids, pl.Series(titles, dtype=pl.String) if titles else None, new * 0)
                places, new_grades = names.best(text, np.ones(len(new), np.bool_), asked.k)
                order = np.argsort(-np.concatenate([grades, new_grades]), kind="stable")
                codes = np.concatenate([codes, new[places]])[order]
            return codes[: asked.k]

        return {
            "users": [{"user_id": user} for user in view.ids("user", best("user", 0))],
            "items": described(view, best("item", 1)),
            "tags": [{"tag": tag} for tag in view.ids("tag", best("tag", 2))],
        }

    def _in_snapshot(self, text: str, masks: Sequence[Array], k: int) -> list[tuple[Array, Array]]:
        kinds = zip(self._kinds, masks, strict=True)
        return [names.best(text, admitted, k) for names, admitted in kinds]

    @cached_property
    def _kinds(self) -> tuple[Names, Names, Names]:
        data, graph = self._view.data, self._view.graph
        titles = data.details(np.arange(graph.items)).get("title")
        return (
            Names(data.user_ids.series, None, graph.seen.matrix.lengths()),
            Names(data.item_ids.series, titles, graph.seen.T.matrix.lengths()),
            Names(data.tag_names.series, None, graph.item_tags.T.matrix.lengths()),
        )


def _plain(names: pl.Series) -> pl.Series:
    return names.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "").str.to_lowercase()
