"""Every question that a model answers, from codes to arrays. Frames and JSON only render these."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from folkwalk.data.rows import span_of
from folkwalk.errors import FolkwalkError, whole_number
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.queries import Nodes, Queries
from folkwalk.models.tag_suggestions import suggestions
from folkwalk.options import ListOptions
from folkwalk.recommender.attribution import Tracer
from folkwalk.recommender.filters import Filter
from folkwalk.recommender.overlay import Recent, picked_nodes, user_queries
from folkwalk.recommender.ranking import Ranker
from folkwalk.recommender.reasons import Why, why_listed
from folkwalk.recommender.seed_shares import claims
from folkwalk.recommender.view import View
from folkwalk.walks.lists import Lists

#: How many of the items that are tagged like a new one stand in for it.
_STAND_INS = 20
UserIds = pl.Series | list[Any]


@dataclass(frozen=True)
class Batch:
    """Queries that are made a few at a time, as threads get to them."""

    count: int
    make: Callable[[slice], Queries]
    users: UserIds | None = None  #: whose lists they are
    picks: Nodes | None = None  #: the seeds of a batch that is one visitor, or one steered user


class Entries(NamedTuple):
    """The rows of some consecutive queries' lists."""

    query: Array
    item: Array
    score: Array
    rank: Array
    walked: Array
    why: Why | None = None


class Ranking(NamedTuple):
    """One page of users or tags."""

    codes: Array
    scores: Array
    ranks: Array


def for_users(view: View, codes: Array, ids: UserIds, recent: Recent | None) -> Batch:
    return Batch(len(codes), lambda span: user_queries(view, codes[span], recent, ids[span]), ids)


def for_seeds(view: View, seeds: list[Array], user: Batch | None) -> Batch:
    """A visitor, or one user who is steered by these items, tags and friends."""
    picked = picked_nodes(view, *seeds)
    if user is None:
        return Batch(1, lambda _: Queries.of_visitors(*picked), picks=picked)
    if picked.are_blank()[0]:
        return user
    return replace(user, make=lambda span: user.make(span).steered_by(picked), picks=picked)


def like_items(view: View, codes: Array) -> Batch:
    def make(span: slice) -> Queries:
        if codes[span].max(initial=-1) < view.graph.items:
            return Queries.of_items(view.graph, codes[span])
        return replace(Queries.of_visitors(*_one_item(view, codes[span])), likeness=True)

    return Batch(len(codes), make)


def lists(view: View, batch: Batch, k: int, options: ListOptions) -> Callable[[slice], Entries]:
    """Check the options once, and return what answers any span of the batch."""
    places = page(k, options.get("offset", 0), view.graph.items)
    item_filter = Filter(view, batch.users, options)
    claimed = batch.picks and claims(view, batch.make(slice(0, 1)), batch.picks)
    ranker = Ranker(view, batch.make, item_filter, options, claimed)

    def answer(span: slice) -> Entries:
        queries = batch.make(span)
        nodes, scores, walked = (a[:, places] for a in ranker.ranked(span, queries, places.stop))
        query, place = listed = np.nonzero(nodes != NO_NODE)
        rank = place + (places.start + 1)
        entries = Entries(query + span.start, nodes[listed], scores[listed], rank, walked[listed])
        if not options.get("why"):
            return entries
        tracer = Tracer(view.scorer, queries, Lists(nodes, nodes).as_sparse(view.graph.items))
        why = why_listed(view, queries, tracer, entries.walked, batch.picks, claimed)
        return entries._replace(why=why)

    return answer


def similar_users(view: View, user: Array, k: int, offset: int) -> Ranking:
    query, places = user_queries(view, user), page(k, offset, view.graph.users)
    own_node = Sparse.one_each(view.nodes("user", user), view.graph.users)
    best = view.people.peers(query, own_node, view.visible.users, places.stop)
    return _page_of(best.indices, best.values, places)


def audience(view: View, item: Array, k: int, offset: int) -> Ranking:
    """Who should see an item, among those who have not."""
    graph, node, places = view.graph, view.nodes("item", item), page(k, offset, view.graph.users)
    holders = np.union1d(graph.seen.T.matrix.take(node).indices, view.new_holders(int(item[0])))
    barred = Sparse.one_row(holders[(holders >= 0) & (holders < graph.users)], graph.users)
    picked = _one_item(view, item)
    items = picked.items if node[0] >= 0 else _tagged_alike(view, picked.tags)
    best = view.people.audience(items, barred, view.visible.users, places.stop)
    return _page_of(best.indices, best.values, places)


def suggested_tags(view: View, user: Array, item: Array, k: int, offset: int) -> Ranking:
    """Tags that the user has not given the item. One of the two arrays may be empty."""
    if max(len(user), len(item)) != 1:
        raise FolkwalkError("Give one user, one item, or one of each.")
    user, item = (np.append(codes, np.int32(-1))[:1] for codes in (user, item))
    tags, scores = suggestions(view.graph, view.nodes("user", user)[0], view.nodes("item", item)[0])
    tags, scores = tags[view.visible.tags[tags]], scores[view.visible.tags[tags]]
    if (own := view.tags_of_new(item)).edges:  # they lead: the graph's scores are at most 1
        order, others = np.argsort(-own.values, kind="stable"), ~np.isin(tags, own.indices)
        tags = np.concatenate([own.indices[order], tags[others]])
        scores = np.concatenate([1 + own.normalize().values[order], scores[others]])
    taggings = (view.rows(user) or view.graph.rows).taggings
    mine = span_of(user[0], taggings.user) if user[0] >= 0 else slice(0)
    new = ~np.isin(tags, taggings.tag[mine][taggings.item[mine] == item[0]])
    return _page_of(tags[new], scores[new], page(k, offset, len(tags)))


def page(k: int, offset: int, available: int) -> slice:
    """The places of a ranking that are asked for. Ranking at least one keeps the kernels simple."""
    k, offset = whole_number("k", k, 1), whole_number("offset", offset, 0)
    longest = max(available, 1)
    return slice(min(offset, longest), min(offset + k, longest))


def _page_of(codes: Array, scores: Array, places: slice) -> Ranking:
    return Ranking(codes[places], scores[places], np.arange(len(codes))[places] + 1)


def _one_item(view: View, item: Array) -> Nodes:
    return picked_nodes(view, item, item[:0], item[:0])


def _tagged_alike(view: View, tags: Sparse) -> Sparse:
    """The items whose own tags are most nearly these."""
    item_tags = view.graph.item_tags
    tagged = item_tags.T.matrix.take(tags.indices)
    shared: Array = np.bincount(tagged.indices, tagged.values, view.graph.items)
    likeness = shared * inverse(np.sqrt(item_tags.degrees()))
    candidates = np.flatnonzero(likeness)
    best = np.sort(candidates[np.argsort(-likeness[candidates], kind="stable")[:_STAND_INS]])
    return Sparse.one_row(best, view.graph.items).with_values(likeness[best])
