"""Walks that end at users. They depend on the graph alone, so every model shares them."""

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.queries import Queries
from folkwalk.walks.beam import Beam
from folkwalk.walks.expressions import Scale, Seed, Sharpen, Step, Walk
from folkwalk.walks.lists import CandidateFilter
from folkwalk.walks.walker import Walker

_BEAM = Beam(width=200, fan_out=500)
_TO_ONE = Sharpen(1)


class People:
    """Ranks users for one query. Each answer is one row, best first."""

    def __init__(self, graph: Graph) -> None:
        self._users = graph.users
        self._walker = Walker(_routes(graph), _BEAM)

    def peers(self, query: Queries, own_node: Sparse, allowed: Array, length: int) -> Sparse:
        """Those most like the asker, but for their friends."""
        seeds = {"items": query.items, "tags": query.tags, "friends": query.friends}
        candidates = CandidateFilter(allowed, query.friends + own_node)
        return self._walker.best(seeds, "peers", candidates, length).as_sparse(self._users)

    def audience(self, items: Sparse, holders: Sparse, allowed: Array, length: int) -> Sparse:
        """Those who should see these items, but for their holders."""
        best = self._walker.best(
            {"items": items}, "audience", CandidateFilter(allowed, holders), length
        )
        return best.as_sparse(self._users)


def _routes(graph: Graph) -> dict[str, Walk]:
    user_items, item_tags, user_tags = graph.user_items, graph.item_tags, graph.user_tags
    items, tags = Seed("items", graph.items), Seed("tags", graph.tags)
    friends = Seed("friends", graph.users)

    by_items = items @ _hop(user_items.T)
    tagged_alike = items @ _hop(item_tags) @ _hop(item_tags.T) @ _hop(user_items.T)
    peers = (
        by_items @ _TO_ONE
        + 0.5 * (friends @ _hop(graph.friends) @ _TO_ONE)
        + 0.25 * (tags @ _hop(user_tags.T) @ _TO_ONE)
        + 0.25 * (tagged_alike @ _TO_ONE)
    )
    audience = (
        by_items @ _hop(user_items) @ _hop(user_items.T) @ _TO_ONE
        + 0.5 * (tagged_alike @ _TO_ONE)
        + 0.25 * (items @ _hop(item_tags) @ _hop(user_tags.T) @ _TO_ONE)
        + 0.25 * (by_items @ _hop(graph.friends.T) @ _TO_ONE)
    )
    return {"peers": peers, "audience": audience}


def _hop(relation: Relation) -> Walk:
    """A step that discounts busy nodes at both of its ends."""
    return Scale(relation.degrees(-0.5)) @ Step(relation) @ Scale(relation.T.degrees(-0.5))
