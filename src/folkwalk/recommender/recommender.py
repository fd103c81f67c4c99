"""A fitted model, and every question that it answers."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NoReturn, Unpack

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.data.rows import UNDATED
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import FolkwalkError
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.base import Factors, Learned, Model
from folkwalk.models.costs import Cost, check_batch, check_fit
from folkwalk.models.people import People
from folkwalk.models.queries import Queries
from folkwalk.models.tag_suggestions import suggestions
from folkwalk.recommender import model_file
from folkwalk.recommender.ids import (
    Id,
    Ids,
    OnUnknown,
    as_many,
    code_of,
    look_up,
    seed_codes,
    visitor,
)
from folkwalk.recommender.lists import Batch, list_items, wished
from folkwalk.recommender.options import ListOptions, page
from folkwalk.recommender.reasons import (
    SIMILAR,
    as_columns,
    explanation,
)
from folkwalk.runtime.threads import refuse_forked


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
        #: What `save` writes. Later queries add to the graph's cache, but not to this.
        self.saved = model_file.Saved(data, model, learned, factors, graph.cache.contents())

    def __repr__(self) -> str:
        return f"<{self.model!r} fitted on {self.data!r}>"

    def __reduce__(self) -> NoReturn:
        raise FolkwalkError(
            "A fitted model is not pickled. Call model.save(path), and folkwalk.load(path) "
            "in each process: they will share its memory."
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

        An unknown user is an error, gets "popular" items or is left out ("skip").
        """
        return _whole(self.recommend_in_batches(users, k, on_unknown=on_unknown, **options))

    def recommend_in_batches(
        self,
        users: Ids,
        k: int = 10,
        *,
        on_unknown: OnUnknown = "error",
        **options: Unpack[ListOptions],
    ) -> Iterator[pl.DataFrame]:
        """`recommend` as a stream of frames, so that memory stays bounded for any audience."""
        refuse_forked()
        ids, codes = look_up(self.data.user_ids, users, "user", on_unknown)
        batch = Batch(
            len(codes), lambda span: Queries.of_users(self.graph, codes[span]), ids.alias("user_id")
        )
        return self._lists(batch, k, options)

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
        refuse_forked()
        own = None if user is None else code_of(self.data.user_ids, user, "user")
        *seeds, _ = seed_codes(self.data, item=items, tag=tags, friend=friends, user=user)
        history = None if own is None else Queries.of_users(self.graph, own)
        batch = wished(visitor(self.data, *seeds), history)
        if own is not None:
            batch = replace(batch, owners=self.data.user_ids.take(own).alias("user_id"))
        return _whole(self._lists(batch, k, options))

    def similar_items(
        self, items: Ids, k: int = 10, **options: Unpack[ListOptions]
    ) -> pl.DataFrame:
        """The items most like one item, or like each of many; `similar_to` says which."""
        refuse_forked()
        ids, codes = look_up(self.data.item_ids, items, "item", None)
        batch = Batch(
            len(codes),
            lambda span: Queries.of_items(self.graph, codes[span]),
            ids.alias("similar_to"),
            lead=SIMILAR,
        )
        return _whole(self._lists(batch, k, options))

    def similar_users(self, user: Id, k: int = 10, *, offset: int = 0) -> pl.DataFrame:
        """People to follow: those most like the user, leaving out their present friends."""
        refuse_forked()
        query = Queries.of_users(self.graph, code_of(self.data.user_ids, user, "user"))
        places, everyone = page(k, offset, self.graph.users), np.ones(self.graph.users, np.bool_)
        best = self._people.peers(query, query.own_nodes(), everyone, places.stop)
        return _ranked("user_id", self.data.user_ids, best.indices, best.values, places)

    def recommend_users(self, item: Id, k: int = 10, *, offset: int = 0) -> pl.DataFrame:
        """Who should see an item, among those who have not."""
        refuse_forked()
        code = code_of(self.data.item_ids, item, "item")
        items, holders = (
            Sparse.one_each(code, self.graph.items),
            self.graph.seen.T.matrix.take(code),
        )
        places, everyone = page(k, offset, self.graph.users), np.ones(self.graph.users, np.bool_)
        best = self._people.audience(items, holders, everyone, places.stop)
        return _ranked("user_id", self.data.user_ids, best.indices, best.values, places)

    def suggest_tags(
        self, user: Id | None, item: Id | None, k: int = 10, *, offset: int = 0
    ) -> pl.DataFrame:
        """Tags that the user might give the item, and has not yet. One of the two may be new."""
        refuse_forked()
        found = seed_codes(self.data, user=user, item=item)
        if max(map(len, found)) != 1:
            raise FolkwalkError("suggest_tags takes one user, one item, or one of each.")
        tags, scores, given = suggestions(self.graph, *(int(c[0]) if len(c) else -1 for c in found))
        new, places = ~np.isin(tags, given), page(k, offset, self.graph.tags)
        return _ranked("tag", self.data.tag_names, tags[new], scores[new], places)

    def explain(self, user: Id, item: Id) -> pl.DataFrame:
        """Each route's `share` of the item's score, and the user's own things that carried it.

        The shares add up to the score. `why` is one sentence for the whole, on every row.
        """
        refuse_forked()
        query = Queries.of_users(self.graph, code_of(self.data.user_ids, user, "user"))
        code = code_of(self.data.item_ids, item, "item")
        return pl.DataFrame(as_columns(self.data, explanation(self.data, self.scorer, query, code)))

    def summary(self) -> pl.DataFrame:
        """Each source of data, its size, and its share in the lists if the model measured it."""
        refuse_forked()
        rows, shares = self.data.rows, self.scorer.sources()
        dated = rows.item_time is not None
        sizes = {
            "saves": self.graph.user_items.matrix.edges,
            "weights": int(np.count_nonzero(self.graph.saves.matrix.values != 1)),
            "tags": len(rows.taggings.tag),
            "friends": len(rows.friendships.user),
            "dates": int(np.count_nonzero(rows.item_time != UNDATED)) if dated else 0,
        }
        share = pl.Series([shares.get(source) for source in sizes], dtype=pl.Float64)
        return pl.DataFrame({"source": list(sizes), "rows": list(sizes.values()), "share": share})

    def update(self, add: Dataset | None = None, remove: Dataset | None = None) -> "Recommender":
        """A new model without the rows of `remove` and with those of `add`, as learned before."""
        refuse_forked()
        return self._rebuilt(self.data.edited(add, remove))

    def forget(self, users: Ids = (), items: Ids = ()) -> "Recommender":
        """A new model that holds no trace of these users and items."""
        refuse_forked()
        return self._rebuilt(self.data.without(as_many(users, "user"), as_many(items, "item")))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained file. An earlier file stays whole until the new one is."""
        refuse_forked()
        model_file.write(path, self.saved)

    def _lists(self, batch: Batch, k: int, options: ListOptions) -> Iterator[pl.DataFrame]:
        frames = list_items(self.data, self.scorer, batch, k, options)
        if batch.count > 1:
            check_batch(self.model, self._cost, self.graph, batch.count)
        return frames

    @cached_property
    def _cost(self) -> Cost:
        return self.model.cost(self.graph)

    def _rebuilt(self, data: Dataset) -> "Recommender":
        graph = Graph(data.rows, self.graph.threads)
        check_fit(self.model, self.model.cost(graph))
        return Recommender(data, self.model, self.learned, graph)

    @cached_property
    def _people(self) -> People:
        return People(self.graph)


def _whole(frames: Iterator[pl.DataFrame]) -> pl.DataFrame:
    parts = list(frames)
    return parts[0] if len(parts) == 1 else pl.concat(parts)


def _ranked(name: str, ids: Vocabulary, codes: Array, scores: Array, places: slice) -> pl.DataFrame:
    """One page of a ranking of users or tags."""
    ranks = np.arange(len(codes[places])) + places.start + 1
    columns = pl.Series("score", scores[places]), pl.Series("rank", ranks)
    return pl.DataFrame([ids.take(codes[places]).alias(name), *columns])
