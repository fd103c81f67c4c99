"""A linear softmax ranker, fitted by Newton's method."""

from collections.abc import Mapping

import numpy as np

from folkwalk.kernels.jit import Array
from folkwalk.runtime.threads import one_blas_thread, spans

_SHRINKAGE = 2.0
_FREE_SCALE = 0.9
_MOST_STEPS = 20
_CANDIDATES_A_PIECE = 2048  # their features stay in the processor's cache
# Stop once a step promises less log-likelihood than this, which no ranking would show.
_NEGLIGIBLE = 0.5


def fit_softmax(
    features: Mapping[str, Array],
    hits: Array,
    counts: Array,
    prior: Mapping[str, float],
    known: Array | float = 0,
    doubt: float = 1,
    start: Mapping[str, float] | None = None,
) -> dict[str, float]:
    """Minimise the hits' softmax loss plus a penalty on the distance from the prior weights.

    Each feature, `hits` and `counts` are questions × candidates; a candidate stands for `counts` of
    its like. `known` is a part of each score that is not to be fitted. A question with many hits
    counts for less than their number. `doubt` holds the weights closer to the prior, and
    a `start` near the answer saves steps.
    """
    centre = np.array([prior.get(name, 0.0) for name in features])
    rows = hits.any(axis=1)
    stacked = np.empty((len(centre), np.count_nonzero(rows), hits.shape[1]), np.float32)
    for place, values in enumerate(features.values()):
        stacked[place] = values if rows.all() else values[rows]
    offsets = np.where(counts > 0, known + np.log(np.maximum(counts, 1)), -1e30)
    hits, offsets = hits[rows], offsets[rows].astype(np.float32)
    flat = stacked.reshape(len(centre), -1)
    targets = (hits * hits.sum(axis=1, keepdims=True) ** -0.25).astype(np.float32)
    totals = targets.sum(axis=1, keepdims=True)

    # Built-in weights know the features' proportions better than their overall strength.
    along = np.outer(centre, centre) / max(centre @ centre, 1e-12)
    penalty = doubt * _SHRINKAGE * (np.eye(len(centre)) - _FREE_SCALE / doubt * along)

    def loss_at(weights: Array) -> tuple[float, Array]:
        scores = (weights.astype(np.float32) @ flat).reshape(hits.shape) + offsets
        scores -= scores.max(axis=1, keepdims=True)
        chances = np.exp(np.maximum(scores, -30))
        sums = chances.sum(axis=1, keepdims=True)
        loss = (totals * np.log(sums)).sum(dtype=float) - (targets * scores).sum(dtype=float)
        return loss + (weights - centre) @ penalty @ (weights - centre) / 2, chances / sums

    with one_blas_thread():
        weights = np.array([(start or prior).get(name, 0.0) for name in features])
        loss, chances = loss_at(weights)
        for _ in range(_MOST_STEPS):
            gradient = flat @ (chances * totals - targets).ravel() + penalty @ (weights - centre)
            means = np.einsum("fuc,uc->fu", stacked, chances) * np.sqrt(totals.T)
            roots, curvature = np.sqrt(chances * totals).ravel(), -(means @ means.T).astype(float)
            for span in spans(len(roots), _CANDIDATES_A_PIECE):
                weighted = flat[:, span] * roots[span]
                curvature += weighted @ weighted.T
            step = np.linalg.solve(curvature + penalty, gradient)
            if gradient @ step < 2 * _NEGLIGIBLE:
                weights = weights - step
                break
            while (trial := loss_at(weights - step))[0] > loss and np.abs(step).max() > 1e-4:
                step /= 2
            weights, (loss, chances) = weights - step, trial
    return dict(zip(features, weights.tolist(), strict=True))
