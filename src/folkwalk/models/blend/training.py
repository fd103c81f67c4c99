"""Learn Blend's weights: walk the graph without some pairs, and see what would have found them."""

from dataclasses import replace

import numpy as np

from folkwalk.graph.splits import hold_out
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.factorisation import Factorisation
from folkwalk.models.blend.item_features import Timeline
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.softmax import fit_softmax
from folkwalk.models.blend.training_set import Examples, RouteScores, TrainingSetBuilder
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.blend.weights import Weights
from folkwalk.walks.beam import Beam

# Small data gives few hits, so it is held out several times over, which costs little there.
_PAIRS_WANTED, _FEWEST_PAIRS_FOR_FOLDS, _MOST_FOLDS = 10_000, 300, 5
_FEWEST_FOR_MAXIMA = 30
_FOR_COLD_START = "popularity:log", "freshness", "trend"


def learn_weights(whole: WeightedGraph, beam: Beam, seed: int) -> Weights:
    pairs, timeline = whole.targets.matrix, Timeline(whole)
    weights = Weights.built_in(whole.hyperparameters.tag_trust)
    folds = 1
    if pairs.edges >= _FEWEST_PAIRS_FOR_FOLDS:
        folds = min(max(_PAIRS_WANTED // pairs.edges, 1), _MOST_FOLDS)

    found = []
    for fold in range(folds):
        holdout = hold_out(pairs, timeline.pair_times, seed + fold)
        if not len(holdout.users):
            continue
        builder = TrainingSetBuilder(whole, timeline, holdout)
        factorisation = Factorisation(
            whole if whole.hyperparameters.factorise_once else builder.rest
        )
        factors = factorisation.for_queries(factorisation.fit(seed))
        if builder.dated:
            weights = replace(weights, cold_start=_for_cold_start(builder.unwalked(), weights))
        found.append(builder.walked(BlendScorer(builder.rest, factors, weights, beam)))
        if builder.dated:  # only one set of pairs is the latest
            break
    return _fitted(weights, [fold for fold in found if len(fold[0].hits)])


def _fitted(weights: Weights, folds: list[tuple[Examples, RouteScores]]) -> Weights:
    if not folds:
        return weights
    # A fold can lack a route, if all of the tags left with its hidden pairs.
    folds = [fold for fold in folds if fold[1].routes == folds[0][1].routes]
    examples, evidence = zip(*folds, strict=True)
    routes, maxima = evidence[0].routes, np.concatenate([each.maxima for each in evidence])
    weights = replace(weights, maxima=_usual_maxima(routes, maxima))
    features = weights.features(
        routes, np.concatenate([each.route_scores for each in evidence]), maxima
    )
    for name in examples[0].item_features:
        features[name] = np.concatenate([each.item_features[name] for each in examples])
    hits = np.concatenate([each.hits for each in examples])
    counts = np.concatenate([each.counts for each in examples])
    fitted = fit_softmax(features, hits, counts, weights.values)
    return replace(weights, values=weights.values | fitted)


def _for_cold_start(examples: Examples, weights: Weights) -> dict[str, float]:
    """Weigh popularity against age."""
    hits, counts, features = examples
    if not len(hits):
        return weights.cold_start
    chosen = {name: values for name, values in features.items() if name.startswith(_FOR_COLD_START)}
    return fit_softmax(chosen, hits, counts, weights.cold_start)


def _usual_maxima(routes: list[str], maxima: Array) -> dict[str, list[float]]:
    logs = {
        route: np.log(maximum[maximum > 0])
        for route, maximum in zip(routes, maxima.T, strict=False)
    }
    return {
        route: [float(values.mean()), float(values.std()) + 0.01]
        for route, values in logs.items()
        if len(values) >= _FEWEST_FOR_MAXIMA
    }
