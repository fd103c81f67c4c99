"""A fitted model, and every question that it answers."""

import os
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NoReturn, Unpack

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.rows import PLAIN, UNDATED, filled
from folkwalk.errors import FolkwalkError, FolkwalkWarning, shown
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Factors, Learned, Model
from folkwalk.models.blend.words import item_words
from folkwalk.models.costs import Cost, check_batch, check_fit
from folkwalk.options import ListOptions
from folkwalk.recommender import answers, frames, model_file
from folkwalk.recommender.answers import Batch
from folkwalk.recommender.ids import (
    Id,
    Ids,
    OnUnknown,
    as_many,
    as_one,
    code_of,
    first_unknown,
    look_up,
    seed_codes,
)
from folkwalk.recommender.overlay import Recent
from folkwalk.recommender.reasons import explanation
from folkwalk.recommender.view import View
from folkwalk.runtime.forks import guarded

_NAMED_IN_A_WARNING = 5


@guarded
class Recommender:
    """What `fit` and `load` return. It never changes, so any number of threads may share it.

    Lists of items are polars frames of `item_id`, `score`, `rank` and `source`, then `title` and
    `url` where known. `source` is "walk", or "popular" for the rows that fill up a short list.
    """

    def __init__(
        self,
        data: Dataset,
        model: Model,
        learned: Learned,
        graph: Graph,
        factors: Factors | None = None,
    ) -> None:
        self.data = data
        self.model = model
        self.learned = learned
        self.graph = graph
        factors = factors or model.factorise(graph, learned)
        self.scorer = model.build(graph, learned | factors)
        self.scorer.warm_up()
        self.view = View(data, self.scorer)
        #: What `save` writes. Later queries add to the graph's cache, but not to this.
        self.saved = model_file.Saved(data, model, learned, factors, graph.cache.contents())

    def __repr__(self) -> str:
        return f"<{self.model!r} fitted on {self.data!r}>"

    def __reduce__(self) -> NoReturn:
        raise FolkwalkError(
            "A fitted model is not pickled. Call model.save(path), and folkwalk.load(path) "
            "in each process. With mmap=True, they share its memory."
        )

    @property
    def users(self) -> pl.Series:
        """Every user's id."""
        return self.data.user_ids.series.alias("user_id")

    @property
    def items(self) -> pl.Series:
        """Every item's id."""
        return self.data.item_ids.series.alias("item_id")

    def recommend(
        self,
        users: Ids,
        k: int = 10,
        *,
        on_unknown: OnUnknown = "error",
        **options: Unpack[ListOptions],
    ) -> pl.DataFrame:
        """The `k` best unseen items for one user or many.

        An unknown user is an error, gets "popular" items or is left out ("skip"). One who has
        rows in `recent` is a session, and gets a list from those.
        """
        batch = self._for_users(users, on_unknown, options.get("recent"))
        return self._frame(batch, batch.users, k, options)

    def recommend_in_batches(
        self,
        users: Ids,
        k: int = 10,
        *,
        on_unknown: OnUnknown = "error",
        **options: Unpack[ListOptions],
    ) -> Iterator[pl.DataFrame]:
        """`recommend` as a stream of frames, so that memory stays bounded for any audience."""
        batch = self._for_users(users, on_unknown, options.get("recent"))
        parts = self._frames(batch, batch.users, k, options)
        return (frames.with_widest_ids(self.data, frame) for frame in parts)

    def recommend_for(
        self,
        items: Ids | None = None,
        tags: Ids | None = None,
        friends: Ids | None = None,
        user: Id | None = None,
        k: int = 10,
        **options: Unpack[ListOptions],
    ) -> pl.DataFrame:
        """Items for a visitor known by some items, tags or friends; or a user, steered by them.

        Steering weighs as much as the user's history. No seeds at all give popular items.
        """
        steered = None
        if user is not None:
            steered = self._for_users(as_one(user, "user"), None, options.get("recent"))
        seeds = self._seeds(required=user is None, item=items, tag=tags, friend=friends)
        batch = answers.for_seeds(self.view, seeds, steered)
        return self._frame(batch, batch.users, k, options)

    def similar_items(
        self, items: Ids, k: int = 10, **options: Unpack[ListOptions]
    ) -> pl.DataFrame:
        """The items most like one item, or like each of many; `similar_to` says which."""
        ids, codes = look_up(self.view, "item", items, None)
        batch = answers.like_items(self.view, codes)
        return self._frame(batch, ids.alias("similar_to"), k, options)

    def similar_users(self, user: Id, k: int = 10, *, offset: int = 0) -> pl.DataFrame:
        """People to follow: those most like the user, leaving out their present friends."""
        best = answers.similar_users(self.view, code_of(self.view, "user", user), k, offset)
        return frames.ranking_frame("user_id", self.data.user_ids, best)

    def recommend_users(self, item: Id, k: int = 10, *, offset: int = 0) -> pl.DataFrame:
        """Who should see an item, among those who have not."""
        best = answers.audience(self.view, code_of(self.view, "item", item), k, offset)
        return frames.ranking_frame("user_id", self.data.user_ids, best)

    def suggest_tags(
        self, user: Id | None, item: Id | None, k: int = 10, *, offset: int = 0
    ) -> pl.DataFrame:
        """Tags that the user might give the item, and has not yet. One of the two may be new."""
        users, items = self._seeds(user=user, item=item)
        best = answers.suggested_tags(self.view, users, items, k, offset)
        return frames.ranking_frame("tag", self.data.tag_names, best)

    def explain(self, user: Id, item: Id, *, recent: Any = None) -> pl.DataFrame:
        """Each route's `share` of the item's score, and the user's own things that carried it.

        The shares add up to the score. `why` is one sentence for the whole, on every row.
        """
        query = self._for_users(as_one(user, "user"), None, recent).make(slice(0, 1))
        found = explanation(self.view, query, code_of(self.view, "item", item))
        return frames.explanation_frame(self.data, found)

    def summary(self) -> pl.DataFrame:
        """Each source of data, its size, and its share in the lists if the model measured it."""
        rows, shares = self.data.rows, self.scorer.sources()
        dated, events = rows.item_time is not None, self.graph.events
        sizes = {
            "saves": self.graph.user_items.matrix.edges,
            "weights": int(np.count_nonzero(self.graph.saves.matrix.values != 1)),
            "tags": len(rows.taggings.tag),
            "friends": len(rows.friendships.user),
            "dates": int(np.count_nonzero(rows.item_time != UNDATED)) if dated else 0,
            "order": int(np.count_nonzero(filled(events, "time") != UNDATED)),
            "kinds": int(np.count_nonzero(filled(events, "kind") != PLAIN)),
            "repeats": len(events.user) - self.graph.saves.matrix.edges,
            "words": int(np.count_nonzero(item_words(rows.texts, rows.item_count).lengths())),
        }
        share = pl.Series([shares.get(source) for source in sizes], dtype=pl.Float64)
        return pl.DataFrame({"source": list(sizes), "rows": list(sizes.values()), "share": share})

    def update(self, add: Dataset | None = None, remove: Dataset | None = None) -> "Recommender":
        """A new model without the rows of `remove` and with those of `add`, as learned before."""
        return self._rebuilt(self.data.edited(add, remove), fold_in=True)

    def forget(self, users: Ids = (), items: Ids = ()) -> "Recommender":
        """A new model that holds no trace of these users and items. An unknown id is a warning."""
        users, items = as_many(users, "user"), as_many(items, "item")
        data = self.data.without(users, items)
        for message in (
            *first_unknown(self.view, "user", users),
            *first_unknown(self.view, "item", items),
        ):
            warnings.warn(f"forget: {message}", FolkwalkWarning, stacklevel=3)
        return self._rebuilt(data, fold_in=False)

    def rebuilt(self, data: Dataset) -> "Recommender":
        """A new model of a later version of the data, as learned before.

        Factors are kept where they can be, but never those that a departed user helped to shape.
        """
        stayed = data.user_ids.codes_of(self.data.user_ids) >= 0
        return self._rebuilt(data, fold_in=bool(stayed.all()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained file. An earlier file stays whole until the new one is."""
        model_file.write(path, self.saved)

    def _for_users(self, users: Ids, on_unknown: OnUnknown | None, events: Any) -> Batch:
        recent = None if events is None else Recent(self.view, events)
        ids, codes = look_up(self.view, "user", users, on_unknown, recent.users if recent else None)
        return answers.for_users(self.view, codes, ids.alias("user_id"), recent)

    def _seeds(self, **seeds: Any) -> list[Array]:
        codes, ignored = seed_codes(self.view, **seeds)
        if ignored:
            names = ", ".join(f"{kind} {shown(id)}" for kind, id in ignored[:_NAMED_IN_A_WARNING])
            others = len(ignored) - _NAMED_IN_A_WARNING
            more = f" and {others:,} more" if others > 0 else ""
            warnings.warn(f"Ignoring the unknown {names}{more}.", FolkwalkWarning, stacklevel=4)
        return codes

    def _frame(self, batch: Batch, owners: Any, k: int, options: ListOptions) -> pl.DataFrame:
        parts = list(self._frames(batch, owners, k, options))
        return parts[0] if len(parts) == 1 else pl.concat(parts, how="vertical_relaxed")

    def _frames(
        self, batch: Batch, owners: Any, k: int, options: ListOptions
    ) -> Iterator[pl.DataFrame]:
        if (tagged := options.get("tagged")) is not None:
            options = options | {"tagged": as_many(tagged, "tag")}  # it may be an iterator
            for message in first_unknown(self.view, "tag", options["tagged"]):
                warnings.warn(f"tagged: {message}", FolkwalkWarning, stacklevel=5)
        answer = answers.lists(self.view, batch, k, options)
        if batch.count > 1:
            check_batch(self.model, self._cost, self.graph, batch.count)
        parts = frames.in_parts(answer, batch.count, self.graph.threads)
        return (frames.list_frame(self.data, owners, part) for part in parts)

    @cached_property
    def _cost(self) -> Cost:
        return self.model.cost(self.graph)

    def _rebuilt(self, data: Dataset, fold_in: bool) -> "Recommender":
        graph = Graph(data.rows, self.graph.threads)
        check_fit(self.model, self.model.cost(graph))
        factors = None
        if fold_in and self.saved.factors:
            codes = self.data.item_ids.codes_of(data.item_ids)
            factors = self.model.fold_in(graph, self.learned, self.saved.factors, codes)
        return Recommender(data, self.model, self.learned, graph, factors)
