"""What each kind of event is worth: how well its items foretell what a user takes next."""

import numpy as np

from folkwalk.data.rows import filled, rows_of, take
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.questions import Questions
from folkwalk.models.blend.weighted_graph import WeightedGraph

_MOST_EVENTS = 30_000
_EVENTS_OF_DOUBT = 50  # a kind with this many is taken to be halfway to the average
_MOST_KINDS = 12  # those that most users have; the others count as average
_LEAST, _MOST = 0.05, 3


def kind_worth(rest: WeightedGraph, asked: Questions, factors: Array) -> dict[str, float]:
    """By the cosine between the factors of a kind's items and of the answers, beyond chance.

    The average event is worth 1.
    """
    if rest.events.kind is None or len(rest.kind_names) < 2:
        return {}
    events = rows_of(rest.events, asked.users, renumber=True)
    codes = filled(events, "kind") % len(rest.kind_names)
    shape = rest.graph.users, len(rest.kind_names)
    users = Sparse.from_pairs(asked.users[events.user], codes, 1, shape).column_counts()
    common = [k for k in np.argsort(-users, kind="stable")[:_MOST_KINDS] if users[k] > 1]
    if len(common) < 2:
        return {}
    # Or the few heaviest users would decide.
    weights = inverse(np.sqrt(np.bincount(events.user)))[events.user]
    sample = np.arange(0, len(weights), 1 + len(weights) // _MOST_EVENTS)
    events, weights = take(events, sample), weights[sample] / weights.mean()

    answers = _unit(asked.answers.pattern().normalize().to_scipy() @ factors)
    cosines = np.einsum(
        "ij,ij->i", _unit(factors[events.item]), (answers - answers.mean(axis=0))[events.user]
    )
    average = cosines @ weights / max(weights.sum(), 1e-9)
    if average <= 0:
        return {}
    kinds = filled(events, "kind") % len(rest.kind_names)
    counts = np.bincount(kinds, weights, len(rest.kind_names))
    totals = np.bincount(kinds, weights * cosines / average, len(rest.kind_names))
    worth = np.clip((totals + _EVENTS_OF_DOUBT) / (counts + _EVENTS_OF_DOUBT), _LEAST, _MOST)
    return {rest.kind_names[kind]: float(worth[kind]) for kind in common}


def _unit(rows: Array) -> Array:
    units: Array = rows * inverse(np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    return units
