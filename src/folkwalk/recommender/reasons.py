"""Why an item was listed: what mattered and may be shown, as codes and as a sentence."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from folkwalk.data.rows import filled
from folkwalk.data.usual_names import simplify
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Nodes, Queries
from folkwalk.recommender import wording
from folkwalk.recommender.attribution import Tracer
from folkwalk.recommender.ranking import fatigue
from folkwalk.recommender.seed_shares import Claims
from folkwalk.recommender.statuses import STATUSES, statuses
from folkwalk.recommender.view import View

_NAMED = 2  # items, and tags, in one sentence
# What is worth a reader's time: items, tags or friends that together carried this much of the
# gains; among them, those that did this much of what the first did; and a status this large.
_LEAST_SHARE, _LEAST_OF_THE_FIRST, _LEAST_STATUS = 0.05, 0.4, 0.25
_MOST = 0.5


class Why(NamedTuple):
    """For each row, a sentence and all that it names. Friends are only ever counted."""

    sentences: list[str]
    items: Sparse
    events: list[list[str]]
    tags: Sparse
    friends: Array
    picked: Array  #: whether what the asker picked for this list put the row there
    statuses: list[str | None]


class Explanation(NamedTuple):
    """A row for each route that bears on a score, the largest share first.

    Each has the whole score's sentence, and those of its things that the route carried.
    """

    routes: list[str]
    shares: Array
    why: Why


def why_listed(
    view: View,
    queries: Queries,
    tracer: Tracer,
    walked: Array,
    picks: Nodes | None = None,
    claims: Claims | None = None,
) -> Why:
    """A row for each of the tracer's items. Those not `walked` only filled up a list."""
    askers, listed = tracer.askers, tracer.listed
    shares = tracer.shares * walked[:, np.newaxis]
    credit = tracer.credit(np.arange(len(listed)), shares)
    if claims is not None:
        rows = dict(zip(claims.items.tolist(), range(len(claims.items)), strict=True))
        claimed = np.array([rows.get(item, -1) for item in listed.tolist()])
        credit = Nodes(*(a + b.take(claimed) for a, b in zip(credit, claims.seeds, strict=True)))
    picks = picks or Nodes(*(Sparse.empty(1, rows.width) for rows in credit))

    fit_items, fit_tags = (
        _fit_items(view, queries, tracer, credit.items),
        _fit_tags(view, queries, tracer, credit.tags),
    )
    lead = np.maximum(_most(fit_items, picks.items), _most(fit_tags, picks.tags))
    items = _named(fit_items, picks.items, lead)
    tags = _once_each(view, _named(fit_tags, picks.tags, lead))
    friends = _holding(view, queries.friends.take(askers), listed)
    friends *= credit.friends.row_sums() >= _LEAST_SHARE
    picked_friends = _holding(view, picks.friends.take(askers * 0), listed) * friends > 0
    picked_tags = _picked(tags, picks.tags)
    events = by_row(_events(view, queries, askers, items, picks.items), items)
    picked = _marked(items, _picked(items, picks.items)) | _marked(tags, picked_tags)
    picked |= picked_friends
    # What carried a row may be unfit to name: a sold-out item, or a tag that the row lacks.
    of_picks = sum(a.where(_picked(a, b)).row_sums() for a, b in zip(credit, picks, strict=True))
    by_picks, by_any = of_picks >= _MOST, sum(rows.row_sums() for rows in credit) >= _MOST
    history = wording.SIMILAR if queries.likeness else wording.HISTORY
    unnamed = np.select([by_picks & ~picked, by_any], [wording.PICK, history], "").tolist()
    personal = by_any | (items.lengths() + tags.lengths() + friends > 0)
    status = _statuses(view, tracer.routes, shares, listed, personal)

    names = view.ids("item", items.indices)
    if titles := view.details(items.indices).get("title"):
        names = [title or id for title, id in zip(titles, names, strict=True)]
    chosen, others = tags.where(picked_tags), tags.where(~picked_tags)
    reasons = zip(
        by_row(list(map(str, names)), items),
        events,
        _marked(items, items.indices == listed[items.row_of_each_edge()]).tolist(),
        by_row(view.ids("tag", chosen.indices), chosen),
        by_row(view.ids("tag", others.indices), others),
        friends.tolist(),
        (picked_friends & (queries.users[askers] >= 0)).tolist(),
        status,
        unnamed,
        strict=True,
    )
    sentences = [wording.sentence(wording.Reason(*reason)) for reason in reasons]
    return Why(sentences, items, events, tags, friends, picked | by_picks, status)


def explanation(view: View, query: Queries, item: Array) -> Explanation:
    tracer = Tracer(view.scorer, query, Sparse.one_each(item, view.graph.items))
    whole, (shares,) = why_listed(view, query, tracer, np.ones(1, np.bool_)), tracer.shares
    credit = tracer.credit(
        np.zeros(len(shares) + 1, np.int64), np.diag(np.append(shares, 0))[:, :-1]
    )
    score = shares.sum(keepdims=True, dtype=np.float32)
    lowered = view.scorer.boosted(score, fatigue(query, tracer.askers, item)) - score
    routes, shares = [*tracer.routes, "impressions"], np.append(shares, lowered * shares.any())
    order = np.argsort(-shares, kind="stable")
    order = order[shares[order] != 0] if shares.any() else order[:1]

    def carried(named: Sparse, by_route: Sparse) -> Sparse:
        rows = named.take(order * 0)
        return rows.where(by_route.has(order[rows.row_of_each_edge()], rows.indices))

    items, count = carried(whole.items, credit.items), len(order)
    event_of = dict(zip(whole.items.indices.tolist(), whole.events[0], strict=True))
    why = Why(
        whole.sentences * count,
        items,
        by_row([event_of[each] for each in items.indices.tolist()], items),
        carried(whole.tags, credit.tags),
        whole.friends * (credit.friends.lengths()[order] > 0),
        whole.picked.repeat(count),
        whole.statuses * count,
    )
    return Explanation([routes[n] if shares[n] else "none" for n in order], shares[order], why)


def by_row(values: list[Any], rows: Sparse) -> list[list[Any]]:
    return [values[start:stop] for start, stop in pairwise(rows.indptr.tolist())]


def _fit_items(view: View, queries: Queries, tracer: Tracer, credit: Sparse) -> Sparse:
    """An item is its own reason only as a repeat, and then the only one."""
    rows = credit.row_of_each_edge()
    itself = credit.indices == tracer.listed[rows]
    repeats = _marked(credit, itself & (credit.values >= _LEAST_SHARE))
    repeats &= queries.explicit is None
    return credit.where(view.visible.items[credit.indices] & (itself == repeats[rows]))


def _fit_tags(view: View, queries: Queries, tracer: Tracer, credit: Sparse) -> Sparse:
    """Those that the item has, and that are the site's, the asker's or several people's."""
    if not credit.edges:
        return credit
    rows, tags = credit.row_of_each_edge(), credit.indices
    public = view.public_tags[tags] | queries.tags.has(tracer.askers[rows], tags)
    fit = public & view.graph.item_tags.matrix.has(tracer.listed[rows], tags)
    return credit.where(view.visible.tags[tags] & fit)


def _most(credit: Sparse, picks: Sparse) -> Array:
    """For each row, the credit of the pick that has the most."""
    most = np.zeros(credit.height, np.float32)
    if picks.edges:
        np.maximum.at(most, credit.row_of_each_edge(), credit.values * _picked(credit, picks))
    return most


def _named(credit: Sparse, picks: Sparse, lead: Array) -> Sparse:
    """Each row's few entries that mattered, the largest first, but picks before the rest.

    Beside a pick, whose credit is in `lead`, a thing is named only if it did about as much.
    """
    if not credit.edges:
        return credit
    rows, values, picked = credit.row_of_each_edge(), credit.values, _picked(credit, picks)
    first = lead.copy()
    np.maximum.at(first, rows, values)
    mattered = values >= np.where(picked, lead[rows], first[rows]) * _LEAST_OF_THE_FIRST
    mattered &= np.where(picked, values, credit.row_sums()[rows]) >= _LEAST_SHARE
    order = np.lexsort((-values, ~picked, ~mattered, rows))
    ranked = Sparse(credit.indptr, credit.indices[order], values[order], credit.width)
    return ranked.where(mattered[order] & (ranked.place_in_row() < _NAMED))


def _once_each(view: View, tags: Sparse) -> Sparse:
    """A genre may be a tag too."""
    names = (simplify(wording.plain_tag(tag)) for tag in view.ids("tag", tags.indices))
    keys = list(zip(tags.row_of_each_edge().tolist(), names, strict=True))
    return tags.where(np.array([key != before for before, key in pairwise([None, *keys])], bool))


def _events(view: View, queries: Queries, askers: Array, items: Sparse, picks: Sparse) -> list[str]:
    """For each named item, the most telling of the asker's events on it."""
    if queries.likeness or not items.edges:
        return [wording.SIMILAR] * items.edges
    pairs = zip(askers[items.row_of_each_edge()].tolist(), items.indices.tolist(), strict=True)
    events, kinds = queries.unmet or (queries.events(), view.graph.rows.kinds)
    named = np.flatnonzero(np.isin(events.item, items.indices))
    columns = (filled(events, name)[named].tolist() for name in ("user", "item", "kind", "rating"))
    had: dict[tuple[int, int], list[str]] = {}
    for asker, item, kind, rating in zip(*columns, strict=True):
        name = wording.kind_of(kind, rating, kinds, view.meanings.plain_kind)
        had.setdefault((asker, item), []).append(name)
    return [
        wording.PICK if picked else min(had.get(pair, [wording.TAG]), key=wording.precedence)
        for pair, picked in zip(pairs, _picked(items, picks).tolist(), strict=True)
    ]


def _statuses(
    view: View, routes: list[str], shares: Array, listed: Array, personal: Array
) -> list[str | None]:
    """Of those that hold, the one that did the most. Beside other reasons it must have mattered."""
    gains = np.maximum(shares, 0)
    parts = gains @ np.array([[route in each for each in STATUSES.values()] for route in routes])
    mattered = parts > _LEAST_STATUS * gains.sum(axis=1, keepdims=True)
    fit = statuses(view.graph)[listed] & (mattered | ~personal[:, np.newaxis])
    best, names = np.where(fit, parts, -1).argmax(axis=1).tolist(), list(STATUSES)
    return [names[each] if any else None for each, any in zip(best, fit.any(axis=1), strict=True)]


def _holding(view: View, people: Sparse, listed: Array) -> Array:
    items = listed.repeat(people.lengths())
    return people.where(view.graph.user_items.matrix.has(people.indices, items)).lengths()


def _picked(named: Sparse, picks: Sparse) -> Array:
    return picks.has(np.zeros(named.edges, np.int32), named.indices)


def _marked(rows: Sparse, entries: Array) -> Array:
    """Which rows have one of these entries."""
    return np.bincount(rows.row_of_each_edge()[entries], minlength=rows.height) > 0
