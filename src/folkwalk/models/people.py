"""Walks that end at users. They depend on the graph alone, so every model shares them."""

from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.walks.beam import Beam
from folkwalk.walks.expressions import Scale, Seed, Sharpen, Step, Walk
from folkwalk.walks.walker import Walker

_BEAM = Beam(width=200, fan_out=500)
_TO_ONE = Sharpen(1)


def people_walker(graph: Graph) -> Walker:
    """The routes "peers", from a user's seeds to kindred users, and "audience", from an item."""
    held, item_tags, user_tags = graph.user_items, graph.item_tags, graph.user_tags
    items, tags = Seed("items", graph.items), Seed("tags", graph.tags)
    friends = Seed("friends", graph.users)

    by_items = items @ _hop(held.T)
    tagged_alike = items @ _hop(item_tags) @ _hop(item_tags.T) @ _hop(held.T)
    peers = (
        by_items @ _TO_ONE
        + 0.5 * (friends @ _hop(graph.friends) @ _TO_ONE)
        + 0.25 * (tags @ _hop(user_tags.T) @ _TO_ONE)
        + 0.25 * (tagged_alike @ _TO_ONE)
    )
    audience = (
        by_items @ _hop(held) @ _hop(held.T) @ _TO_ONE
        + 0.5 * (tagged_alike @ _TO_ONE)
        + 0.25 * (items @ _hop(item_tags) @ _hop(user_tags.T) @ _TO_ONE)
        + 0.25 * (by_items @ _hop(graph.friends.T) @ _TO_ONE)
    )
    return Walker({"peers": peers, "audience": audience}, _BEAM)


def _hop(relation: Relation) -> Walk:
    """A step that discounts busy nodes at both of its ends."""
    return Scale(relation.degrees(-0.5)) @ Step(relation) @ Scale(relation.T.degrees(-0.5))
