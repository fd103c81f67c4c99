"""A small factorisation of the graph, which stands in for very long walks.

It is implicit-feedback alternating least squares, with a row for each user and each common tag.
Only the items' factors are kept: a query's own is solved from its items, so visitors have one too.
"""

import numpy as np

from folkwalk.graph.cache import checked
from folkwalk.graph.sparse import Sparse, inverse, raised
from folkwalk.kernels.blend import ItemFactors
from folkwalk.kernels.factors import refine_rows
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.models.base import Factors
from folkwalk.models.blend.questions import questions
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import one_blas_thread, run_all, spans

_STEPS = 2  # of conjugate gradients, for each row in each sweep
_COMMON_TAG = 5  # items
_TASKS_A_THREAD = 4
_ROWS_A_GRAM = 4096


class Factorisation:
    def __init__(self, weighted: WeightedGraph) -> None:
        self._weighted = weighted
        self._rank = weighted.hyperparameters.rank
        self._threads = weighted.graph.threads
        # Where users overlap more, the pairs that are missing say more, and so weigh more.
        savers = weighted.savers.astype(np.float64)
        users = np.count_nonzero(weighted.user_items.matrix.lengths())
        overlap = max((savers**2).sum() / max(savers.sum() * users, 1), 1e-6) / 0.04
        self._missing_weight = 0.03 * overlap**0.7 * weighted.hyperparameters.density
        self._ridge = 3 * overlap**0.2

    def fit(self, seed: int) -> Factors:
        """The items' factors, and the confidence in each. Learning may have fitted them already."""
        graph = self._weighted.graph
        if "blend" not in graph.cache.fitted:
            graph.cache.fitted["blend"] = self._fit(seed)
        return graph.cache.fitted["blend"]

    def _fit(self, seed: int) -> Factors:
        rows = self._rows(seed)
        confidence = self._confidence(rows)
        rows = rows.scale_columns(confidence)
        columns = rows.transposed()
        users, items = (aligned_zeros(side.height, self._rank) for side in (rows, columns))
        np.random.default_rng(seed).random(dtype=np.float32, out=items)
        items -= 0.5
        items *= 0.01
        sweeps = self._weighted.hyperparameters.sweeps
        with one_blas_thread():
            for _ in track(range(sweeps), sweeps, "Factorising"):
                self._sweep(rows, items, users)
                self._sweep(columns, users, items)
        return {"factors": frozen(items), "confidence": frozen(confidence)}

    def for_queries(self, fitted: Factors) -> ItemFactors:
        graph, rank = self._weighted.graph, self._rank
        factors = checked(fitted, "factors", (graph.items, rank))
        confidence = checked(fitted, "confidence", (graph.items,))
        with one_blas_thread():
            square = graph.cache.array("blend/gram", (rank, rank), lambda: self._square(factors))
            spread = square + (1e-5 * np.trace(square) + 1e-20) * np.eye(rank, dtype=np.float32)
            roots = self._weighted.per_item("bounds", lambda: np.sqrt(_bounds(factors, spread)))
        lengths = self._weighted.per_item("factor_lengths", lambda: _lengths(factors))
        return ItemFactors(
            as_block(factors), confidence, self._gram(square), _block(spread), roots, lengths
        )

    def _rows(self, seed: int) -> Sparse:
        weighted = self._weighted
        users, counts = weighted.user_items.matrix, weighted.tagged_items
        if weighted.hyperparameters.factorise_once:
            hidden = questions(weighted, seed).hidden
            strengths = users.values.copy()
            strengths[users.places(hidden.row_of_each_edge(), hidden.indices)] = 0
            users = users.with_values(strengths).without_zeros()
        if not weighted.item_tags.matrix.edges or not weighted.hyperparameters.tag_trust:
            return users
        common = np.flatnonzero(counts >= _COMMON_TAG)
        strengths = 2.5 * weighted.hyperparameters.tag_trust * counts[common] ** -0.25
        tags = weighted.item_tags.T.matrix.take(common).scale_rows(strengths)
        return Sparse.stack([users, tags])

    def _confidence(self, rows: Sparse) -> Array:
        """Popular items count for less. One with a single edge has nothing to teach."""
        degrees = self._weighted.user_items.T.degrees()
        known = np.count_nonzero(degrees + self._weighted.item_tags.degrees())
        relative = np.maximum(degrees, 1) * known * inverse(np.array(degrees.sum(dtype=float)))
        confidence: Array = np.where(relative > 0, raised(relative, -0.15), 1)
        return np.asarray(confidence * (rows.column_counts() > 1), np.float32)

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
        return sum(squares, np.zeros((self._rank, self._rank), np.float32))

    def _gram(self, square: Array) -> Array:
        return _block(self._missing_weight * square + self._ridge * np.eye(self._rank))


def _block(matrix: Array) -> Array:
    aligned = aligned_zeros(*matrix.shape)
    aligned[:] = matrix
    return as_block(frozen(aligned))


def _lengths(factors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", factors, factors))
    return lengths / np.median(lengths[lengths > 0]) if lengths.any() else lengths


def _bounds(factors: Array, spread: Array) -> Array:
    """Each item's highest possible factor score (Cauchy-Schwarz), with a margin for rounding."""
    whiten = np.linalg.inv(np.linalg.cholesky(spread.astype(np.float64))).T.astype(np.float32)
    parts = [np.linalg.norm(factors[rows] @ whiten, axis=1) for rows in spans(len(factors), 2**16)]
    return 1.01 * np.concatenate([*parts, np.zeros(0)])
