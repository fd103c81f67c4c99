"""Learn Blend's weights: walk the graph without some pairs, and see what would have found them."""

from collections.abc import Callable
from dataclasses import replace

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
from folkwalk.models.blend.weights import Weights
from folkwalk.models.queries import Queries
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import in_parallel, spans
from folkwalk.walks.beam import Beam
from folkwalk.walks.lists import Sieve

# Only the top of a list is ever seen, and weights that also fit the tail rank it 2-5% worse.
_CANDIDATES = 192
_NEWEST = 48
# Of the misses, all are kept down to the first rank, then every 4th, then every 12th.
_THINNING = (32, 1), (96, 4), (_CANDIDATES, 12)
_FOR_STRANGERS = "popularity:log", "freshness", "trend"
_FEWEST_FOR_PEAKS = 30
_USERS_A_TASK = 64


def learn_weights(whole: Signals, beam: Beam, seed: int) -> Weights:
    graph, timeline = whole.graph, Timeline(whole)
    built_in = Weights.built_in(whole.outline.tag_trust)
    holdout = hold_out(graph, whole.targets.matrix, timeline.pair_times, seed)
    if not len(holdout.users):
        return built_in
    rest = Signals(Graph(holdout.rest, graph.threads), whole.outline)
    dated = (holdout.now != LATEST).any()

    def item_features(items: Array, now: Array) -> dict[str, Array]:
        savers = timeline.savers(items, now) if dated else rest.savers[items]
        return standing(rest, items, savers) | timeline.features(items, now)

    if dated:
        built_in = replace(
            built_in, stranger=_for_strangers(whole, timeline, holdout, item_features)
        )
    routes, items, readings, peaks = _survey(
        BlendScorer(rest, built_in, beam, seed), holdout, timeline
    )
    hits, known = _outcomes(graph, holdout, items)
    counts = np.where(hits, 1, _thinned(items.shape)) * known
    useful = hits.any(axis=1)
    if not useful.any():
        return built_in
    # Pack each user's kept candidates to the left.
    kept = np.argsort(counts[useful] == 0, axis=1, kind="stable")
    kept = kept[:, : np.count_nonzero(counts[useful], axis=1).max()]
    users = np.flatnonzero(useful)[:, None]
    items, now = np.maximum(items[users, kept], 0), holdout.now[users]
    readings = readings[users, :, kept].transpose(0, 2, 1)

    usual = replace(built_in, peaks=_usual_peaks(routes, peaks))
    features = usual.features(routes, readings, peaks[useful]) | item_features(items, now)
    fitted = fit_softmax(features, hits[users, kept], counts[users, kept], usual.values)
    return replace(usual, values=usual.values | fitted)


def _for_strangers(
    whole: Signals,
    timeline: Timeline,
    holdout: Holdout,
    item_features: Callable[[Array, Array], dict[str, Array]],
) -> dict[str, float]:
    """Weigh popularity against age, among the most saved items and the newest."""
    popular = np.argsort(-whole.savers, kind="stable")[:_CANDIDATES].astype(np.int32)
    items = _with_newest(np.tile(popular, (len(holdout.users), 1)), holdout, timeline)
    _drop_repeats(items, len(popular))
    hits, known = _outcomes(whole.graph, holdout, items)
    start, useful = Weights({}).stranger, hits.any(axis=1)
    if not useful.any():
        return start
    features = item_features(np.maximum(items[useful], 0), holdout.now[useful, None])
    chosen = {name: v for name, v in features.items() if name.startswith(_FOR_STRANGERS)}
    return fit_softmax(chosen, hits[useful], known[useful], start)


def _survey(
    scorer: BlendScorer, holdout: Holdout, timeline: Timeline
) -> tuple[list[str], Array, Array, Array]:
    """Each user's best items under the built-in weights, and the newest; and the evidence."""
    graph = scorer.graph
    unranked = np.full((len(holdout.users), _CANDIDATES), NO_NODE, np.int32)
    items = _with_newest(unranked, holdout, timeline)
    everything = np.ones(graph.items, np.bool_)

    def survey(span: slice) -> tuple[list[str], Array, Array]:
        queries = Queries.of_users(graph, holdout.users[span])
        found = scorer.survey(queries, Sieve(everything, queries.seen), items[span], _CANDIDATES)
        return found[1:]

    tasks = spans(len(items), _USERS_A_TASK)
    parts = track(in_parallel(survey, tasks, graph.threads), len(tasks), "Learning weights")
    routes, readings, peaks = zip(*parts, strict=True)
    _drop_repeats(items, _CANDIDATES)
    newest = items[:, _CANDIDATES:]
    seen = graph.seen.matrix.has(np.repeat(holdout.users, newest.shape[1]), newest.ravel())
    newest[seen.reshape(newest.shape)] = NO_NODE
    return routes[0], items, np.concatenate(readings), np.concatenate(peaks)


def _with_newest(items: Array, holdout: Holdout, timeline: Timeline) -> Array:
    if timeline.born is None:
        return items
    return np.hstack([items, timeline.newest(holdout.now[:, None], _NEWEST)], dtype=np.int32)


def _drop_repeats(items: Array, first_newest: int) -> None:
    others, newest = items[:, :first_newest], items[:, first_newest:]
    others[(others[:, :, None] == newest[:, None, :]).any(axis=2)] = NO_NODE


def _outcomes(graph: Graph, holdout: Holdout, items: Array) -> tuple[Array, Array]:
    """Which candidates were hidden pairs, and which were there to be recommended at the time."""
    known = items != NO_NODE
    if (born := graph.rows.item_time) is not None:
        # An item may be dated by the very pair that is hidden, unless its own tags vouch for it.
        user, item, _, _ = graph.rows.taggings
        described = np.zeros(graph.items, np.bool_)
        described[item[user == NOBODY]] = True
        now = holdout.now[:, None]
        known &= np.where(described[items], born[items] <= now, born[items] < now)
    users = np.repeat(np.arange(len(items)), items.shape[1])
    return holdout.hidden.has(users, items.ravel()).reshape(items.shape) & known, known


def _thinned(shape: tuple[int, ...]) -> Array:
    """How many misses each place stands for; 0 for one that is passed over."""
    gaps = np.ones(shape[1], np.int32)
    for stop, gap in reversed(_THINNING):
        gaps[:stop] = gap
    places = np.add.outer(np.arange(shape[0], dtype=np.int32), np.arange(shape[1], dtype=np.int32))
    counts: Array = gaps * (places % gaps == 0)
    return counts


def _usual_peaks(routes: list[str], peaks: Array) -> dict[str, list[float]]:
    logs = {route: np.log(peak[peak > 0]) for route, peak in zip(routes, peaks.T, strict=False)}
    return {
        route: [float(values.mean()), float(values.std()) + 0.01]
        for route, values in logs.items()
        if len(values) >= _FEWEST_FOR_PEAKS
    }
