"""Why an item was listed, as a sentence and as the ids behind it."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries
from folkwalk.recommender.attribution import Reasons, Tracer
from folkwalk.recommender.view import View

# How a reason starts: for a user, a visitor, a user steered by items, and "more like this".
SAVED = "because you saved"
PICKED = "because you picked"
SAVED_OR_PICKED = "because you saved or picked"
SIMILAR = "similar to"


class Why(NamedTuple):
    """For each row, a sentence, and the asker's own things that it names."""

    sentences: list[str]
    items: Sparse
    tags: Sparse
    friends: Array


class Explanation(NamedTuple):
    """A row for each route that bears on a score, the largest share first.

    Every row has the one sentence for all of them together.
    """

    routes: list[str]
    shares: Array
    why: Why


def why_listed(view: View, tracer: Tracer, walked: Array, lead: str) -> Why:
    """A row for each of the tracer's items. Those not `walked` only filled up a list."""
    reasons = tracer.reasons(np.arange(len(walked)), tracer.shares * walked[:, np.newaxis])
    strongest = zip(tracer.shares.argmax(axis=1).tolist(), walked.tolist(), strict=True)
    plain = [f"chosen by {tracer.routes[route]}" if by else "popular" for route, by in strongest]
    return _worded(view, reasons, lead, plain)


def explanation(view: View, query: Queries, item: Array) -> Explanation:
    tracer = Tracer(view.scorer, query, Sparse.one_each(item, view.graph.items))
    (shares,) = tracer.shares
    order = np.argsort(-shares, kind="stable")
    order = order[shares[order] != 0] if shares.any() else order[:1]
    routes = [tracer.routes[route] if shares[route] else "none" for route in order]
    plain = f"chosen by {routes[0]}" if shares.any() else "no walk reaches it"
    # The first row is for all the routes together.
    rows = np.vstack([shares, np.diag(shares)[order]])
    reasons = tracer.reasons(np.zeros(len(rows), np.int64), rows)
    sentences, items, tags, friends = _worded(view, reasons, SAVED, [plain] * len(rows))
    rest = np.arange(1, len(rows))
    why = Why(sentences[:1] * len(rest), items.take(rest), tags.take(rest), friends[rest])
    return Explanation(routes, shares[order], why)


def _worded(view: View, reasons: Reasons, lead: str, plain: list[str]) -> Why:
    """`plain` stands in for a row that none of the asker's own things led to."""
    items, tags = reasons.items.among(view.visible.items), reasons.tags.among(view.visible.tags)
    names = view.ids("item", items.indices)
    if titles := view.details(items.indices).get("title"):
        names = [title or id for title, id in zip(titles, names, strict=True)]
    tag_names = by_row(view.ids("tag", tags.indices), tags)
    rows = zip(by_row(names, items), tag_names, reasons.friends.tolist(), plain, strict=True)
    return Why([_sentence(lead, *row) for row in rows], items, tags, reasons.friends)


def _sentence(lead: str, items: list[Any], tags: list[str], friends: int, plain: str) -> str:
    """Such as "because you saved X and Y; tagged jazz; 3 friends have it"."""
    clauses = [
        items and f"{lead} {' and '.join(map(str, items))}",
        tags and f"tagged {' and '.join(tags)}",
        friends and ("1 friend has it" if friends == 1 else f"{friends} friends have it"),
    ]
    return "; ".join(str(clause) for clause in clauses if clause) or plain


def by_row(values: list[Any], rows: Sparse) -> list[list[Any]]:
    return [values[start:stop] for start, stop in pairwise(rows.indptr.tolist())]
