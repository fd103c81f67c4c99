"""A small factorisation of the graph, which stands in for very long walks.

It is implicit-feedback alternating least squares, with a row for each user and each common tag.
Only the items' factors are kept: a query's own is solved from its items, so visitors have one too.
"""

from functools import cached_property

import numpy as np

from folkwalk.graph.sparse import Sparse, inverse, raised
from folkwalk.graph.splits import hold_out
from folkwalk.kernels.blend import Taste
from folkwalk.kernels.factors import refine_rows
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.models.blend.item_features import Timeline
from folkwalk.models.blend.signals import Signals
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import one_blas_thread, run_all, spans

_STEPS = 2  # of conjugate gradients, for each row in each sweep
_COMMON_TAG = 5  # items
_TASKS_A_THREAD = 4
_ROWS_A_GRAM = 4096


class Factorisation:
    def __init__(self, signals: Signals, seed: int) -> None:
        self._signals = signals
        self._seed = seed
        self.rank, self._sweeps = signals.outline.rank, signals.outline.sweeps
        self._threads = signals.graph.threads
        cache, items = signals.graph.cache, signals.graph.items
        # Where users overlap more, the pairs that are missing say more, and so weigh more.
        savers = signals.savers.astype(np.float64)
        users = np.count_nonzero(signals.held.matrix.lengths())
        overlap = max((savers**2).sum() / max(savers.sum() * users, 1), 1e-6) / 0.04
        self._missing_weight = 0.03 * overlap**0.7 * signals.outline.density
        self._ridge = 3 * overlap**0.2

        with one_blas_thread():
            confidence = signals.per_item("confidence", self._confidence)
            factors = cache.array(
                "blend/factors", (items, self.rank), lambda: self._fit(confidence)
            )
            square = cache.array(
                "blend/gram", (self.rank, self.rank), lambda: self._square(factors)
            )
            spread = square + (1e-5 * np.trace(square) + 1e-20) * np.eye(
                self.rank, dtype=np.float32
            )
            roots = signals.per_item("taste_bounds", lambda: np.sqrt(_bounds(factors, spread)))
        gram = self._gram(square)
        self.arrays = Taste(as_block(factors), confidence, gram, _block(spread), roots)

    @cached_property
    def _rows(self) -> Sparse:
        signals = self._signals
        users, counts = signals.held.matrix, signals.tagged_items
        if signals.outline.factorise_once:
            times = Timeline(signals).pair_times
            hidden = hold_out(signals.targets.matrix, times, self._seed).pairs
            strengths = users.values.copy()
            strengths[users.places(hidden.row_of_each_edge(), hidden.indices)] = 0
            users = users.with_values(strengths).without_zeros()
        if not signals.item_tags.matrix.edges or not signals.outline.tag_trust:
            return users
        common = np.flatnonzero(counts >= _COMMON_TAG)
        strengths = 2.5 * signals.outline.tag_trust * counts[common] ** -0.25
        tags = signals.item_tags.T.matrix.take(common).scale_rows(strengths)
        return Sparse.stack([users, tags])

    def _confidence(self) -> Array:
        """Popular items count for less. One with a single edge has nothing to teach."""
        degrees = self._signals.held.T.degrees()
        known = np.count_nonzero(degrees + self._signals.item_tags.degrees())
        relative = np.maximum(degrees, 1) * known * inverse(np.array(degrees.sum(dtype=float)))
        confidence: Array = np.where(relative > 0, raised(relative, -0.15), 1)
        return confidence * (self._rows.column_counts() > 1)

    def _fit(self, confidence: Array) -> Array:
        rows = self._rows.scale_columns(confidence)
        del self._rows
        columns = rows.transposed()
        users, items = (
            aligned_zeros(rows.height, self.rank),
            aligned_zeros(columns.height, self.rank),
        )
        np.random.default_rng(self._seed).random(dtype=np.float32, out=items)
        items -= 0.5
        items *= 0.01
        for _ in track(range(self._sweeps), self._sweeps, "Factorising"):
            self._sweep(rows, items, users)
            self._sweep(columns, users, items)
        return items

    def _sweep(self, matrix: Sparse, fixed: Array, solutions: Array) -> None:
        others, gram = as_block(frozen(fixed)), self._gram(self._square(fixed))
        work = matrix.indptr + 16 * np.arange(matrix.height + 1)
        cuts = np.searchsorted(work, np.linspace(0, work[-1], _TASKS_A_THREAD * self._threads + 1))

        def solve(task: int) -> None:
            first, stop = cuts[task], cuts[task + 1]
            edges = matrix.indptr[first : stop + 1], matrix.indices, matrix.values
            refine_rows(*edges, others, gram, _STEPS, as_block(solutions[first:stop]))

        run_all(solve, range(len(cuts) - 1), self._threads)

    def _square(self, factors: Array) -> Array:
        """VᵀV, in pieces that do not depend on the number of threads, so neither does the sum."""
        pieces = spans(len(factors), _ROWS_A_GRAM)
        squares = run_all(lambda rows: factors[rows].T @ factors[rows], pieces, self._threads)
        return sum(squares, np.zeros((self.rank, self.rank), np.float32))

    def _gram(self, square: Array) -> Array:
        return _block(self._missing_weight * square + self._ridge * np.eye(self.rank))


def _block(matrix: Array) -> Array:
    aligned = aligned_zeros(*matrix.shape)
    aligned[:] = matrix
    return as_block(frozen(aligned))


def _bounds(factors: Array, spread: Array) -> Array:
    """The most that any taste can like each item (Cauchy-Schwarz), with a margin for rounding."""
    whiten = np.linalg.inv(np.linalg.cholesky(spread.astype(np.float64))).T.astype(np.float32)
    parts = [np.linalg.norm(factors[rows] @ whiten, axis=1) for rows in spans(len(factors), 2**16)]
    return 1.01 * np.concatenate([*parts, np.zeros(0)])
