"""A named matrix of the graph, whose reversals and weightings are each made once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from folkwalk.graph.cache import ArrayCache
from folkwalk.graph.sparse import Sparse, inverse, raised
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.sparse import keep_strongest


@dataclass(frozen=True)
class Relation:
    """Weighted edges from one kind of node (rows) to another (columns).

    It is only a name and a recipe. The cache keeps the matrix, which is made when first read, so
    describing a walk costs nothing. No recipe may refer to an owner of its relation: that cycle
    would keep a dropped model's memory, and its file, until the garbage collector came by.
    """

    cache: ArrayCache
    name: str
    shape: tuple[int, int]
    make: Callable[[], Sparse] = field(compare=False)
    reverse: "Relation | None" = field(default=None, compare=False)
    priority: Callable[[], Array] | None = field(default=None, compare=False)

    @property
    def matrix(self) -> Sparse:
        return self.cache.matrix(self.name, self.shape, self.make)

    def derive(self, name: str, change: Callable[[Sparse], Sparse]) -> "Relation":
        """A relation of the same shape, made from this one's matrix."""
        return Relation(self.cache, f"{self.name}.{name}", self.shape, lambda: change(self.matrix))

    def vector(self, name: str, measure: Callable[[Sparse], Array]) -> Array:
        """A float32 for each row, made from this one's matrix."""
        return self.cache.array(
            f"{self.name}.{name}", self.shape[:1], lambda: measure(self.matrix).astype(np.float32)
        )

    @property
    def T(self) -> "Relation":
        return self.reverse or Relation(
            self.cache, f"{self.name}.T", self.shape[::-1], lambda: self.matrix.transposed(), self
        )

    def binary(self) -> "Relation":
        """Every edge with weight 1."""
        if (self.matrix.values == 1).all():
            return self
        return self.derive("binary", Sparse.pattern)

    def normalized(self) -> "Relation":
        """Each row divided by its sum."""
        return self.derive("normalized", Sparse.normalize)

    def unit_length(self) -> "Relation":
        """Each row divided by its Euclidean length."""
        return self.derive("unit", Sparse.unit_rows)

    def degrees(self, power: float = 1) -> Array:
        """Each row's sum to the given power; 0 for an empty row."""
        return self.vector(f"degrees^{power:g}", lambda matrix: raised(matrix.row_sums(), power))

    def pruned_by(self, name: str, priority: Callable[[], Array]) -> "Relation":
        """The same edges, but `strongest` gives their targets this priority."""
        return replace(self.derive(name, lambda matrix: matrix), reverse=self.T, priority=priority)

    def strongest(self, fan_out: int) -> "Relation":
        """At most `fan_out` edges a row, by weight times the target's priority, or its rarity."""
        return self.derive(f"strongest{fan_out}", lambda m: _strongest(m, fan_out, self.priority))


def _rarity(matrix: Sparse) -> Array:
    return inverse(np.sqrt(np.ones(matrix.height, np.float32) @ matrix.to_scipy()))


def _strongest(matrix: Sparse, fan_out: int, priority: Callable[[], Array] | None) -> Sparse:
    lengths = matrix.lengths()
    longest = int(lengths.max(initial=0))
    if longest <= fan_out:
        return matrix
    priorities = frozen((priority() if priority else _rarity(matrix)).astype(np.float32))
    starts = np.concatenate([[0], np.cumsum(np.minimum(lengths, fan_out))])
    kept = starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    strengths = np.empty(longest, np.float32)
    keep_strongest(matrix.indptr, matrix.indices, matrix.values, priorities, *kept, strengths)
    return Sparse(*kept, matrix.width)
