"""A named matrix of the graph, whose reversals and weightings are each made once."""

from collections.abc import Callable

import numpy as np

from folkwalk.graph.cache import ArrayCache, require
from folkwalk.graph.sparse import Sparse, inverse, raised
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.sparse import keep_strongest


class Relation:
    """Weighted edges from one kind of node (rows) to another (columns).

    Nothing is computed until `matrix` is read, so describing a walk costs nothing.
    """

    def __init__(
        self, cache: ArrayCache, name: str, shape: tuple[int, int], make: Callable[[], Sparse]
    ) -> None:
        self.name = name
        self.shape = shape
        self._cache = cache
        self._make = make
        self._matrix: Sparse | None = None
        self._reverse: Relation | None = None
        self._derived: dict[str, Relation] = {}
        self._appeal: Callable[[Sparse], Array] = _rarity

    @property
    def matrix(self) -> Sparse:
        if self._matrix is None:
            parts = self._cache.arrays(self.name, ("indptr", "indices", "values"), self._parts)
            matrix = Sparse(parts[0], parts[1], parts[2], self.shape[1])
            require(matrix.shape == self.shape and _in_bounds(matrix), self.name)
            self._matrix = matrix
        return self._matrix

    def _parts(self) -> tuple[Array, ...]:
        made = self._make()
        return made.indptr, made.indices, made.values

    def derive(self, name: str, change: Callable[[Sparse], Sparse]) -> "Relation":
        """A relation of the same shape, made from this one's matrix."""
        if name not in self._derived:
            self._derived[name] = Relation(
                self._cache, f"{self.name}.{name}", self.shape, lambda: change(self.matrix)
            )
        return self._derived[name]

    def vector(self, name: str, measure: Callable[[Sparse], Array]) -> Array:
        """A float32 for each row, made from this one's matrix."""
        return self._cache.array(
            f"{self.name}.{name}", self.shape[:1], lambda: measure(self.matrix).astype(np.float32)
        )

    @property
    def T(self) -> "Relation":
        if self._reverse is None:
            reverse = Relation(
                self._cache, f"{self.name}.T", self.shape[::-1], lambda: self.matrix.transposed()
            )
            reverse._reverse = self
            self._reverse = reverse
        return self._reverse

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

    def favouring(self, name: str, appeal: Callable[[], Array]) -> "Relation":
        """The same edges, but `strongest` judges their targets by another appeal."""
        favoured = self.derive(name, lambda matrix: matrix)
        favoured._appeal, favoured._reverse = lambda _: appeal(), self.T
        return favoured

    def strongest(self, fan_out: int) -> "Relation":
        """At most `fan_out` edges a row, by weight times the target's appeal: at first, rarity."""
        return self.derive(f"strongest{fan_out}", lambda m: _strongest(m, fan_out, self._appeal))


def _rarity(matrix: Sparse) -> Array:
    return inverse(np.sqrt(np.ones(matrix.height, np.float32) @ matrix.to_scipy()))


def _strongest(matrix: Sparse, fan_out: int, judge: Callable[[Sparse], Array]) -> Sparse:
    lengths = matrix.lengths()
    longest = int(lengths.max(initial=0))
    if longest <= fan_out:
        return matrix
    appeal = frozen(judge(matrix).astype(np.float32))
    starts = np.concatenate([[0], np.cumsum(np.minimum(lengths, fan_out))])
    kept = starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    strengths = np.empty(longest, np.float32)
    keep_strongest(matrix.indptr, matrix.indices, matrix.values, appeal, *kept, strengths)
    return Sparse(*kept, matrix.width)


def _in_bounds(matrix: Sparse) -> bool:
    lengths = matrix.lengths()
    return bool(
        matrix.indptr[0] == 0
        and matrix.indptr[-1] == matrix.edges == len(matrix.values)
        and 0 <= lengths.min(initial=0) <= lengths.max(initial=0) <= matrix.width
        and (matrix.edges == 0 or matrix.indices.view(np.uint32).max() < matrix.width)
    )
