"""Why an item was listed: the asker's own items, tags and friends that carried its score."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.compiling import Array
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer

NAMED = 2  # items, and tags, in one sentence
# A kind of reason that carried less of the score than this is not worth a reader's time.
_WORTH_NAMING = 0.02


class Reasons(NamedTuple):
    """A row for each listed item. Friends are only ever counted, since their saves are theirs."""

    items: Sparse
    tags: Sparse
    friends: Array


class Tracer:
    """Follows the scores of each query's items back to that query's seeds."""

    def __init__(self, scorer: Scorer, queries: Queries, items: Sparse) -> None:
        self._scorer = scorer
        self._queries = queries
        self._items = items
        self.shares = scorer.contributions(queries, items)
        self._origins = scorer.origins(queries, items)

    def reasons(self, routes: Mapping[str, Array]) -> Reasons:
        """What carried these routes' positive shares."""
        graph, listed = self._scorer.graph, self._items.indices
        gains = {route: np.maximum(shares, 0) for route, shares in routes.items()}
        total = np.sum(list(gains.values()), axis=0)
        gains = {route: gain * inverse(total) for route, gain in gains.items()}

        items = self._credit("items", gains, graph.items)
        # An item is no reason for itself, and an unavailable one is never shown.
        shown = graph.rows.item_available[items.col] & (items.col != listed[items.row])
        items.data *= shown

        # "Tagged jazz" must be true of the item: the asker's own tag, or one on their items.
        carried = graph.item_tags.matrix.take(listed).to_scipy().sqrt()
        through_tags = {r: gain for r, gain in gains.items() if r in self._scorer.tag_routes}
        sources = self._credit("items", through_tags, graph.items)
        their_tags = graph.item_tags.matrix.take(sources.col).normalize()
        their_tags = their_tags.scale_rows(sources.data)
        tags = (
            self._credit("tags", gains, graph.tags)
            + Sparse.from_pairs(
                sources.row[their_tags.row_of_each_edge()],
                their_tags.indices,
                their_tags.values,
                carried.shape,
            ).to_scipy()
        )
        tags = Sparse.from_scipy(tags * (tags.sum(axis=1) >= _WORTH_NAMING)[:, None] * carried)

        by_friends = self._credit("friends", gains, graph.users).sum(axis=1) > 0
        friends = np.where(by_friends, self._friends_holding(), 0)
        return Reasons(_leading(Sparse.from_scipy(items)), _leading(tags), friends)

    def _credit(self, kind: str, gains: Mapping[str, Array], width: int) -> Any:
        """Each route's gain, divided among its seed nodes of one kind, as a COO array."""
        parts = [Sparse.one_each(np.full(self._items.edges, -1), width)]
        for (route, seed), sent in self._origins.items():
            if route in gains and seed.partition("/")[0] == kind:
                arrived = sum(o.row_sums() for (r, _), o in self._origins.items() if r == route)
                parts.append(sent.scale_rows(gains[route] * inverse(np.asarray(arrived))))
        credit = Sparse.from_pairs(
            np.concatenate([part.row_of_each_edge() for part in parts]),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.values for part in parts]),
            (self._items.edges, width),
        )
        return credit.to_scipy().tocoo(copy=True)

    def _friends_holding(self) -> Array:
        friends = self._queries.friends.take(self._items.row_of_each_edge())
        if not friends.edges:
            return np.zeros(friends.height, np.int64)
        items = np.repeat(self._items.indices, friends.lengths())
        holds = self._scorer.graph.user_items.matrix.has(friends.indices, items)
        return friends.with_values(holds).row_sums().astype(np.int64)


def _leading(credit: Sparse) -> Sparse:
    """Each row's few largest entries, largest first."""
    rows = credit.row_of_each_edge()
    order = np.lexsort((-credit.values, rows))
    order = order[np.arange(credit.edges) - credit.indptr[rows] < NAMED]
    return Sparse.from_sorted(
        rows[order], credit.indices[order], credit.values[order], credit.shape
    )


def reason_columns(data: Dataset, reasons: Reasons) -> dict[str, pl.Series]:
    """The ids behind the sentences."""

    def lists(ids: pl.Series, rows: Sparse) -> pl.Series:
        return pl.Series(_split(ids.to_list(), rows), dtype=pl.List(ids.dtype))

    return {
        "because_items": lists(data.item_ids.take(reasons.items.indices), reasons.items),
        "because_tags": lists(data.tag_names.take(reasons.tags.indices), reasons.tags),
        "because_friends": pl.Series(reasons.friends, dtype=pl.Int64),
    }


def sentences(data: Dataset, reasons: Reasons, lead: str, otherwise: list[str]) -> list[str]:
    """Such as "because you saved X and Y; tagged jazz; 3 friends have it"."""
    names = data.item_ids.take(reasons.items.indices).to_list()
    if (titles := data.details(reasons.items.indices).get("title")) is not None:
        names = [title or name for title, name in zip(titles, names, strict=True)]
    tag_names = data.tag_names.take(reasons.tags.indices).to_list()
    items, tags = _split(names, reasons.items), _split(tag_names, reasons.tags)

    def sentence(items: list[Any], tags: list[str], friends: int, fallback: str) -> str:
        clauses = [
            items and f"{lead} {' and '.join(map(str, items))}",
            tags and f"tagged {' and '.join(tags)}",
            friends and ("1 friend has it" if friends == 1 else f"{friends} friends have it"),
        ]
        return "; ".join(str(clause) for clause in clauses if clause) or fallback

    return list(map(sentence, items, tags, reasons.friends.tolist(), otherwise))


def _split(values: list[Any], rows: Sparse) -> list[list[Any]]:
    starts = rows.indptr.tolist()
    return [values[start:stop] for start, stop in pairwise(starts)]
