"""Gives each of a visitor's seeds its share of their list."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.queries import Nodes, Queries
from folkwalk.models.scorers import Scorer
from folkwalk.recommender.statuses import STATUSES
from folkwalk.recommender.view import View
from folkwalk.walks.lists import CandidateFilter, Lists

_PAGE = 10  # each seed shows within this many rows, so no more seeds than this can have a share
_ITEMS_A_SEED = 5 * _PAGE  # enough that a filter leaves some
_HAIR = 1e-3
_IMPERSONAL = {"tag count", *chain(*STATUSES.values())}
_LEAST_OWED = 0.2  # of what raised an item's score, for the item to stand for a seed


class Claims(NamedTuple):
    """Items that stand for one seed each, and the least that each may score."""

    items: Array
    floors: Array
    seeds: Nodes  #: a row for each item

    def honoured(self, lists: Lists, candidates: CandidateFilter) -> Lists:
        """One query's list, with these items raised to their floors."""
        admitted = candidates.admits(np.zeros_like(self.items), self.items)
        listed = lists.nodes[0] != NO_NODE
        nodes = np.append(lists.nodes[0, listed], self.items[admitted])
        scores = np.append(lists.scores[0, listed], self.floors[admitted])
        order = np.lexsort((nodes, -scores))
        order = order[np.sort(np.unique(nodes[order], return_index=True)[1])][: len(listed)]
        raised = Lists.empty(*lists.nodes.shape)
        raised.nodes[0, : len(order)], raised.scores[0, : len(order)] = nodes[order], scores[order]
        return raised


def claims(view: View, query: Queries, picked: Nodes) -> Claims | None:
    """With n seeds, a seed's j-th item may score no less than the list's (j × n)-th.

    Most lists need no such help. The floors ignore every filter, so that no filter changes a score.
    """
    scorer, count = view.scorer, sum(rows.edges for rows in picked)
    if not (scorer.shares_among_seeds and 1 < count <= _PAGE):
        return None
    seeds, seen = _one_a_row(picked, count), query.seen.take(np.zeros(count, np.int32))
    alone = Queries.of_visitors(*seeds)
    own = _led_to(scorer, alone, CandidateFilter(view.visible.items, seen))
    (best,), (curve,) = scorer.best(
        query, CandidateFilter(view.visible.items, query.seen), count * _ITEMS_A_SEED
    )
    if not len(curve := curve[best != NO_NODE]):
        return None
    # An item belongs to the seed that ranks it highest. Within each page of a seed's own list, its
    # best are those that the whole list likes.
    owners: dict[int, tuple[int, int]] = {}
    for place, item in enumerate(own.T.ravel().tolist()):
        owners.setdefault(item, (place % count, place // count // _PAGE))
    owners.pop(NO_NODE, None)
    places = {item: place for place, item in enumerate(best.tolist())}
    items = sorted(owners, key=lambda item: (owners[item], places.get(item, len(best))))
    owner = np.array([owners[item][0] for item in items], np.int32)
    turn = np.arange(len(items)) - owner.searchsorted(owner)
    rows_above = min(count, _PAGE - count) + turn * count
    floors = curve[np.minimum(rows_above, len(curve) - 1)] + np.float32(_HAIR)
    return Claims(np.array(items, np.int32), floors, Nodes(*(rows.take(owner) for rows in seeds)))


def _led_to(scorer: Scorer, seeds: Queries, candidates: CandidateFilter) -> Array:
    """Each seed's best items, with gaps for those that anyone at all would have been given."""
    lists = scorer.best(seeds, candidates, _ITEMS_A_SEED)
    parts = scorer.contributions(seeds, lists.as_sparse(scorer.graph.items))
    gains = np.maximum([*parts.values()], 0)
    owed = gains[[route not in _IMPERSONAL for route in parts]].sum(axis=0)
    nodes, listed = lists.nodes, lists.nodes != NO_NODE
    nodes[listed] = np.where(owed > _LEAST_OWED * gains.sum(axis=0), nodes[listed], NO_NODE)
    return nodes


def _one_a_row(picked: Nodes, count: int) -> Nodes:
    firsts = np.cumsum([0, *(rows.edges for rows in picked)])
    return Nodes._make(
        Sparse.from_pairs(first + np.arange(rows.edges), rows.indices, 1, (count, rows.width))
        for first, rows in zip(firsts, picked, strict=False)
    )
