"""Learn Blend's weights: walk the graph without some events, and see what would have found them."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from folkwalk.errors import FolkwalkWarning
from folkwalk.graph.graph import Graph
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.factorisation import Factorisation
from folkwalk.models.blend.kinds import kind_worth
from folkwalk.models.blend.priors import PRIOR_ARRAYS
from folkwalk.models.blend.questions import cold_items, questions, remaining
from folkwalk.models.blend.scorer import BlendScorer
from folkwalk.models.blend.softmax import fit_softmax
from folkwalk.models.blend.training_set import Examples, TrainingSet, TrainingSetBuilder
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.models.blend.weights import Weights
from folkwalk.walks.beam import Beam

# Small data gives few hits, so it is held out several times over, which costs little there.
_PAIRS_WANTED, _FEWEST_PAIRS_FOR_FOLDS, _MOST_FOLDS = 10_000, 100, 10
# The first questions show how many it takes for the roots of their hits to add up to this.
_FIRST_QUESTIONS, _EVIDENCE = 512, 2200
_FEWEST_PAIRS_TO_WARN = 300  # with fewer, nobody would expect much to be learned
_FEWEST_FOR_MAXIMA = 30
# Where all histories are alike, one that differs a little must not look extreme.
_LEAST_DEVIATION = 0.5
_FOR_COLD_START = "popularity:log", "freshness", "trend"
# Rounded from fits to a shop's baskets and a market's carts.
_OWN_PRIOR = {
    "own:walks": -0.6,
    "own:any": 1.3,
    "own:count": 0.3,
    "own:fading": 0.5,
    "own:items": -0.5,
}
# A new item that matches better must rank higher, even on a site where none has been taken yet.
_LEAST_FOR_NEW_ITEMS = {"new_words:root": 0.5, "new_words:linear": 0.0}


def learn_weights(whole: WeightedGraph, beam: Beam, seed: int) -> Weights:
    pairs = whole.targets.matrix.edges
    weights = Weights.built_in(whole.hyperparameters)
    folds, doubt = _folds(pairs), _doubt(pairs, whole.hyperparameters.ordered)

    found: list[TrainingSet] = []
    draft = weights
    for fold in range(folds):
        asked = questions(whole, seed + fold)
        if not len(asked.users):
            continue
        cold = cold_items(whole, seed + fold)
        rest = WeightedGraph(
            Graph(remaining(whole, asked, cold), whole.graph.threads), whole.hyperparameters, whole
        )
        factorisation = Factorisation(rest)
        fitted = factorisation.fit(seed, leave=whole.graph.cache.warm_start)
        if not found:
            weights = replace(weights, kinds=kind_worth(rest, asked, fitted["factors"]))
        factors = factorisation.for_queries(fitted)
        builder = TrainingSetBuilder(whole, rest, factors.lengths, asked, cold)
        scorer = BlendScorer(rest.graph, rest, factors, weights, beam)
        if builder.dated:
            weights = replace(weights, cold_start=_for_cold_start(builder.unwalked(), weights))
        found.append(first := builder.walked(scorer, slice(_FIRST_QUESTIONS)))
        evidence = np.sqrt(first.new.hits.sum(axis=1)).sum()
        needed = min(int(_FIRST_QUESTIONS * _EVIDENCE / max(evidence, 1)), len(asked.users))
        if needed > _FIRST_QUESTIONS:
            # The other questions then show what these weights rank too high.
            draft = _for_new_items(weights, first, doubt) if evidence else weights
            rest.graph.cache.forget(PRIOR_ARRAYS)
            scorer = BlendScorer(rest.graph, rest, factors, draft, beam)
            found.append(builder.walked(scorer, slice(_FIRST_QUESTIONS, needed)))
        if builder.dated:  # only one set of pairs is the latest
            break
    if found := [fold for fold in found if len(fold.maxima)]:
        examples = TrainingSet.joined(found)
        weights = _for_new_items(weights, examples, doubt, draft.values)
        return _for_own_items(weights, examples) if examples.own.hits.size else weights
    if pairs >= _FEWEST_PAIRS_TO_WARN:
        warnings.warn(
            "Blend could not learn from this data, and keeps its built-in weights: nothing that "
            "it hid could be found from the rest. It needs users with several items each.",
            FolkwalkWarning,
            stacklevel=4,
        )
    return weights


def _folds(pairs: int) -> int:
    enough = pairs >= _FEWEST_PAIRS_FOR_FOLDS
    return min(max(_PAIRS_WANTED // pairs, 1), _MOST_FOLDS) if enough else 1


def _doubt(pairs: int, ordered: bool) -> float:
    """How much closer to the built-in weights scarce data is held.

    Its quirks, or one account's, could otherwise teach anything, such as that walks lead astray.
    With an order there are more weights to learn, and no folds to learn them from.
    """
    return float(np.clip(_PAIRS_WANTED * (1 + ordered) / max(pairs, 1), 1, _MOST_FOLDS))


def _for_new_items(
    weights: Weights, found: TrainingSet, doubt: float, start: dict[str, float] | None = None
) -> Weights:
    """What ranks the items that are new to a user."""
    weights = replace(weights, maxima=_usual_maxima(found.routes, found.maxima))
    features = weights.features(found.routes, found.new.route_scores, found.maxima)
    values = weights.values | fit_softmax(
        features | found.new.features,
        found.new.hits,
        found.new.counts,
        weights.values,
        doubt=doubt,
        start=start,
    )
    values |= {name: max(values[name], least) for name, least in _LEAST_FOR_NEW_ITEMS.items()}
    return replace(weights, values=values)


def _for_own_items(weights: Weights, found: TrainingSet) -> Weights:
    """Where a user's own items come among the new, which stand together as one more candidate."""

    def scores(examples: Examples) -> tuple[Array, Array]:
        walked = weights.features(found.routes, examples.route_scores, found.maxima)
        of_items = {n: v for n, v in examples.features.items() if not n.startswith("own:")}
        return weights.score(walked), weights.score(of_items)

    new, own = found.new, found.own
    walked, priors = scores(own)
    together = logsumexp(sum(scores(new)), axis=1, b=new.counts + 1e-30, keepdims=True)
    # An item's own features count once as they do for anyone, and once more with these weights.
    features = {f"own:{n.removeprefix('own:')}": v for n, v in own.features.items()}
    del features["own:popularity:history"]
    features["own:walks"] = walked
    features = {name: np.pad(values, ((0, 0), (0, 1))) for name, values in features.items()}
    hits = np.hstack([own.hits * own.counts, new.hits.sum(axis=1, keepdims=True)])
    counts = np.hstack([own.counts, np.ones_like(together)])
    offsets = np.hstack([walked + priors, together])
    learned = fit_softmax(features, hits, counts, _OWN_PRIOR, offsets)
    return replace(weights, values=weights.values | learned)


def _for_cold_start(examples: Examples, weights: Weights) -> dict[str, float]:
    """Weigh popularity against age."""
    if not len(examples.hits):
        return weights.cold_start
    chosen = {n: values for n, values in examples.features.items() if n.startswith(_FOR_COLD_START)}
    return fit_softmax(chosen, examples.hits, examples.counts, weights.cold_start)


def _usual_maxima(routes: list[str], maxima: Array) -> dict[str, list[float]]:
    logs = {route: np.log(top[top > 0]) for route, top in zip(routes, maxima.T, strict=True)}
    return {
        route: [float(values.mean()), float(np.hypot(values.std(), _LEAST_DEVIATION))]
        for route, values in logs.items()
        if len(values) >= _FEWEST_FOR_MAXIMA and f"{route}:root" not in _LEAST_FOR_NEW_ITEMS
    }
