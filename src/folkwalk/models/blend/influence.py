"""Limits on what one account can do to other people's lists. Its own lists use all of its rows.

Others are where they apply: in `graph.allowance` for its number of rows, in `timeline` for age and
trends, and in `follows` for order.
"""

import numpy as np

from folkwalk.data.row_keys import run_starts
from folkwalk.data.rows import NOBODY
from folkwalk.graph.allowance import is_public
from folkwalk.graph.draws import scrambled
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries
from folkwalk.models.scorers import Scorer
from folkwalk.runtime.threads import run_all, spans
from folkwalk.walks.lists import CandidateFilter

# An account whose items are in 5% of all top tens passes such an audit one time in 100.
_AUDITED_USERS, _AUDITED_RANKS, _MOST_REACH = 200, 12, 0.015
_TAGS_A_POST, _LEAST_VOTE = 8, 0.05


def tag_votes(graph: Graph) -> Sparse:
    """Items × tags. An account's vote counts in part if it is one of many, or for a site's tag."""
    tagged, votes = graph.user_taggings, graph.item_tags.matrix
    if not is_public(graph):
        return votes
    sizes = np.diff(np.flatnonzero(run_starts(tagged.user, tagged.item)), append=len(tagged.user))
    earned = np.minimum(_TAGS_A_POST / sizes, 1).repeat(sizes)
    accounts = graph.user_tags.matrix.column_counts()
    earned *= (accounts * inverse(accounts + _site_uses(graph)))[tagged.tag]
    places = votes.places(tagged.item[earned < 1], tagged.tag[earned < 1])
    votes = votes.with_values(
        votes.values - np.bincount(places, 1 - earned[earned < 1], votes.edges)
    )
    return votes.where(votes.values > _LEAST_VOTE)


def shared_tags(graph: Graph) -> Array:
    """Which tags are the site's own, or in use by more than one account."""
    if not is_public(graph):
        return np.ones(graph.tags, np.bool_)
    return np.asarray((graph.user_tags.matrix.column_counts() > 1) | (_site_uses(graph) > 0))


def _site_uses(graph: Graph) -> Array:
    taggings = graph.rows.taggings
    return np.bincount(taggings.tag[taggings.user == NOBODY], minlength=graph.tags)


def site_items(graph: Graph) -> Array:
    """The items that the site itself lists or tags."""
    rows, listed = graph.rows, graph.rows.item_listed.copy()
    listed[rows.taggings.item[: len(rows.taggings.item) - len(graph.user_taggings.item)]] = True
    return listed


def overreaching(graph: Graph, scorer: Scorer) -> Array:
    """The items that one account alone vouches for, if they get into too many people's lists.

    Walks reach such an item only through its holder, but some accounts are close to everyone. So
    this makes the lists of a sample of users, and counts.
    """
    lone, held = (graph.holders == 1) & ~site_items(graph), graph.weights.matrix
    if not is_public(graph) or not lone.any():
        return np.zeros(graph.items, np.bool_)
    edges, owners = np.flatnonzero(lone[held.indices]), np.full(graph.items, NOBODY)
    owners[held.indices[edges]] = held.indptr.searchsorted(edges, "right") - 1
    active = np.flatnonzero(held.lengths())
    lots = scrambled(graph.rows.user_hashes()[active], 0)
    sample = active[np.argsort(lots)[:_AUDITED_USERS]]

    def listed(span: slice) -> Array:
        queries = Queries.of_users(scorer.graph, sample[span])
        unseen = CandidateFilter(graph.rows.item_available, queries.seen)
        return scorer.best(queries, unseen, _AUDITED_RANKS).nodes

    items = np.vstack(run_all(listed, spans(len(sample), _AUDITED_USERS // 4), graph.threads))
    lists, places = np.nonzero((items >= 0) & lone[items])
    shape = len(sample), graph.users
    reached = Sparse.from_pairs(lists, owners[items[lists, places]], 1, shape).column_counts()
    return np.asarray(lone & (reached[owners] > _MOST_REACH * len(sample)))
