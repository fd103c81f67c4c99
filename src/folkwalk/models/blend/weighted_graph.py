"""The graph as Blend weighs it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from folkwalk.graph.graph import Graph
from folkwalk.graph.sparse import Sparse, inverse, raised
from folkwalk.kernels.jit import Array
from folkwalk.models.blend.hyperparameters import Hyperparameters
from folkwalk.models.blend.tag_quality import tag_worth
from folkwalk.models.queries import Queries

_TAGGED_ONLY = 0.3  # beside a usual save's 1


class WeightedGraph:
    def __init__(
        self, graph: Graph, hyperparameters: Hyperparameters, known_worth: Array | None = None
    ) -> None:
        """`known_worth` is each tag's worth, if it was judged on a larger graph."""
        self.graph = graph
        self.hyperparameters = hyperparameters
        saves_apart = hyperparameters.saves_apart
        #: The pairs of the kind that Blend predicts.
        self.targets = targets = graph.saves if saves_apart else graph.weights
        #: How strongly each user holds each item.
        self.user_items = graph.relation(
            "blend/user_items",
            targets.shape,
            lambda: _strengths(graph.user_items.matrix, targets.matrix, saves_apart),
        )
        self.tag_worth = worth = self.per_tag(
            "tag_worth", lambda: tag_worth(graph) if known_worth is None else known_worth
        )
        self.item_tags = graph.item_tags.derive("blend", lambda m: m.logged().scale_columns(worth))

    def has(self, source: str) -> bool:
        """Whether the data has anything for this source's routes to walk."""
        relation = {"tags": self.graph.item_tags, "friends": self.graph.friends}.get(source)
        return relation is None or relation.matrix.edges > 0

    def per_item(self, name: str, make: Callable[[], Array]) -> Array:
        return self._vector(name, self.graph.items, make)

    def per_tag(self, name: str, make: Callable[[], Array]) -> Array:
        return self._vector(name, self.graph.tags, make)

    def seeds(self, queries: Queries) -> dict[str, Sparse]:
        if queries.recent is None:
            items = self.user_items.matrix.take(queries.users)
        else:
            items = _strengths(queries.items, queries.saves, self.hyperparameters.saves_apart)
        seeds = {"items": items, "tags": queries.tags.logged(), "friends": queries.friends}
        if queries.explicit is not None:
            seeds |= {
                "tags/chosen": queries.explicit.tags,
                "friends/chosen": queries.explicit.friends,
            }
            if queries.explicit.items.edges:
                seeds["items/chosen"] = queries.explicit.items
        return seeds

    @cached_property
    def savers(self) -> Array:
        """For each item, the pairs of the kind that Blend predicts."""
        return self.per_item("savers", lambda: self.targets.matrix.column_counts())

    @cached_property
    def tagged_items(self) -> Array:
        return self.per_tag("tagged_items", lambda: self.graph.item_tags.matrix.column_counts())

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


def _strengths(items: Sparse, saves: Sparse, saves_apart: bool) -> Sparse:
    """log(1 + weight), at a mean of 1 for each user, since users play on different scales."""
    if saves.edges == items.edges and (saves.values == 1).all():
        return items
    logs = saves.logged()
    logs = logs.scale_rows(logs.lengths() * inverse(logs.row_sums()))
    if saves.edges == items.edges:
        return items.with_values(items.values * logs.values)
    strengths = np.full(items.edges, _TAGGED_ONLY if saves_apart else 1, np.float32)
    strengths[items.places(saves.row_of_each_edge(), saves.indices)] = logs.values
    return items.with_values(items.values * strengths)
