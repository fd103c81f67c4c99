"""What Blend learns from: candidates for users whose pairs were hidden, and which were right."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from folkwalk.data.rows import NOBODY
from folkwalk.graph.graph import Graph
from folkwalk.graph.splits import LATEST, Holdout, without
from folkwalk.kernels.jit import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.blend.item_features import Timeline, popularity_features
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.queries import Queries
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import in_parallel, spans
from folkwalk.walks.lists import CandidateFilter

# Only the top of a list is ever seen, and weights that also fit the tail rank it 2-5% worse.
_CANDIDATES = 192
_NEWEST = 48
# Of the misses, all are kept down to the first rank, then every 4th, then every 12th.
_THINNING = (32, 1), (96, 4), (_CANDIDATES, 12)
_MISSES = 56  # what that leaves
_ROOM_FOR_HITS = 16  # where histories are of a usual length
_USERS_A_TASK = 64


class Examples(NamedTuple):
    """Arrays of users × candidates, for users with at least one hit."""

    hits: Array
    counts: Array  #: how many candidates each stands for; 0 for an empty place
    item_features: dict[str, Array]


class RouteScores(NamedTuple):
    routes: list[str]
    route_scores: Array  #: users × routes + 1 × candidates
    maxima: Array  #: users × routes + 1


class TrainingSetBuilder:
    """Makes examples from one hold-out. `rest` is the graph without its hidden pairs."""

    def __init__(self, whole: WeightedGraph, timeline: Timeline, holdout: Holdout) -> None:
        # Candidates are found regardless of age, which differs with each user's moment.
        rows = replace(without(whole.graph.rows, holdout.pairs), item_time=None)
        rest = Graph(rows, whole.graph.threads)
        # A tag's worth is judged by tags alone, so it gives nothing away.
        self.rest = WeightedGraph(rest, whole.hyperparameters, whole.tag_worth)
        self.dated = bool((holdout.now != LATEST).any())
        self._whole = whole
        self._timeline = timeline
        self._holdout = holdout

    def walked(self, scorer: BlendScorer) -> tuple[Examples, RouteScores]:
        """From each user's best items by a scorer of `rest`, and the newest."""
        graph, users = self.rest.graph, self._holdout.users
        items = self._with_newest(np.full((len(users), _CANDIDATES), NO_NODE, np.int32))
        everything = np.ones(graph.items, np.bool_)

        def extract_features(span: slice) -> tuple[list[str], Array, Array]:
            queries = Queries.of_users(graph, users[span])
            candidates = CandidateFilter(everything, queries.seen)
            return scorer.extract_features(queries, candidates, items[span], _CANDIDATES)[1:]

        tasks = spans(len(users), _USERS_A_TASK)
        parts = track(
            in_parallel(extract_features, tasks, graph.threads), len(tasks), "Learning weights"
        )
        routes, route_scores, maxima = zip(*parts, strict=True)

        hits, known = self._outcomes(items, _CANDIDATES)
        counts = np.where(hits, 1, _thinned(items.shape)) * known
        rows = np.flatnonzero(hits.any(axis=1))[:, None]
        room = round(_ROOM_FOR_HITS * self._whole.hyperparameters.density**2)
        width = _MISSES + room + items.shape[1] - _CANDIDATES
        # Hits come first, so that a user with very many loses misses from the tail instead.
        urgency = (counts == 0).astype(np.int8) - hits
        kept = np.argsort(urgency[rows[:, 0]], axis=1, kind="stable")[:, :width]
        found = np.concatenate(route_scores)[rows, :, kept].transpose(0, 2, 1)
        features = self._item_features(items[rows, kept], rows)
        examples = Examples(hits[rows, kept], counts[rows, kept], features)
        return examples, RouteScores(routes[0], found, np.concatenate(maxima)[rows[:, 0]])

    def unwalked(self) -> Examples:
        """From the most saved items and the newest, all that a cold-start user can be shown."""
        popular = np.argsort(-self._whole.savers, kind="stable")[:_CANDIDATES].astype(np.int32)
        items = self._with_newest(np.tile(popular, (len(self._holdout.users), 1)))
        hits, known = self._outcomes(items, len(popular))
        rows = np.flatnonzero(hits.any(axis=1))
        return Examples(hits[rows], known[rows], self._item_features(items[rows], rows[:, None]))

    def _with_newest(self, items: Array) -> Array:
        if self._timeline.born is None:
            return items
        newest = self._timeline.newest(self._holdout.now[:, None], _NEWEST)
        return np.hstack([items, newest], dtype=np.int32)

    def _outcomes(self, items: Array, first_newest: int) -> tuple[Array, Array]:
        """Which candidates were hidden pairs, and which could have been listed at the time."""
        rows, holdout = self._whole.graph.rows, self._holdout
        learners = np.repeat(np.arange(len(items)), items.shape[1])
        known = items != NO_NODE
        if (born := rows.item_time) is not None:
            others, newest = items[:, :first_newest], items[:, first_newest:]
            known[:, :first_newest] &= ~(others[:, :, None] == newest[:, None, :]).any(axis=2)
            seen = self.rest.graph.seen.matrix.has(holdout.users[learners], items.ravel())
            # An item may be dated by the very pair that is hidden, unless its tags vouch for it.
            described = np.zeros(rows.item_count, np.bool_)
            described[rows.taggings.item[rows.taggings.user == NOBODY]] = True
            now = holdout.now[:, None]
            existed = np.where(described[items], born[items] <= now, born[items] < now)
            known &= existed & ~seen.reshape(items.shape)
        return holdout.hidden.has(learners, items.ravel()).reshape(items.shape) & known, known

    def _item_features(self, items: Array, learners: Array) -> dict[str, Array]:
        items, now = np.maximum(items, 0), self._holdout.now[learners]
        savers = self._timeline.savers(items, now) if self.dated else self.rest.savers[items]
        return popularity_features(self.rest, items, savers) | self._timeline.features(items, now)


def _thinned(shape: tuple[int, ...]) -> Array:
    """How many misses each place stands for; 0 for one that is passed over."""
    gaps = np.ones(shape[1], np.int32)
    for stop, gap in reversed(_THINNING):
        gaps[:stop] = gap
    places = np.add.outer(np.arange(shape[0], dtype=np.int32), np.arange(shape[1], dtype=np.int32))
    counts: Array = gaps * (places % gaps == 0)
    return counts
