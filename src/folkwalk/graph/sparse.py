"""A read-only sparse matrix in the layout that kernels take, and cheap to make for one query."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse as scipy_sparse

from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.sparse import SparseArrays, find_each, take_rows

_FEW_PAIRS = 5_000  # up to this many, SciPy takes longer to check its input than to add it up
_NO_COLUMNS, _NO_VALUES = frozen(np.empty(0, np.int32)), frozen(np.empty(0, np.float32))


class Sparse:
    """Compressed rows. `places`, `at` and `has` need sorted, distinct columns, as a graph has."""

    def __init__(self, indptr: Array, indices: Array, values: Array, width: int) -> None:
        self.indptr = frozen(np.ascontiguousarray(indptr, np.int64))
        self.indices = frozen(np.ascontiguousarray(indices, np.int32))
        self.values = frozen(np.ascontiguousarray(values, np.float32))
        self.height = len(indptr) - 1
        self.width = width

    @staticmethod
    def from_scipy(matrix: Any) -> "Sparse":
        rows = scipy_sparse.csr_array(matrix)
        if not (rows.has_canonical_format and rows.data.all()):
            rows = rows.copy()
            rows.sum_duplicates()
            rows.eliminate_zeros()
        return Sparse(rows.indptr, rows.indices, rows.data, rows.shape[1])

    @staticmethod
    def from_pairs(
        rows: ArrayLike, columns: ArrayLike, values: ArrayLike, shape: tuple[int, int]
    ) -> "Sparse":
        """From entries in any order. Repeated ones add up."""
        weights = np.broadcast_to(np.asarray(values, np.float32), np.shape(rows))
        places = (np.asarray(rows, np.int32), np.asarray(columns, np.int32))
        if len(weights) > _FEW_PAIRS:
            return Sparse.from_scipy(scipy_sparse.coo_array((weights, places), shape=shape))
        keys = places[0].astype(np.int64) << 32 | places[1]
        order = keys.argsort(kind="stable")
        firsts = np.diff(keys[order], prepend=-1).nonzero()[0]
        sums, kept = np.add.reduceat(weights[order], firsts), order[firsts]
        return Sparse.from_sorted(places[0][kept], places[1][kept], sums, shape).without_zeros()

    @staticmethod
    def from_sorted(rows: Array, columns: Array, values: Array, shape: tuple[int, int]) -> "Sparse":
        """From distinct entries in row-major order, without copying them."""
        starts = np.searchsorted(rows, np.arange(shape[0] + 1, dtype=rows.dtype))
        return Sparse(starts, columns, values, shape[1])

    @staticmethod
    def from_lengths(lengths: Array, columns: Array, values: Array, width: int) -> "Sparse":
        starts = np.zeros(len(lengths) + 1, np.int64)
        np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
        return Sparse(starts, columns, values, width)

    @staticmethod
    def empty(height: int, width: int) -> "Sparse":
        return Sparse(np.zeros(height + 1, np.int64), _NO_COLUMNS, _NO_VALUES, width)

    @staticmethod
    def one_each(columns: Array, width: int) -> "Sparse":
        """A 1 in each row at its column, or an empty row where that is negative."""
        present = columns >= 0
        filled = columns[present]
        return Sparse.from_lengths(present, filled, np.ones(len(filled), np.float32), width)

    @staticmethod
    def one_row(columns: Array, width: int) -> "Sparse":
        """A 1 at each of these columns."""
        return Sparse(np.array([0, len(columns)]), columns, np.ones(len(columns)), width)

    @staticmethod
    def stack(parts: Sequence["Sparse"]) -> "Sparse":
        """The parts' rows, one after another."""
        lengths = np.concatenate([part.lengths() for part in parts])
        columns = np.concatenate([part.indices for part in parts])
        values = np.concatenate([part.values for part in parts])
        return Sparse.from_lengths(lengths, columns, values, parts[0].width)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def edges(self) -> int:
        return len(self.indices)

    def arrays(self) -> SparseArrays:
        return SparseArrays(self.indptr, self.indices, self.values)

    def to_scipy(self) -> Any:
        # SciPy widens both index arrays to the wider one's type.
        narrow = self.edges <= np.iinfo(np.int32).max
        indptr = self.indptr.astype(np.int32) if narrow else self.indptr
        return scipy_sparse.csr_array((self.values, self.indices, indptr), shape=self.shape)

    def row(self, row: int) -> tuple[Array, Array]:
        """One row's columns and values."""
        span = slice(self.indptr[row], self.indptr[row + 1])
        return self.indices[span], self.values[span]

    def take(self, rows: Array) -> "Sparse":
        """The given rows; a negative one comes out empty."""
        chosen = frozen(np.ascontiguousarray(rows, np.int32))
        return Sparse(*take_rows(self.indptr, self.indices, self.values, chosen), self.width)

    def places(self, rows: Array, columns: Array) -> Array:
        """Where each (row, column) stands among the entries, or -1. A negative row is empty."""
        pairs = (frozen(np.ascontiguousarray(part, np.int32)) for part in (rows, columns))
        return find_each(self.indptr, self.indices, *pairs)

    def at(self, rows: Array, columns: Array) -> Array:
        """The value at each (row, column), or 0."""
        places = self.places(rows, columns)
        found = np.zeros(len(places), np.float32)
        found[places >= 0] = self.values[places[places >= 0]]
        return found

    def has(self, rows: Array, columns: Array) -> Array:
        return self.places(rows, columns) >= 0

    def transposed(self) -> "Sparse":
        columns = self.to_scipy().tocsc()
        return Sparse(columns.indptr, columns.indices, columns.data, self.height)

    def column_counts(self) -> Array:
        counts = np.zeros(self.width, np.int64)
        np.add.at(counts, self.indices, 1)
        return counts

    def lengths(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    def row_of_each_edge(self) -> Array:
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths())

    def place_in_row(self) -> Array:
        """For each edge, how many of its row come before it."""
        places: Array = np.arange(self.edges) - self.indptr[:-1].repeat(self.lengths())
        return places

    def row_norms(self) -> Array:
        """Each row's Euclidean length."""
        norms: Array = np.sqrt(self.with_values(self.values**2).row_sums())
        return norms

    def row_sums(self) -> Array:
        sums = np.zeros(self.height)
        filled = self.lengths() > 0
        sums[filled] = np.add.reduceat(self.values, self.indptr[:-1][filled], dtype=np.float64)
        return sums

    def with_values(self, values: Array) -> "Sparse":
        return Sparse(self.indptr, self.indices, values, self.width)

    def pattern(self) -> "Sparse":
        """A 1 for every entry, stored zeros included."""
        return self.with_values(np.ones_like(self.values))

    def scale_rows(self, factors: Array) -> "Sparse":
        return self.with_values(self.values * factors.astype(np.float32).repeat(self.lengths()))

    def scale_columns(self, factors: Array) -> "Sparse":
        """Entries that come to 0 are dropped."""
        scaled = factors.astype(np.float32)[self.indices]
        scaled *= self.values
        return self.with_values(scaled).without_zeros()

    def logged(self) -> "Sparse":
        """Every weight w as log(1 + w)."""
        return self.with_values(np.log1p(self.values))

    def where(self, kept: Array) -> "Sparse":
        """Only the marked entries, in the same order."""
        if kept.all():
            return self
        starts = self.indptr - np.flatnonzero(~kept).searchsorted(self.indptr)
        return Sparse(starts, self.indices[kept], self.values[kept], self.width)

    def among(self, columns: Array) -> "Sparse":
        """Only the entries in the marked columns."""
        return self.where(columns[self.indices])

    def without_zeros(self) -> "Sparse":
        return self.where(self.values != 0)

    def sorted_rows(self) -> "Sparse":
        """For rows that were in rank order."""
        return Sparse.from_scipy(self.to_scipy())

    def unit_rows(self) -> "Sparse":
        """Divide each row by its Euclidean length."""
        return self.scale_rows(inverse(self.row_norms()))

    def normalize(self) -> "Sparse":
        """Divide each row by its sum."""
        return self.scale_rows(inverse(self.row_sums()))

    def __add__(self, other: Self) -> "Sparse":
        if not (self.edges and other.edges):
            return (self if self.edges else other).without_zeros()
        if self.edges + other.edges > _FEW_PAIRS:
            return Sparse.from_scipy(self.to_scipy() + other.to_scipy())
        both = Sparse.stack([self, other])
        rows = both.row_of_each_edge() % self.height
        return Sparse.from_pairs(rows, both.indices, both.values, self.shape)

    def completed(self, other: Self) -> "Sparse":
        """With those entries of `other` that this lacks. Its stored zeros stay."""
        extra = other.where(~self.has(other.row_of_each_edge(), other.indices))
        if not extra.edges:
            return self
        # Sums drop zeros, so they go through this one as -1.
        both = self.with_values(np.where(self.values == 0, -1, self.values)) + extra
        return both.with_values(np.maximum(both.values, 0))

    def pushed_through(self, other: Self) -> "Sparse":
        """The matrix product, for queries' rows only: all of its terms are in memory at once."""
        terms = other.take(self.indices).scale_rows(self.values)
        rows = self.row_of_each_edge().repeat(terms.lengths())
        return Sparse.from_pairs(rows, terms.indices, terms.values, (self.height, other.width))


def raised(values: Array, power: float) -> Array:
    """x to any power, with 0 staying 0."""
    powers: Array = np.power(values, power, out=np.zeros(len(values)), where=values > 0)
    return powers


def inverse(values: Array) -> Array:
    """1/x, with 1/0 = 0."""
    inverses: Array = np.divide(1, values, out=np.zeros(np.shape(values)), where=values != 0)
    return inverses
