"""Which tags a user would give an item. It depends on the graph alone."""

import numpy as np

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import euclidean_lengths
from folkwalk.graph.sparse import Sparse, inverse
from folkwalk.kernels.compiling import Array

# Bounds the work for a user with a vast history.
_MOST_TAGGINGS = 20_000
_LIKENESS_POWER = 4
_WEIGHTS = {"item": 0.35, "user": 0.1, "both": 0.25, "alike": 0.3}


def tag_scores(graph: Graph, user: int, item: int) -> tuple[Sparse, Sparse]:
    """One row of scores for tags, and one of the tags that the user already gave the item.

    The score mixes the item's tags, the user's, those that both have, and those that the user
    gave to items tagged like this one. Either code may be -1, for a newcomer.
    """
    users, items, tags, _ = graph.user_taggings
    start, stop = np.searchsorted(users, np.array([user, user + 1], users.dtype))
    items, tags = items[start:stop], tags[start:stop]
    given = _row(tags[items == item], 1, graph.tags)
    items, tags = items[-_MOST_TAGGINGS:], tags[-_MOST_TAGGINGS:]

    of_item = graph.item_tags.matrix.take(np.array([item]))
    of_user = graph.user_tags.matrix.take(np.array([user]))
    posts, post_of_tag = np.unique(items, return_inverse=True)
    profiles = graph.item_tags.matrix.take(posts)
    overlaps = (profiles.to_scipy() @ of_item.to_scipy().T).toarray().ravel()
    cosines = overlaps * inverse(euclidean_lengths(profiles) * euclidean_lengths(of_item))
    parts = {
        "item": of_item,
        "user": of_user,
        "both": Sparse.from_scipy((of_item.to_scipy() * of_user.to_scipy()).sqrt()),
        "alike": _row(tags, cosines[post_of_tag] ** _LIKENESS_POWER, graph.tags),
    }
    scores = sum(_WEIGHTS[name] * part.normalize().to_scipy() for name, part in parts.items())
    return Sparse.from_scipy(scores), given


def _row(tags: Array, weights: Array | float, width: int) -> Sparse:
    return Sparse.from_pairs(np.zeros(len(tags)), tags, weights, (1, width))
