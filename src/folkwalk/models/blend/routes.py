"""The parts of Blend's score: its routes from a query's seeds to items, and a few others.

The exponents, and each step's share of the beam, were chosen once, on validation splits of nine
public data sets. Routes that chain tags with users each added under 0.3%. Of 40 routes through
order and fading seeds, those here earned their time on validation questions of eight public logs.
The prior weights are pooled over the same data. Learning starts there, and moves as data allows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from folkwalk.data.rows import NOBODY, select
from folkwalk.graph.allowance import allowance
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.walks.expressions import Scale, Seed, Sharpen, Step, Walk

Source = Literal["saves", "tags", "friends", "dates", "order", "words", "repeats"]


@dataclass(frozen=True)
class Part:
    id: str  #: its key in the model file, which never changes
    label: str  #: its name in `explain`
    source: Source  #: the kind of data that it stands on
    prior: dict[str, float]  #: the weight of each of its features, before learning
    #: The same, where events have an order. A part with no weights is not computed.
    ordered_prior: dict[str, float]


@dataclass(frozen=True)
class Route(Part):
    seed: str  #: one of `WeightedGraph.seeds`
    walk: Callable[[WeightedGraph], Walk]  #: from the seed's nodes to items

    def from_seed(self, weighted: WeightedGraph) -> Walk:
        graph = weighted.graph
        sizes = {"items": graph.items, "tags": graph.tags, "friends": graph.users}
        return Seed(self.seed, sizes[self.seed.partition("/")[0]]) @ self.walk(weighted)


@dataclass(frozen=True)
class FactorScore(Part):
    seed: str  #: the items that the user's factors are solved from; some route must start there too


def _to_items(weighted: WeightedGraph, beam_scale: float = 1) -> Walk:
    return Step(weighted.user_items, beam_scale) @ _less_if_popular(weighted)


def _less_if_popular(weighted: WeightedGraph) -> Walk:
    return Scale(weighted.user_items.T.degrees(-0.3))


def _to_holders(weighted: WeightedGraph, beam_scale: float = 1, discount: float = 0.5) -> Walk:
    holders = weighted.user_items.T
    step = Scale(holders.degrees(-0.5)) @ Step(holders, beam_scale)
    return step @ Scale(holders.T.degrees(-discount))


def _similar_users(weighted: WeightedGraph) -> Walk:
    return _to_holders(weighted) @ _to_items(weighted)


def _closest_users(weighted: WeightedGraph) -> Walk:
    return _to_holders(weighted) @ Sharpen(3, relative=False) @ _to_items(weighted, 1 / 4)


def _users_lately(weighted: WeightedGraph) -> Walk:
    return _to_holders(weighted) @ Step(weighted.late_items) @ _less_if_popular(weighted)


def _neighbours(weighted: WeightedGraph) -> Walk:
    return Step(weighted.neighbours.derive("squared", lambda m: m.with_values(m.values**2)))


def _neighbours_twice(weighted: WeightedGraph) -> Walk:
    return Step(weighted.neighbours) @ Step(weighted.neighbours, 1 / 2)


def _distant_users(weighted: WeightedGraph) -> Walk:
    beyond = _to_holders(weighted, 1 / 2, discount=0.75) @ _to_items(weighted, 1 / 2)
    return _closest_users(weighted) @ beyond


def _matching_tags(weighted: WeightedGraph) -> Walk:
    item_tags, length = weighted.item_tags, weighted.tag_length
    tags = Scale(length(-1)) @ Step(item_tags, fan_out_scale=1 / 6) @ Scale(weighted.idf(3))
    return tags @ _tagged(weighted, item_tags, 1 / 2) @ Scale(length(-1, padding=2))


def _related_topics(weighted: WeightedGraph) -> Walk:
    item_tags = weighted.item_tags
    tags = Scale(item_tags.degrees(-0.75)) @ Step(item_tags, fan_out_scale=1 / 10)
    tags @= Scale(item_tags.T.degrees(-0.6))
    return tags @ _tagged(weighted, item_tags, 1 / 2) @ Scale(item_tags.degrees(-0.2))


def _site_tags(weighted: WeightedGraph) -> Walk:
    """The cosine of the tags that the site itself gave, such as genres."""
    rows, shape = weighted.graph.rows, weighted.item_tags.shape

    def make() -> Sparse:
        given = select(rows.taggings, rows.taggings.user == NOBODY)
        tags = Sparse.from_pairs(given.item, given.tag, 1, shape)
        return tags.scale_columns(
            np.log(shape[0] / np.maximum(tags.column_counts(), 1))
        ).unit_rows()

    tags = weighted.graph.relation("blend/site_tags", shape, make)
    savers = weighted.savers
    return Step(tags) @ Step(tags.T.pruned_by("popular", lambda: 1 + savers), fan_out_scale=2)


def _own_tags(weighted: WeightedGraph) -> Walk:
    items = Scale(weighted.idf(2)) @ _tagged(weighted, weighted.item_tags, 1 / 4)
    return items @ Scale(weighted.tag_length(-0.5, padding=1))


def _chosen_tags(weighted: WeightedGraph) -> Walk:
    item_tags = weighted.tag_votes
    items = Scale(item_tags.T.degrees(-0.25)) @ _tagged(weighted, item_tags, 1)
    return items @ Scale(item_tags.degrees(-0.25))


def _tagged(weighted: WeightedGraph, item_tags: Relation, beam_scale: float) -> Walk:
    """From tags to items. A big tag leads to its popular items that have few other tags."""

    def popular_first() -> Array:
        return np.asarray(np.sqrt((1 + weighted.savers) / np.maximum(weighted.tag_lengths, 1)))

    if not item_tags.degrees()[weighted.graph.holders == 0].any():
        return Step(item_tags.T.pruned_by("popular", popular_first), beam_scale)
    to_warm = Step(_warm(weighted, item_tags.T).pruned_by("popular", popular_first), beam_scale)
    return to_warm + Step(_cold(weighted, item_tags.T), beam_scale, fan_out_scale=1 / 2)


def _warm(weighted: WeightedGraph, to_items: Relation) -> Relation:
    holders = weighted.graph.holders
    return to_items.derive("warm", lambda matrix: matrix.scale_columns(holders > 0))


def _cold(weighted: WeightedGraph, to_items: Relation) -> Relation:
    """The edges to the site's items that nobody holds yet, which others would crowd out."""
    graph = weighted.graph

    def newest_first() -> Array:
        born = graph.rows.stated_time
        return 1 + (np.arange(graph.items) if born is None else born.argsort(stable=True).argsort())

    unheld = weighted.site_items & (graph.holders == 0)
    cold = to_items.derive("cold", lambda matrix: matrix.scale_columns(unheld))
    return cold.pruned_by("newest", newest_first)


_GAPS = np.arange(1, 11) ** -0.8  # the weight of a pair of visits, by how far apart they are


def _follows(weighted: WeightedGraph) -> Walk:
    return Step(weighted.near("follows", [0, *_GAPS], np.zeros(11)))


def _near(weighted: WeightedGraph, beam_scale: float = 1) -> Walk:
    return Step(weighted.near("near", [1, *_GAPS], [0, *_GAPS]), beam_scale)


def _near_twice(weighted: WeightedGraph) -> Walk:
    return _near(weighted) @ _near(weighted, 1 / 4)


def _word_items(weighted: WeightedGraph) -> Relation:
    """In this graph's own cache, since a hold-out borrows the words but has other cold items."""
    words = weighted.item_words.T
    return weighted.graph.relation("blend/word_items", words.shape, words.make)


def _words(weighted: WeightedGraph) -> Walk:
    words, savers = weighted.item_words, weighted.savers
    to_items = _warm(weighted, _word_items(weighted)).pruned_by(
        "popular", lambda: np.sqrt(1 + savers)
    )
    return Step(words, 1 / 2) @ Step(to_items, 1 / 2)


def _new_words(weighted: WeightedGraph) -> Walk:
    words = weighted.item_words
    return Step(words, 1 / 2) @ Step(_cold(weighted, _word_items(weighted)), 1, fan_out_scale=2)


def _choosy(weighted: WeightedGraph, name: str, relation: Relation, power: float) -> Array:
    """Users' degrees to a power; but 0 for an account that befriends far more than any other."""

    def make(friends: Sparse) -> Array:
        counts = friends.lengths()
        return np.asarray(relation.degrees(power) * (counts <= allowance(counts)))

    return weighted.graph.friends.vector(f"blend/choosy {name}", make)


def _friends(weighted: WeightedGraph, beam_scale: float = 1) -> Walk:
    friends = Scale(_choosy(weighted, "items", weighted.user_items, -0.25))
    return friends @ _to_items(weighted, beam_scale)


def _friends_of_friends(weighted: WeightedGraph) -> Walk:
    listed = weighted.graph.friends
    circle = Scale(_choosy(weighted, "friends", listed, -0.5)) @ Step(listed)
    circle @= Scale(listed.T.degrees(-0.5))
    return circle @ _friends(weighted, 1 / 2)


def _chosen_friends(weighted: WeightedGraph) -> Walk:
    return Scale(weighted.user_items.degrees(-0.25)) @ Step(weighted.user_items)


def _prior(root: float, linear: float, confidence: float = 0) -> dict[str, float]:
    return {"root": root, "linear": linear, "confidence": confidence}


# No history shows what an explicit seed is worth, so this is set by judgement and never moves.
_EXPLICIT = _prior(6, 3)

_UNUSED: dict[str, float] = {}

# fmt: off
ROUTES = (
    Route("users", "similar users", "saves",
          _prior(1.1, -0.1, -0.6), _prior(0.3, 0.1, 0.7), "items", _similar_users),
    Route("near_users", "closest users", "saves",
          _prior(0.3, 0, 1.1), _UNUSED, "items", _closest_users),
    Route("late_users", "similar users, lately", "dates",
          _UNUSED, _prior(0.6, -0.2), "items/fading", _users_lately),
    Route("neighbours", "closest items", "saves",
          _prior(0.8, -0.1, 0.2), _UNUSED, "items", _neighbours),
    Route("far_neighbours", "their closest items", "saves",
          _prior(-0.2, -0.4, -0.2), _UNUSED, "items", _neighbours_twice),
    # It did not pay for its time, but models of the first release have weights for it.
    Route("far_users", "distant users", "saves",
          _UNUSED, _UNUSED, "items", _distant_users),
    Route("seed_items", "chosen items", "saves",
          _EXPLICIT, _EXPLICIT, "items/chosen", _similar_users),
    Route("tag_cosine", "matching tags", "tags",
          _prior(0.3, 0.2, -0.3), _UNUSED, "items", _matching_tags),
    Route("tag_walk", "related topics", "tags",
          _prior(0.9, 0.2), _UNUSED, "items", _related_topics),
    Route("recent_tags", "recent topics", "tags",
          _UNUSED, _prior(0.9, 0.2, 1.0), "items/fading", _related_topics),
    Route("site_tags", "the site's tags", "tags",
          _UNUSED, _UNUSED, "items", _site_tags),
    Route("user_tags", "own tags", "tags",
          _prior(0.1, 0.5, 0.4), _prior(0.1, 0.3), "tags", _own_tags),
    Route("seed_tags", "chosen tags", "tags",
          _EXPLICIT, _EXPLICIT, "tags/chosen", _chosen_tags),
    Route("friends", "friends", "friends",
          _prior(0.2, 0.2), _prior(0.2, 0.2), "friends", _friends),
    Route("far_friends", "friends of friends", "friends",
          _prior(0.4, 0.1), _prior(0.2, 0.1), "friends", _friends_of_friends),
    # A visitor can name people even where nobody lists a friend.
    Route("seed_friends", "chosen friends", "saves",
          _EXPLICIT, _EXPLICIT, "friends/chosen", _chosen_friends),
    Route("words", "matching words", "words",
          _prior(0.8, 0.2, -0.3), _prior(0.6, -0.3, -0.4), "items", _words),
    Route("recent_words", "recent words", "words",
          _UNUSED, _prior(0.6, 0.1), "items/hours", _words),
    Route("new_words", "a new item's words", "words",
          _prior(3, 3), _prior(3, 3), "items", _new_words),
    Route("follows", "what follows", "order",
          _UNUSED, _prior(0.3, 0.4, 1.6), "items/latest", _follows),
    Route("last_follows", "what follows the last visit", "order",
          _UNUSED, _prior(0.4, 0, 0.2), "items/last", _follows),
    # This and the site's tags serve only "more like this".
    Route("near", "companion items", "order",
          _UNUSED, _UNUSED, "items/latest", _near),
    Route("near_twice", "companions' companions", "order",
          _UNUSED, _prior(0.8, -0.7, -1.0), "items/fading", _near_twice),
)
FACTOR_SCORES = (
    FactorScore("factors", "taste", "saves",
                {"linear": 2.8, "root": 3.3}, {"linear": 0.5, "root": 2.1}, "items"),
    FactorScore("recent_factors", "recent taste", "order",
                _UNUSED, {"linear": 0.6, "root": 2.8}, "items/latest"),
)
_OTHER_PARTS = (
    Part("popularity", "popularity", "saves",
         {"log": -0.9, "squared": 1.4, "taggers": 0.3},
         {"log": -1.7, "squared": 0.1, "history": -0.7}),
    Part("tag_count", "tag count", "tags", {"log": -1.0, "none": 0.5}, {"log": -0.5, "none": 0.1}),
    Part("freshness", "freshness", "dates", {"log": 0.1}, {"log": 0.3, "newest": 0.1}),
    Part("trend", "trend", "dates",
         {"recent": 0.2}, {"lately": 0.4, "recent": 0.5, "latest": 0.4, "now": 0.5}),
    Part("own", "own history", "repeats", _UNUSED, _UNUSED),
)
# fmt: on
PARTS = {part.id: part for part in (*ROUTES, *FACTOR_SCORES, *_OTHER_PARTS)}
