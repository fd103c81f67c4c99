"""From a model's best items to the lists: filled up, reweighted and held to their quotas."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from folkwalk.data.impressions import MOST_A_PAIR
from folkwalk.kernels.jit import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.queries import Queries
from folkwalk.options import ListOptions
from folkwalk.recommender.filters import Filter
from folkwalk.recommender.rules import Boosts, Quotas
from folkwalk.recommender.seed_shares import Claims
from folkwalk.recommender.view import View
from folkwalk.walks.lists import CandidateFilter, Lists

# How many times a list's length to rank at first, and how many times more at each further try.
_DEPTH = 6
_FEW_ALLOWED = 500  # with one item in this many allowed, sorting those beats passing over the rest


class Ranked(NamedTuple):
    """One row a query, best first. Items that no walk reached come last, with score 0."""

    nodes: Array
    scores: Array
    walked: Array


def fatigue(queries: Queries, askers: Array, items: Array) -> Array:
    """What multiplies the odds of items that were shown and passed over.

    One impression may have gone unnoticed, and leaves two thirds. Two leave a sixth; three, 0.1%.
    """
    if queries.shown is None:
        return np.ones(len(items))
    times = np.minimum(queries.shown.at(askers, items), MOST_A_PAIR).astype(float)
    return np.asarray(np.exp(-0.15 * np.expm1(1.3 * times)))


class Ranker:
    """Ranks a little deeper than is asked, and deeper again only where that leaves doubt."""

    def __init__(
        self,
        view: View,
        make: Callable[[slice], Queries],
        item_filter: Filter,
        options: ListOptions,
        claims: Claims | None,
    ) -> None:
        self._view, self._make, self._filter, self._claims = view, make, item_filter, claims
        self._boosts = Boosts(view, options.get("boost"))
        self._quotas = Quotas(view, options.get("max_per"))

    def ranked(self, span: slice, queries: Queries, length: int) -> Ranked:
        candidates = self._filter.candidates(span, queries)
        if not (self._boosts or self._quotas) and queries.shown is None:
            return self._best(queries, candidates, length)
        pool, sure, whole = self._reweighted(queries, candidates, length * _DEPTH)
        lists = Ranked(*Lists.empty(len(queries), length), np.zeros((len(queries), length), bool))
        for row, count in enumerate(sure.tolist()):
            chosen = self._chosen(Ranked(*(column[row, :count] for column in pool)), length)
            if len(chosen.nodes) < length and not whole[row]:
                chosen = self._completed(span.start + row, chosen, length)
            for column, values in zip(lists, chosen, strict=True):
                column[row, : len(values)] = values
        return lists

    def _chosen(self, pool: Ranked, length: int) -> Ranked:
        places = self._quotas.chosen(pool.nodes.tolist(), length) if self._quotas else slice(length)
        return Ranked(*(column[places] for column in pool))

    def _completed(self, place: int, start: Ranked, length: int) -> Ranked:
        span, depth = slice(place, place + 1), length * _DEPTH
        query = self._make(span)
        candidates = self._filter.candidates(span, query)
        while True:
            allowed, depth = candidates.allowed.copy(), depth * _DEPTH
            allowed[start.nodes] = False
            for shut_out in self._quotas.shut_out_by(start.nodes):
                allowed &= ~shut_out
            pool, (sure,), whole = self._reweighted(
                query, replace(candidates, allowed=allowed), depth
            )
            both = (np.append(old, new[0, :sure]) for old, new in zip(start, pool, strict=True))
            start = self._chosen(Ranked(*both), length)
            if len(start.nodes) == length or whole[0]:
                return start

    def _best(self, queries: Queries, candidates: CandidateFilter, length: int) -> Ranked:
        view = self._view
        lists = view.scorer.answering(queries).best(queries, candidates, length)
        if self._claims is not None:
            lists = self._claims.honoured(lists, candidates)
        walked, order = lists.nodes != NO_NODE, view.scorer.fallback()
        if walked.all():
            return Ranked(*lists, walked)
        if np.count_nonzero(candidates.allowed) * _FEW_ALLOWED < len(order):
            order = order[np.sort(view.fill_places[np.flatnonzero(candidates.allowed)])]
        scores = np.where(walked, lists.scores, np.float32(0))
        return Ranked(lists.filled(order, candidates), scores, walked)

    def _reweighted(
        self, queries: Queries, candidates: CandidateFilter, depth: int
    ) -> tuple[Ranked, Array, Array]:
        """The best items; how many of each row no other item could pass; and if there is none."""
        view, most = self._view, self._boosts.most
        depth = min(int(depth * min(most, _DEPTH)), max(view.graph.items, 1))
        pool = nodes, scores, walked = self._best(queries, candidates, depth)
        listed = nodes != NO_NODE
        whole = ~listed[:, -1] | (depth >= view.graph.items)
        if not listed.any() or not (self._boosts or queries.shown is not None):
            return pool, listed.sum(axis=1), whole

        def merits(factors: Array | float, columns: slice) -> Array:
            boosted = view.scorer.boosted(scores[:, columns], factors)
            if walked.all():
                return boosted
            # A filler has no score. By Zipf's law, its odds go as one over its place.
            zipf = factors / (1 + view.fill_places[nodes[:, columns]])
            return np.where(walked[:, columns], boosted, zipf)

        askers = np.arange(len(nodes))[:, np.newaxis]
        factors = self._boosts.of(nodes.ravel()) * fatigue(
            queries, askers.repeat(depth), nodes.ravel()
        )
        merit, bound = (
            merits(factors.reshape(nodes.shape), slice(None)),
            merits(most, slice(-1, None)),
        )
        ahead = (merit > bound) | ((merit == bound) & (nodes <= nodes[:, -1:]))
        sure = listed & (whole[:, np.newaxis] | ahead | (walked > walked[:, -1:]))
        order = askers, np.lexsort((nodes, -merit, ~walked, ~listed))
        scores = np.where(walked, merit, 0).astype(np.float32)
        return Ranked(nodes[order], scores[order], walked[order]), sure.sum(axis=1), whole
