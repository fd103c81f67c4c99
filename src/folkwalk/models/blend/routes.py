"""Blend's routes from a query's seeds to items.

The exponents, and each step's share of the beam, were chosen once, on validation splits of nine
public data sets. Routes that chain tags with users each added under 0.3%.
"""

from folkwalk.models.blend.signals import Signals
from folkwalk.walks.expressions import Scale, Seed, Sharpen, Step, Walk

#: The kind of data that each route stands on.
SOURCES = {
    "similar users": "saves",
    "closest users": "saves",
    "distant users": "saves",
    "chosen items": "saves",
    "matching tags": "tags",
    "related topics": "tags",
    "own tags": "tags",
    "chosen tags": "tags",
    "friends": "friends",
    "friends of friends": "friends",
    "chosen friends": "friends",
}
THROUGH_ITEM_TAGS = "matching tags", "related topics"


def routes(signals: Signals) -> dict[str, Walk]:
    """Those routes that the data can carry."""
    graph = signals.graph
    return {
        **_through_users(signals),
        **(_through_tags(signals) if graph.item_tags.matrix.edges else {}),
        **_through_friends(signals),
    }


def _to_items(signals: Signals, breadth: float = 1) -> Walk:
    return Step(signals.held, breadth) @ Scale(signals.held.T.degrees(-0.3))


def _through_users(signals: Signals) -> dict[str, Walk]:
    held = signals.held
    holders = Scale(held.T.degrees(-0.5)) @ Step(held.T) @ Scale(held.degrees(-0.5))
    users = Seed("items", signals.graph.items) @ holders
    close = users @ Sharpen(3, relative=False) @ _to_items(signals, 1 / 4)
    beyond = close @ Scale(held.T.degrees(-0.5)) @ Step(held.T, 1 / 2) @ Scale(held.degrees(-0.75))
    return {
        "similar users": users @ _to_items(signals),
        "closest users": close,
        "distant users": beyond @ _to_items(signals, 1 / 2),
        "chosen items": Seed("items/chosen", signals.graph.items) @ holders @ _to_items(signals),
    }


def _through_tags(signals: Signals) -> dict[str, Walk]:
    graph, item_tags, tag_items = signals.graph, signals.item_tags, signals.tag_items
    items, length = Seed("items", graph.items), signals.tag_length
    by_cosine = items @ Scale(length(-1)) @ Step(item_tags, reach=1 / 6) @ Scale(signals.idf(3))
    by_topic = items @ Scale(item_tags.degrees(-0.75)) @ Step(item_tags, reach=1 / 10)
    by_topic @= Scale(item_tags.T.degrees(-0.6))
    tagged = Scale(signals.idf(2)) @ Step(tag_items, 1 / 4) @ Scale(length(-0.5, padding=1))
    all_tagged = graph.item_tags.T.favouring("blend", lambda: (1 + signals.savers) ** 0.5)
    chosen = Scale(graph.item_tags.T.degrees(-0.25)) @ Step(all_tagged)
    return {
        "matching tags": by_cosine @ Step(tag_items, 1 / 2) @ Scale(length(-1, padding=2)),
        "related topics": by_topic @ Step(tag_items, 1 / 2) @ Scale(item_tags.degrees(-0.2)),
        "own tags": Seed("tags", graph.tags) @ tagged,
        "chosen tags": Seed("tags/chosen", graph.tags)
        @ chosen
        @ Scale(graph.item_tags.degrees(-0.25)),
    }


def _through_friends(signals: Signals) -> dict[str, Walk]:
    graph = signals.graph
    friends, listed = Seed("friends", graph.users), graph.friends
    active = Scale(signals.held.degrees(-0.25))
    chosen = {"chosen friends": Seed("friends/chosen", graph.users) @ active @ Step(signals.held)}
    if not listed.matrix.edges:
        return chosen
    circle = friends @ Scale(listed.degrees(-0.5)) @ Step(listed) @ Scale(listed.T.degrees(-0.5))
    return {
        "friends": friends @ active @ _to_items(signals),
        "friends of friends": circle @ active @ _to_items(signals, 1 / 2),
        **chosen,
    }
