"""The graph as Blend weighs it."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from folkwalk.data.row_keys import run_starts
from folkwalk.data.rows import Saves, filled, select
from folkwalk.graph.graph import Graph
from folkwalk.graph.relation import Relation
from folkwalk.graph.sparse import Sparse, inverse, raised
from folkwalk.kernels.jit import Array
from folkwalk.models.blend import influence
from folkwalk.models.blend.follows import Visits, late_pairs
from folkwalk.models.blend.hyperparameters import Hyperparameters, dated_posts, with_posts
from folkwalk.models.blend.tag_quality import tag_worth
from folkwalk.models.blend.words import item_words

_HOLDERS_OF_DOUBT = 5  # an item with this many is taken to be halfway to the usual rate of repeats
_MOST_REPEATS = 10  # of one holder
_NEIGHBOURS = 50
_TAGGED_ONLY, MOST_STRENGTH = 0.3, 3  # beside a usual save's 1


class WeightedGraph:
    def __init__(
        self, graph: Graph, hyperparameters: Hyperparameters, whole: "WeightedGraph | None" = None
    ) -> None:
        """A graph with some events hidden takes from the `whole` what gives none of them away."""
        self.graph = graph
        self.hyperparameters = hyperparameters
        saves_apart = hyperparameters.saves_apart
        #: The pairs of the kind that Blend predicts.
        self.targets = targets = graph.saves if saves_apart else graph.weights
        #: How strongly each user holds each item.
        self.user_items = graph.relation(
            "blend/user_items",
            targets.shape,
            lambda: strengths(graph.user_items.matrix, targets.matrix, saves_apart),
        )
        self.tag_votes = votes = graph.relation(
            "blend/tag_votes", graph.item_tags.shape, lambda: influence.tag_votes(graph)
        )

        def judged() -> Array:
            return np.asarray(tag_worth(graph, votes.matrix) * influence.shared_tags(graph))

        self.tag_worth: Array = whole.tag_worth if whole else self.per_tag("tag_worth", judged)
        worth = self.tag_worth
        self.item_tags = votes.derive("blend", lambda m: m.logged().scale_columns(worth))

        self._whole = whole

    @cached_property
    def item_words(self) -> Relation:
        """Items × words, as TF-IDF rows of length 1."""
        return _item_words(self.graph) if self._whole is None else self._whole.item_words

    def has(self, source: str) -> bool:
        """Whether the data has anything for this source's routes to walk."""
        if source == "words":
            return self.item_words.shape[1] > 0
        relation = {"tags": self.graph.item_tags, "friends": self.graph.friends}.get(source)
        return relation is None or relation.matrix.edges > 0

    def per_item(self, name: str, make: Callable[[], Array]) -> Array:
        return self._vector(name, self.graph.items, make)

    def per_tag(self, name: str, make: Callable[[], Array]) -> Array:
        return self._vector(name, self.graph.tags, make)

    @cached_property
    def posts(self) -> Saves:
        made, kept = (
            cache(lambda: dated_posts(self.graph, self.hyperparameters.saves_apart)),
            self.graph.cache,
        )
        shape = (kept.count("blend/posts", lambda: len(made().user)),)

        def column(field: str) -> Array:
            return kept.array(f"blend/posts/{field}", shape, lambda: filled(made(), field))

        return Saves(*map(column, ("user", "item", "weight", "time")))

    @cached_property
    def events(self) -> Saves:
        return with_posts(self.graph, self.posts)

    @cached_property
    def kind_names(self) -> list[str]:
        """By code. The last, at -1, is for events of no kind."""
        return [*(kind.name for kind in self.graph.rows.kinds), ""]

    def reaches_goal(self, events: Saves) -> Array:
        """Which events are of the kind that Blend predicts."""
        goal = self.hyperparameters.goal
        if goal is None:
            return np.ones(len(events.user), np.bool_)
        is_goal = np.array([name == goal for name in self.kind_names])
        return np.asarray(is_goal[filled(events, "kind")])

    @property
    def goals(self) -> Relation:
        """The pairs that have reached the goal."""

        def make() -> Sparse:
            reached = select(self.events, self.reaches_goal(self.events))
            return Sparse.from_pairs(reached.user, reached.item, 1, self.targets.shape).pattern()

        return self.graph.relation("blend/goals", self.targets.shape, make)

    @cached_property
    def site_items(self) -> Array:
        return influence.site_items(self.graph)

    @cached_property
    def repeat_rates(self) -> Array:
        """For each item, the log of how often a holder takes it again."""

        def make() -> Array:
            user, item = self.events[:2]
            starts = np.flatnonzero(run_starts(user, item))
            repeats = np.minimum(np.diff(starts, append=len(user)) - 1, _MOST_REPEATS)
            again = np.bincount(item[starts], repeats, self.graph.items)
            usual = max(again.sum(), 1) / max(self.savers.sum(), 1)
            rates = (again / usual + _HOLDERS_OF_DOUBT) / (self.savers + _HOLDERS_OF_DOUBT)
            return np.asarray(np.log(rates))

        return self.per_item("repeat_rates", make)

    def near(self, name: str, later: ArrayLike, earlier: ArrayLike) -> Relation:
        """From items to those that come near them in a visit's order; see `Visits.near`."""
        graph, visits = self.graph, self._visits
        return graph.relation(
            f"blend/{name}", (graph.items,) * 2, lambda: visits().near(later, earlier)
        )

    @property
    def neighbours(self) -> Relation:
        """From each item to those that its holders most often hold too."""
        graph, held = self.graph, self.user_items

        def make() -> Sparse:
            return Visits.of_users(held.matrix, graph.threads).near([1], [0], _NEIGHBOURS)

        return graph.relation("blend/neighbours", (graph.items,) * 2, make)

    @property
    def late_items(self) -> Relation:
        """From each user to what they took late in the site's history."""
        graph, posts, shape = self.graph, self.posts, self.targets.shape
        return graph.relation(
            "blend/late_items", shape, lambda: late_pairs(with_posts(graph, posts), shape)
        )

    @cached_property
    def _visits(self) -> Callable[[], Visits]:
        graph, posts = self.graph, self.posts
        return cache(lambda: Visits.of_events(with_posts(graph, posts), graph.items, graph.threads))

    @cached_property
    def savers(self) -> Array:
        """For each item, the pairs of the kind that Blend predicts."""
        return self.per_item("savers", lambda: self.targets.matrix.column_counts())

    @cached_property
    def tagged_items(self) -> Array:
        return self.per_tag("tagged_items", lambda: self.tag_votes.matrix.column_counts())

    def idf(self, power: float) -> Array:
        """Each tag's inverse document frequency, to a power."""

        def make() -> Array:
            items = np.count_nonzero(self.item_tags.matrix.lengths())
            return raised(np.log1p(items * inverse(self.tagged_items)), power)

        return self.per_tag(f"idf^{power:g}", make)

    def tag_length(self, power: float, padding: float = 0) -> Array:
        """The length of each item's TF-IDF row, plus `padding` mean lengths, to a power."""

        def make() -> Array:
            lengths = self.tag_lengths
            return raised(
                lengths + padding * lengths.sum() / max(np.count_nonzero(lengths), 1), power
            )

        return self.per_item(f"tag_length+{padding:g}^{power:g}", make)

    @cached_property
    def tag_lengths(self) -> Array:
        return self.item_tags.matrix.scale_columns(self.idf(1)).row_norms()

    def _vector(self, name: str, size: int, make: Callable[[], Array]) -> Array:
        return self.graph.cache.array(f"blend/{name}", (size,), lambda: make().astype(np.float32))


def _item_words(graph: Graph) -> Relation:
    texts, items = graph.rows.texts, graph.items

    @cache
    def make() -> Sparse:
        counts = item_words(texts, items)
        idf = np.log1p(np.count_nonzero(counts.lengths()) / counts.column_counts())
        return counts.logged().scale_columns(idf).unit_rows()

    width = graph.cache.count("blend/word_count", lambda: make().width)
    return graph.relation("blend/item_words", (items, width), make)


def strengths(items: Sparse, saves: Sparse, saves_apart: bool) -> Sparse:
    """log(1 + weight), at a mean of 1 for each user, since users play on different scales."""
    if saves.edges == items.edges and (saves.values == 1).all():
        return items
    logs = saves.logged()
    logs = logs.scale_rows(logs.lengths() * inverse(logs.row_sums()))
    logs = logs.with_values(np.minimum(logs.values, MOST_STRENGTH))
    if saves.edges == items.edges:
        return items.with_values(items.values * logs.values)
    strengths = np.full(items.edges, _TAGGED_ONLY if saves_apart else 1, np.float32)
    strengths[items.places(saves.row_of_each_edge(), saves.indices)] = logs.values
    return items.with_values(items.values * strengths)
