"""Why an item was listed, as a sentence and as the ids behind it."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer
from folkwalk.recommender.attribution import Reasons, Tracer

# How a reason starts: for a user, a visitor, a user steered by items, and "more like this".
SAVED = "because you saved"
PICKED = "because you picked"
SAVED_OR_PICKED = "because you saved or picked"
SIMILAR = "similar to"

#: A table of plain values, which becomes a frame or JSON.
Columns = dict[str, list[Any]]


class Visible(NamedTuple):
    """Masks of the items and tags that an answer may name, where that is less than the graph's."""

    items: Array
    tags: Array


def why_listed(
    data: Dataset, tracer: Tracer, walked: Array, lead: str, visible: Visible | None
) -> Columns:
    """A row for each of the tracer's items. Those not `walked` only filled up a list."""
    reasons = tracer.reasons(np.arange(len(walked)), tracer.shares * walked[:, np.newaxis])
    strongest = zip(tracer.shares.argmax(axis=1).tolist(), walked.tolist(), strict=True)
    plain = [f"chosen by {tracer.routes[route]}" if by else "popular" for route, by in strongest]
    return _worded(data, reasons, visible, lead, plain)


def explanation(
    data: Dataset, scorer: Scorer, query: Queries, item: Array, visible: Visible | None = None
) -> Columns:
    """A row for each route that bears on one item's score, the largest share first."""
    tracer = Tracer(scorer, query, Sparse.one_each(item, scorer.graph.items))
    (shares,) = tracer.shares
    order = np.argsort(-shares, kind="stable")
    order = order[shares[order] != 0] if shares.any() else order[:1]
    routes = [tracer.routes[route] if shares[route] else "none" for route in order]
    plain = f"chosen by {routes[0]}" if shares.any() else "no walk reaches it"
    # The first row is for all the routes together.
    rows = np.vstack([shares, np.diag(shares)[order]])
    reasons = tracer.reasons(np.zeros(len(rows), np.int64), rows)
    worded = _worded(data, reasons, visible, SAVED, [plain] * len(rows))
    why = worded.pop("why")[0]
    return {
        "route": routes,
        "share": shares[order].tolist(),
        **{name: values[1:] for name, values in worded.items()},
        "why": [why] * len(routes),
    }


def as_columns(data: Dataset, table: Columns) -> list[pl.Series]:
    types = {
        "share": pl.Float32(),
        "because_items": pl.List(data.item_ids.dtype),
        "because_tags": pl.List(pl.String),
        "because_friends": pl.Int64(),
    }
    return [pl.Series(name, values, types.get(name, pl.String)) for name, values in table.items()]


def _worded(
    data: Dataset, reasons: Reasons, visible: Visible | None, lead: str, plain: list[str]
) -> Columns:
    """`plain` stands in for a row that none of the asker's own things led to."""
    items, tags, friends = reasons
    if visible is not None:
        items, tags = items.among(visible.items), tags.among(visible.tags)
    names = ids = data.item_ids.take(items.indices).to_list()
    if (titles := data.details(items.indices).get("title")) is not None:
        names = [title or id for title, id in zip(titles.to_list(), ids, strict=True)]
    tag_names, counts = _by_row(data.tag_names.take(tags.indices).to_list(), tags), friends.tolist()
    rows = zip(_by_row(names, items), tag_names, counts, plain, strict=True)
    return {
        "why": [_sentence(lead, *row) for row in rows],
        "because_items": _by_row(ids, items),
        "because_tags": tag_names,
        "because_friends": counts,
    }


def _sentence(lead: str, items: list[Any], tags: list[str], friends: int, plain: str) -> str:
    """Such as "because you saved X and Y; tagged jazz; 3 friends have it"."""
    clauses = [
        items and f"{lead} {' and '.join(map(str, items))}",
        tags and f"tagged {' and '.join(tags)}",
        friends and ("1 friend has it" if friends == 1 else f"{friends} friends have it"),
    ]
    return "; ".join(str(clause) for clause in clauses if clause) or plain


def _by_row(values: list[Any], rows: Sparse) -> list[list[Any]]:
    return [values[start:stop] for start, stop in pairwise(rows.indptr.tolist())]
