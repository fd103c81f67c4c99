"""Blend's routes from a query's seeds to items.

The exponents, and each step's share of the beam, were chosen once, on validation splits of nine
public data sets. Routes that chain tags with users each added under 0.3%.
"""

import numpy as np

from folkwalk.graph.relation import Relation
from folkwalk.kernels.jit import Array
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


def _to_items(signals: Signals, beam_scale: float = 1) -> Walk:
    return Step(signals.held, beam_scale) @ Scale(signals.held.T.degrees(-0.3))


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
    graph, item_tags = signals.graph, signals.item_tags
    items, length = Seed("items", graph.items), signals.tag_length
    by_cosine = (
        items @ Scale(length(-1)) @ Step(item_tags, fan_out_scale=1 / 6) @ Scale(signals.idf(3))
    )
    by_topic = items @ Scale(item_tags.degrees(-0.75)) @ Step(item_tags, fan_out_scale=1 / 10)
    by_topic @= Scale(item_tags.T.degrees(-0.6))
    own = Seed("tags", graph.tags) @ Scale(signals.idf(2))
    chosen = Seed("tags/chosen", graph.tags) @ Scale(graph.item_tags.T.degrees(-0.25))
    tagged = _tagged(signals, item_tags, 1 / 2)
    return {
        "matching tags": by_cosine @ tagged @ Scale(length(-1, padding=2)),
        "related topics": by_topic @ tagged @ Scale(item_tags.degrees(-0.2)),
        "own tags": own @ _tagged(signals, item_tags, 1 / 4) @ Scale(length(-0.5, padding=1)),
        "chosen tags": chosen
        @ _tagged(signals, graph.item_tags, 1)
        @ Scale(graph.item_tags.degrees(-0.25)),
    }


def _tagged(signals: Signals, item_tags: Relation, beam_scale: float) -> Walk:
    """From tags to items. A big tag leads to its popular items that have few other tags.

    That would shut out the items that nobody holds yet, so those get a fan-out of their own.
    """
    graph, tag_items = signals.graph, item_tags.T
    unheld = graph.holders == 0

    def appeal() -> Array:
        return np.asarray(np.sqrt((1 + signals.savers) / np.maximum(signals.tag_lengths, 1)))

    def newest_first() -> Array:
        born = graph.rows.item_time
        return (
            np.arange(1, graph.items + 1)
            if born is None
            else 1 + born.argsort(kind="stable").argsort()
        )

    if not item_tags.degrees()[unheld].any():
        return Step(tag_items.favouring("popular", appeal), beam_scale)
    old = tag_items.derive("held", lambda matrix: matrix.scale_columns(~unheld))
    new = tag_items.derive("unheld", lambda matrix: matrix.scale_columns(unheld))
    to_new = Step(new.favouring("newest", newest_first), beam_scale, fan_out_scale=1 / 2)
    return Step(old.favouring("popular", appeal), beam_scale) + to_new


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
