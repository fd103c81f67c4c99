"""What Blend learns from: candidates for each of its questions, and which of them were right."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from folkwalk.data.rows import rows_of, select, stack
from folkwalk.graph.draws import draws
from folkwalk.graph.sparse import Sparse
from folkwalk.graph.splits import LATEST
from folkwalk.kernels.jit import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.blend.item_features import history_lengths, popularity_features
from folkwalk.models.blend.questions import Questions
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.timeline import Timeline
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.queries import Queries
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import in_parallel, spans
from folkwalk.walks.lists import CandidateFilter

# Only the top of a list is ever seen, and weights that also fit the tail rank it 2-5% worse.
_CANDIDATES = 128
_NEWEST = 48
_OWN = 64
# Of the misses, all are kept down to the first rank, then one in 4, then one in 12.
_THINNING = (32, 1), (96, 4), (_CANDIDATES, 12)
_MISSES = 60  # room for what that leaves, which is about 50
_ROOM_FOR_HITS = 16  # where histories are of a usual length
_QUESTIONS_A_TASK = 128
_COLD_START_QUESTIONS = 1000


class Examples(NamedTuple):
    """Arrays of questions × candidates."""

    hits: Array
    counts: Array  #: how many candidates each stands for; 0 for an empty place
    features: dict[str, Array]  #: all but the routes'
    route_scores: Array  #: questions × routes × candidates

    @staticmethod
    def joined(parts: "list[Examples]") -> "Examples":
        hits, counts, features, route_scores = zip(*parts, strict=True)
        joined = {name: np.concatenate([each[name] for each in features]) for name in features[0]}
        return Examples(
            np.concatenate(hits), np.concatenate(counts), joined, np.concatenate(route_scores)
        )


class TrainingSet(NamedTuple):
    """Only the questions with a hit are kept."""

    routes: list[str]
    maxima: Array  #: questions × routes
    new: Examples  #: items that the user did not have
    own: Examples  #: those that they had; it has no columns where nobody takes an item again

    @staticmethod
    def joined(parts: "list[TrainingSet]") -> "TrainingSet":
        # A fold can lack a route, if all of the tags left with its hidden pairs.
        alike = (part for part in parts if part.routes == parts[0].routes)
        _, maxima, new, own = map(list, zip(*alike, strict=True))
        return TrainingSet(
            parts[0].routes, np.concatenate(maxima), Examples.joined(new), Examples.joined(own)
        )


class TrainingSetBuilder:
    """Makes examples from one set of questions. `rest` is the graph without their answers."""

    def __init__(
        self,
        whole: WeightedGraph,
        rest: WeightedGraph,
        factor_lengths: Array,
        asked: Questions,
        cold: Array,
    ) -> None:
        self._rest = rest
        self._factor_lengths = factor_lengths * ~cold
        self.dated = bool((asked.now != LATEST).any())
        self._whole = whole
        self._timeline = Timeline(whole)
        # Events can have an order though no pair has a date, if each also has an undated event.
        self._replays = self.dated and self._timeline.dated
        self._lots = draws(
            whole.graph.rows.user_hashes()[asked.users] + asked.now.view(np.uint64), 0
        )
        self._item_lots = draws(whole.graph.rows.item_hashes(), 1)
        self._asked, self._cold = asked, cold
        self._recent = select(asked.recent, ~cold[asked.recent.item])

    def queries(self, numbers: Array) -> Queries:
        """The users as they were at those questions' moments."""
        known = Queries.of_users(self._rest.graph, self._asked.users[numbers])
        events = rows_of(self._recent, numbers, renumber=True)
        if not len(events.user):
            return known
        added = Sparse.from_pairs(events.user, events.item, events.weight, known.items.shape)
        return replace(
            known,
            items=(known.items + added).pattern(),
            saves=known.saves + added,
            seen=known.seen.completed(added),
            events=lambda: stack(known.events(), events),
            recent=known.nodes._replace(items=added),
        )

    def walked(self, scorer: BlendScorer, places: slice) -> TrainingSet:
        """From each question's best items by a scorer of `rest`, the newest, and the user's own.

        `places` picks the questions, from a random order.
        """
        numbers = np.argsort(self._lots, kind="stable")[places]
        own_width = _OWN * self._whole.hyperparameters.repeats
        tasks = spans(len(numbers), _QUESTIONS_A_TASK)
        parts = in_parallel(
            lambda span: self._extract(scorer, numbers[span], own_width),
            tasks,
            self._rest.graph.threads,
        )
        return TrainingSet.joined(list(track(parts, len(tasks), "Learning weights")))

    def unwalked(self) -> Examples:
        """From the most saved items and the newest, all that a cold-start user can be shown."""
        numbers = np.flatnonzero(self._lots * len(self._lots) < _COLD_START_QUESTIONS)
        popular = np.argsort(-self._whole.savers, kind="stable")[:_CANDIDATES].astype(np.int32)
        items = np.hstack([np.tile(popular, (len(numbers), 1)), self._newest(numbers)])
        known = self._listable(items, numbers, len(popular), self.queries(numbers).seen)
        hits = known & _among(self._asked.answers.take(numbers), items)
        rows = hits.any(axis=1)
        features = self._item_features(items[rows], numbers[rows])
        return Examples(hits[rows], known[rows], features, np.zeros(0))

    def _extract(self, scorer: BlendScorer, numbers: Array, own_width: int) -> TrainingSet:
        queries, answers = self.queries(numbers), self._asked.answers.take(numbers)
        best = np.full((len(numbers), _CANDIDATES), NO_NODE, np.int32)
        own_places, own_counts = _own_candidates(queries.items, answers, own_width)
        if self._asked.early_on is not None:
            # Those cannot tell how likely a user's own item is to reach the goal next.
            own_counts[self._asked.early_on[numbers]] = 0
        own = np.append(queries.items.indices, np.int32(NO_NODE))[own_places]
        items = np.hstack([best, self._newest(numbers), own])
        unseen = CandidateFilter(np.ones(answers.width, np.bool_), queries.seen)
        _, routes, scores, maxima = scorer.extract_features(queries, unseen, items, _CANDIDATES)

        first_own = items.shape[1] - own_width
        known = self._listable(items[:, :first_own], numbers, _CANDIDATES, queries.seen)
        hits = _among(answers, items) & np.hstack([known, own_counts > 0])
        counts = (
            np.where(hits[:, :first_own], 1, self._thinned(items[:, :first_own], numbers)) * known
        )
        rows = np.flatnonzero(hits.any(axis=1))

        def examples(columns: Array, counts: Array) -> Examples:
            places = rows[:, None], columns
            features = self._item_features(items[places], numbers[rows])
            lengths = history_lengths(queries.items)[rows, None]
            features["popularity:history"] = features["popularity:log"] * lengths
            found = scores[rows[:, None], :, columns].transpose(0, 2, 1)
            return Examples(hits[places], counts, features, found)

        room = round(_ROOM_FOR_HITS * self._whole.hyperparameters.density**2)
        # Hits come first, so that a user with very many loses misses from the tail instead.
        urgency = (counts[rows] == 0).astype(np.int8) - hits[rows, :first_own]
        kept = np.argsort(urgency, axis=1, kind="stable")[
            :, : _MISSES + room + first_own - _CANDIDATES
        ]
        had = examples(np.arange(first_own, items.shape[1])[None], own_counts[rows])
        if own_width:
            for name, values in scorer.own_features(queries).items():
                had.features[name] = np.append(values, 0)[own_places[rows]]
        return TrainingSet(routes, maxima[rows], examples(kept, counts[rows[:, None], kept]), had)

    def _thinned(self, items: Array, numbers: Array) -> Array:
        """How many misses each stands for; 0 for one that is passed over."""
        gaps = np.ones(items.shape[1], np.int32)
        for stop, gap in reversed(_THINNING):
            gaps[:stop] = gap
        # By item and not by rank, so that a small change in the ranks leaves the same sample.
        lots = (self._item_lots[items] + self._lots[numbers, None]) % 1
        return np.asarray(gaps * (lots * gaps < 1))

    def _newest(self, numbers: Array) -> Array:
        return self._timeline.newest(self._asked.now[numbers], _NEWEST)

    def _listable(self, items: Array, numbers: Array, first_newest: int, seen: Sparse) -> Array:
        """Which candidates could have been listed at the time. Each counts once."""
        known: Array = (items != NO_NODE) & ~_among(seen, items)
        if self._timeline.dated:
            known[:, :first_newest] &= ~self._timeline.among_newest(
                items[:, :first_newest], self._asked.now[numbers], _NEWEST
            )
        if self._replays:
            known &= self._timeline.existed(items, self._asked.now[numbers])
        return known

    def _item_features(self, items: Array, numbers: Array) -> dict[str, Array]:
        items, now = np.maximum(items, 0), self._asked.now[numbers]
        savers, dated = self._rest.savers[items], self._timeline.features(items, now)
        if self._replays:
            warm = ~self._cold[items]
            savers = self._timeline.savers(items, now) * warm
            dated |= {name: v * warm for name, v in dated.items() if name.startswith("trend")}
        features = popularity_features(self._rest, items, savers, self._factor_lengths) | dated
        # Items that were hidden whole are taken far more often than those that nobody ever held.
        del features["popularity:none"]
        return features


def _among(rows: Sparse, items: Array) -> Array:
    """Whether each row of a matrix has each of the same row's `items`."""
    askers = np.arange(len(items)).repeat(items.shape[1])
    return rows.has(askers, items.ravel()).reshape(items.shape)


def _own_candidates(own: Sparse, answers: Sparse, width: int) -> tuple[Array, Array]:
    """Places among each row's entries, or -1, and how many each stands for. Half are for hits."""
    is_hit = answers.has(own.row_of_each_edge(), own.indices)
    places, counts = [], []
    for among in (is_hit, ~is_hit):
        rows = own.where(among)
        lengths = rows.lengths()[:, None]
        strides = np.maximum(2 * lengths / max(width, 1), 1)
        offsets = (np.arange(width // 2) * strides).astype(np.int64)
        chosen = np.where(offsets < lengths, rows.indptr[:-1, None] + offsets, -1)
        places.append(np.append(np.flatnonzero(among), -1)[chosen])
        counts.append(strides * (offsets < lengths))
    return np.hstack(places), np.hstack(counts)
