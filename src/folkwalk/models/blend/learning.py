"""Learn Blend's weights: walk the graph without some pairs, and see what would have found them."""

from collections.abc import Callable

import numpy as np

from folkwalk.data.rows import NOBODY
from folkwalk.graph.graph import Graph
from folkwalk.kernels.compiling import Array
from folkwalk.kernels.ranking import NO_NODE
from folkwalk.models.blend.holdout import Holdout, hold_out
from folkwalk.models.blend.item_features import LATEST, Timeline, standing
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.signals import Signals
from folkwalk.models.blend.softmax import fit_softmax
from folkwalk.models.blend.weights import BUILT_IN, Weights
from folkwalk.models.queries import Queries
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import in_parallel, spans
from folkwalk.walks.lists import Sieve

# Only the top of a list is ever seen, and weights that also fit the tail rank it 2-5% worse.
_CANDIDATES = 288
_NEWEST = 48
# Of the misses, all are kept down to the first rank, then every 4th, then every 12th.
_THINNING = (32, 1), (96, 4), (_CANDIDATES, 12)
_SHRINKAGE = 8.0
_FEWEST_FOR_PEAKS = 30
_USERS_A_TASK = 64


def learn_weights(
    graph: Graph, saves_apart: bool, build: Callable[[Graph, Weights], BlendScorer], seed: int
) -> Weights:
    whole = Signals(graph, saves_apart)
    timeline = Timeline(whole)
    holdout = hold_out(graph, whole.targets.matrix, timeline.pair_times, seed)
    if not len(holdout.users):
        return Weights()
    scorer = build(Graph(holdout.rest, graph.threads), Weights())
    routes, items, readings, peaks = _survey(scorer, holdout, timeline)

    hits, counts = _examples(graph, holdout, items)
    useful = hits.any(axis=1)
    if not useful.any():
        return Weights()
    # Pack each user's kept candidates to the left.
    kept = np.argsort(counts[useful] == 0, axis=1, kind="stable")
    kept = kept[:, : np.count_nonzero(counts[useful], axis=1).max()]
    users = np.flatnonzero(useful)[:, None]
    items, now = np.maximum(items[users, kept], 0), holdout.now[users]
    readings = readings[users, :, kept].transpose(0, 2, 1)

    savers = scorer.signals.savers[items]
    if (now != LATEST).any():
        savers = whole.savers[items] - timeline.saves_since(items, now)
    usual = Weights(peaks=_usual_peaks(routes, peaks))
    features = {
        **usual.features(routes, readings, peaks[useful]),
        **standing(scorer.signals, items, savers),
        **timeline.features(items, now),
    }
    start = np.array([usual[name] for name in features])
    fitted = fit_softmax(
        list(features.values()), hits[users, kept], counts[users, kept], start, _SHRINKAGE
    )
    return Weights(BUILT_IN | dict(zip(features, fitted.tolist(), strict=True)), usual.peaks)


def _survey(
    scorer: BlendScorer, holdout: Holdout, timeline: Timeline
) -> tuple[list[str], Array, Array, Array]:
    """Each user's best items under the built-in weights, and the newest; and the evidence."""
    graph = scorer.graph
    items = np.full((len(holdout.users), _CANDIDATES), NO_NODE, np.int32)
    if timeline.born is not None:
        items = np.hstack([items, timeline.newest(holdout.now[:, None], _NEWEST)], dtype=np.int32)
    everything = np.ones(graph.items, np.bool_)

    def survey(span: slice) -> tuple[list[str], Array, Array]:
        queries = Queries.of_users(graph, holdout.users[span])
        found = scorer.survey(queries, Sieve(everything, queries.seen), items[span], _CANDIDATES)
        return found[1:]

    tasks = spans(len(items), _USERS_A_TASK)
    parts = track(in_parallel(survey, tasks, graph.threads), len(tasks), "Learning weights")
    routes, readings, peaks = zip(*parts, strict=True)

    newest = items[:, _CANDIDATES:]
    if newest.size:
        seen = graph.seen.matrix.has(np.repeat(holdout.users, _NEWEST), newest.ravel())
        newest[seen.reshape(newest.shape)] = NO_NODE
        ranked = items[:, :_CANDIDATES]
        ranked[(ranked[:, :, None] == newest[:, None, :]).any(axis=2)] = NO_NODE
    return routes[0], items, np.concatenate(readings), np.concatenate(peaks)


def _examples(graph: Graph, holdout: Holdout, items: Array) -> tuple[Array, Array]:
    """Which candidates were hidden pairs, and how many candidates each stands for: 0 to drop it."""
    users, columns = np.indices(items.shape, np.int32)
    known = items != NO_NODE
    if (born := graph.rows.item_time) is not None:
        # An item dated by the very pair that is hidden was not there to be recommended.
        user, item, _, _ = graph.rows.taggings
        described = np.zeros(graph.items, np.bool_)
        described[item[user == NOBODY]] = True
        now = holdout.now[:, None]
        known &= np.where(described[items], born[items] <= now, born[items] < now)
    hits = holdout.hidden.has(users.ravel(), items.ravel()).reshape(items.shape) & known
    gaps = np.ones(items.shape[1], np.int32)
    for stop, gap in reversed(_THINNING):
        gaps[:stop] = gap
    return hits, np.where(hits, 1, gaps * ((users + columns) % gaps == 0)) * known


def _usual_peaks(routes: list[str], peaks: Array) -> dict[str, list[float]]:
    logs = {route: np.log(peak[peak > 0]) for route, peak in zip(routes, peaks.T, strict=True)}
    return {
        route: [float(values.mean()), float(values.std()) + 0.01]
        for route, values in logs.items()
        if len(values) >= _FEWEST_FOR_PEAKS
    }
