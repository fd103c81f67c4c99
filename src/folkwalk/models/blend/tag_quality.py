"""Whether tags mean something: all of them together, and each by itself."""

import numpy as np

from folkwalk.graph.draws import draws
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array

_SAMPLED_PAIRS, _FEWEST_PAIRS = 5000, 1000
# Shuffled tags measured 0.9 to 1.1 on public data sets, and real ones 1.8 or more.
_LIFT_OF_NOISE, _LIFT_OF_REAL_TAGS = 1.2, 1.6
_SAMPLED_ITEMS, _FEWEST_ITEMS = 24, 5  # of each tag
# Not 0, so that an item with no other tag can still be reached.
_WORTH_OF_NOISE = 0.1
_DOUBTFUL_LIFTS = 1.0, 1.5


def tag_trust(graph: Graph, seed: int) -> float:
    """From 0 to 1, by how much more alike two items' tags are when one user holds both."""
    user_items, item_tags = graph.weights.matrix, graph.item_tags.matrix
    if user_items.edges < _FEWEST_PAIRS or not item_tags.edges:
        return 1.0
    random = np.random.default_rng(seed)
    edges = random.integers(user_items.edges, size=_SAMPLED_PAIRS)
    users = np.searchsorted(user_items.indptr, edges, "right") - 1
    items = user_items.indices[edges]
    companions = user_items.indices[
        random.integers(user_items.indptr[users], user_items.indptr[users + 1])
    ]
    sides = items[items != companions], companions[items != companions]

    profiles = _profiles(item_tags)
    left, right = (profiles.take(side).to_scipy() for side in sides)
    together = left.multiply(right).sum()
    # The mean over all pairings, less those of an item with itself.
    counts = [np.bincount(side, minlength=graph.items) for side in sides]
    itself = (counts[0] * counts[1])[profiles.lengths() > 0].sum()
    by_chance = (left.sum(axis=0) @ right.sum(axis=0) - itself) / max(len(sides[0]), 1)
    lift = together / by_chance if by_chance > 0 else _LIFT_OF_REAL_TAGS
    return float(np.interp(lift, [_LIFT_OF_NOISE, _LIFT_OF_REAL_TAGS], [0, 1]))


def tag_worth(graph: Graph, item_tags: Sparse) -> Array:
    """A factor for each tag: small if its items share their other tags only by chance.

    A tag on one item leads nowhere, so it is worth 0.
    """
    tagged = item_tags.column_counts()
    worth = (tagged > 1).astype(np.float32)
    judged = np.flatnonzero(tagged >= _FEWEST_ITEMS)
    if graph.weights.matrix.edges < _FEWEST_PAIRS or not len(judged):
        return worth
    profiles = _profiles(item_tags)
    members, lots = profiles.transposed().take(judged), draws(graph.rows.item_hashes(), 0)
    members = members.where(
        lots[members.indices] * tagged[judged].repeat(members.lengths()) < _SAMPLED_ITEMS
    )
    size, own = members.lengths(), members.row_sums()
    rows, membership = profiles.to_scipy(), members.pattern().to_scipy()

    # The cosines between a tag's items add up to the squared length of their sum, less the
    # part of the tag itself and of each item with itself.
    totals = membership @ rows
    totals.data **= 2
    together = totals.sum(axis=1) - own**2 - (size - members.row_norms() ** 2)
    typical = (item_tags.lengths() / item_tags.edges).astype(np.float32) @ rows
    by_chance = (membership @ (rows @ typical) - own * typical[judged]) * (size - 1)
    told = by_chance > 1e-3
    # Gradually, or one more tagged item could switch a whole tag off.
    worth[judged[told]] = np.interp(
        together[told] / by_chance[told], _DOUBTFUL_LIFTS, [_WORTH_OF_NOISE, 1]
    )
    return worth


def _profiles(item_tags: Sparse) -> Sparse:
    """TF-IDF rows of length 1."""
    tagged = item_tags.column_counts()
    idf = np.log1p(np.count_nonzero(item_tags.lengths()) * inverse(tagged)) * (tagged > 1)
    rows = item_tags.logged().scale_columns(idf)
    return rows.unit_rows()
