"""Learn Blend's weights: walk the graph without some pairs, and see what would have found them."""

from dataclasses import replace

import numpy as np

from folkwalk.graph.splits import hold_out
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.examples import Evidence, Examiner, Examples
from folkwalk.models.blend.item_features import Timeline
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.signals import Signals
from folkwalk.models.blend.softmax import fit_softmax
from folkwalk.models.blend.taste import Factorisation
from folkwalk.models.blend.weights import Weights
from folkwalk.walks.beam import Beam

# Small data gives few hits, so it is held out several times over, which costs little there.
_PAIRS_WANTED, _FEWEST_PAIRS_FOR_FOLDS, _MOST_FOLDS = 10_000, 300, 5
_FEWEST_FOR_PEAKS = 30
_FOR_STRANGERS = "popularity:log", "freshness", "trend"


def learn_weights(whole: Signals, beam: Beam, seed: int) -> Weights:
    pairs, timeline = whole.targets.matrix, Timeline(whole)
    weights = Weights.built_in(whole.outline.tag_trust)
    folds = 1
    if pairs.edges >= _FEWEST_PAIRS_FOR_FOLDS:
        folds = min(max(_PAIRS_WANTED // pairs.edges, 1), _MOST_FOLDS)

    found = []
    for fold in range(folds):
        holdout = hold_out(pairs, timeline.pair_times, seed + fold)
        if not len(holdout.users):
            continue
        shared = Factorisation(whole, seed) if whole.outline.factorise_once else None
        examiner = Examiner(whole, timeline, holdout)
        taste = shared or Factorisation(examiner.rest, seed)
        if examiner.dated:
            weights = replace(weights, stranger=_for_strangers(examiner.unwalked(), weights))
        found.append(examiner.walked(BlendScorer(examiner.rest, taste, weights, beam)))
        if examiner.dated:  # only one set of pairs is the latest
            break
    return _fitted(weights, [fold for fold in found if len(fold[0].hits)])


def _fitted(weights: Weights, folds: list[tuple[Examples, Evidence]]) -> Weights:
    if not folds:
        return weights
    # A fold can lack a route, if all of the tags left with its hidden pairs.
    folds = [fold for fold in folds if fold[1].routes == folds[0][1].routes]
    examples, evidence = zip(*folds, strict=True)
    routes, peaks = evidence[0].routes, np.concatenate([each.peaks for each in evidence])
    weights = replace(weights, peaks=_usual_peaks(routes, peaks))
    features = weights.features(routes, np.concatenate([each.readings for each in evidence]), peaks)
    for name in examples[0].item_features:
        features[name] = np.concatenate([each.item_features[name] for each in examples])
    hits = np.concatenate([each.hits for each in examples])
    counts = np.concatenate([each.counts for each in examples])
    fitted = fit_softmax(features, hits, counts, weights.values)
    return replace(weights, values=weights.values | fitted)


def _for_strangers(examples: Examples, weights: Weights) -> dict[str, float]:
    """Weigh popularity against age."""
    hits, counts, features = examples
    if not len(hits):
        return weights.stranger
    chosen = {name: values for name, values in features.items() if name.startswith(_FOR_STRANGERS)}
    return fit_softmax(chosen, hits, counts, weights.stranger)


def _usual_peaks(routes: list[str], peaks: Array) -> dict[str, list[float]]:
    logs = {route: np.log(peak[peak > 0]) for route, peak in zip(routes, peaks.T, strict=False)}
    return {
        route: [float(values.mean()), float(values.std()) + 0.01]
        for route, values in logs.items()
        if len(values) >= _FEWEST_FOR_PEAKS
    }
