"""Which tags a user would give an item. It depends on the graph alone."""

from typing import NamedTuple

import numpy as np

from folkwalk.data.rows import span_of
from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.jit import Array

# Bounds the work for a user with a vast history.
_MOST_TAGGINGS = 20_000
_LIKENESS_POWER = 4
_WEIGHTS = {"item": 0.35, "user": 0.1, "both": 0.25, "alike": 0.3}


class Suggestions(NamedTuple):
    tags: Array  #: best first
    scores: Array


def suggestions(graph: Graph, user: int, item: int) -> Suggestions:
    """Mix the item's tags, the user's, those that both have, and the user's on items like it.

    Either code may be -1, for a newcomer.
    """
    users, items, tags = graph.user_taggings[:3]
    own = span_of(user, users)
    items, tags = items[own], tags[own]
    items, tags = items[-_MOST_TAGGINGS:], tags[-_MOST_TAGGINGS:]

    item_tags = graph.item_tags.matrix
    of_item = item_tags.take(np.array([item]))
    of_user = graph.user_tags.matrix.take(np.array([user]))

    def on_item(some: Array) -> Array:
        return of_item.at(np.zeros_like(some), some)

    posts, post_of_tag = np.unique(items, return_inverse=True)
    profiles = item_tags.take(posts)
    overlaps = profiles.with_values(profiles.values * on_item(profiles.indices)).row_sums()
    cosines = overlaps * inverse(profiles.row_norms() * of_item.row_norms())
    parts = {
        "item": (of_item.indices, of_item.values),
        "user": (of_user.indices, of_user.values),
        "both": (of_user.indices, np.sqrt(of_user.values * on_item(of_user.indices))),
        "alike": (tags, cosines[post_of_tag] ** _LIKENESS_POWER),
    }
    named = np.concatenate([some for some, _ in parts.values()])
    shares = [_WEIGHTS[name] / (each.sum() or 1) * each for name, (_, each) in parts.items()]
    scores = Sparse.from_pairs(np.zeros_like(named), named, np.concatenate(shares), (1, graph.tags))
    order = np.argsort(-scores.values, kind="stable")
    return Suggestions(scores.indices[order], scores.values[order])
