"""Users, items and tags by part of their name, whatever its case and accents."""

import asyncio
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from folkwalk.kernels.jit import Array
from folkwalk.server import requests, responses
from folkwalk.server.responses import Id
from folkwalk.server.view import UNKNOWN, View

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

    def __init__(self, view: View) -> None:
        self._view = view

    async def search(self, asked: requests.Search) -> responses.Found:
        view, changes = self._view, self._view.changes
        text = _plain(pl.Series([asked.q])).item().strip()
        masks = view.kept.users, view.visible.items, view.kept.tags
        # Scanning a million names takes a while, and polars does it without the GIL.
        users, items, tags = await asyncio.to_thread(self._in_snapshot, text, masks, asked.k)

        def merged(
            old: list[Id], grades: Array, new: Sequence[Id], titles: pl.Series | None = None
        ) -> list[Id]:
            if not new:
                return old
            ids = pl.Series(list(map(str, new)), dtype=pl.String)
            names = Names(ids, titles, np.zeros(len(new)))
            places, new_grades = names.best(text, np.ones(len(new), np.bool_), asked.k)
            both = [*old, *(new[place] for place in places)]
            order = np.argsort(-np.concatenate([grades, new_grades]), kind="stable")
            return list(dict.fromkeys(both[place] for place in order))[: asked.k]

        new_users = [
            user
            for user, edits in changes.edits.items()
            if user is not None and edits.adds_any() and view.user_code(user) == UNKNOWN
        ]
        new_items = [
            item
            for item in changes.added_items()
            if (item in changes.items or view.item_code(item) == UNKNOWN) and view.shows_item(item)
        ]
        new_tags = [tag for tag in changes.added_tags() if view.tag_code(tag) == UNKNOWN]
        titles = pl.Series(
            [changes.items.get(i, {}).get("title") for i in new_items], dtype=pl.String
        )
        user_ids = merged(view.user_ids(users[0]), users[1], new_users)
        old_items = [item["item_id"] for item in view.described(items[0])]
        item_ids = merged(old_items, items[1], list(map(view.id_types.item, new_items)), titles)
        tag_names = merged(view.data.tag_names.take(tags[0]).to_list(), tags[1], new_tags)
        return {
            "users": [{"user_id": view.id_types.user(user)} for user in user_ids],
            "items": view.describe(item_ids),
            "tags": [{"tag": str(tag)} for tag in tag_names],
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
