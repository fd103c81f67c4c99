"""A small factorisation of the graph, which stands in for very long walks.

It is implicit-feedback alternating least squares, with a row for each user and each common tag.
Only the items' factors are kept: a query's own is solved from its items, so visitors have one too.
"""

import numpy as np

from folkwalk.graph.cache import checked
from folkwalk.graph.draws import scrambled
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.blend import ItemFactors
from folkwalk.kernels.factors import refine_rows
from folkwalk.kernels.jit import Array, frozen
from folkwalk.kernels.lanes import aligned_zeros, as_block
from folkwalk.models.base import Factors
from folkwalk.models.blend.weighted_graph import WeightedGraph
from folkwalk.runtime.progress import track
from folkwalk.runtime.threads import one_blas_thread, run_all, spans

_STEPS = 2  # of conjugate gradients, for each row in each sweep
_WARM_SWEEPS = 2  # after those on the graph that learning hid a part of
_FOLDING_STEPS = 6
# Smaller data is always fitted from the start, which takes a few milliseconds.
_FEWEST_PAIRS_TO_REUSE = 5000
# An item is folded in again, and all are fitted again, once their pairs have changed by so much.
_DRIFT = 0.25
_STARTS = 1024  # random rows, of which each item starts from the sum of three
_COMMON_TAG = 5  # items
_MANY_ITEMS = 0.98  # a quantile of users
_TASKS_A_THREAD = 4
_ROWS_A_GRAM = 4096


class Factorisation:
    def __init__(self, weighted: WeightedGraph) -> None:
        self._weighted = weighted
        self._rank = weighted.hyperparameters.rank
        self._is_large = weighted.user_items.matrix.edges >= _FEWEST_PAIRS_TO_REUSE
        self._threads = weighted.graph.threads
        # Where users overlap more, the pairs that are missing say more, and so weigh more.
        savers = weighted.savers.astype(np.float64)
        users = np.count_nonzero(weighted.user_items.matrix.lengths())
        overlap = max((savers**2).sum() / max(savers.sum() * users, 1), 1e-6) / 0.04
        self._missing_weight = 0.03 * overlap**0.7 * weighted.hyperparameters.density
        self._ridge = 3 * overlap**0.2

    def fit(self, seed: int, leave: list[Array] | None = None) -> Factors:
        """The items' factors, and what folding in needs. Both sides' are left in `leave`."""
        graph, sweeps = self._weighted.graph, self._weighted.hyperparameters.sweeps
        rows, confidence = self._rows()
        columns, users = rows.transposed(), aligned_zeros(rows.height, self._rank)
        if start := graph.cache.warm_start:
            items, users[: graph.users], sweeps = start.pop(), start.pop(), _WARM_SWEEPS
        else:
            items = self._random_start(seed, columns.lengths() > 0)
        with one_blas_thread():
            for _ in track(range(sweeps), sweeps, "Factorising"):
                self._solve(rows, items, self._square(items, columns), users)
                self._solve(columns, users, user_square := self._square(users, rows), items)
        if leave is not None and self._is_large:
            leave[:] = users[: graph.users], items
        return {
            "factors": frozen(items),
            "confidence": frozen(confidence),
            "user_square": user_square,
            "fitted_pairs": columns.lengths().astype(np.int32),
            "folded": np.zeros(0, np.int64),
            "replaced": items[:0],
        }

    def fold_in(self, earlier: Factors, codes: Array) -> Factors | None:
        """Keep the fitted factors, and solve only for the items whose pairs have changed much.

        It always starts from the factors as they were fitted, so the result does not depend on
        the updates in between. None if they are too far out of date.
        """
        if "fitted_pairs" not in earlier or not self._is_large:
            return None
        (rows, confidence), known = self._rows(), codes >= 0
        pairs, fitted_pairs = rows.column_counts(), np.append(earlier["fitted_pairs"], 0)[codes]
        if np.abs(pairs - fitted_pairs).sum() >= _DRIFT * fitted_pairs.sum():
            return None
        items = aligned_zeros(len(codes), self._rank)
        np.take(earlier["factors"], codes, axis=0, out=items, mode="clip")
        items[~known] = 0
        restored = np.flatnonzero(np.isin(codes, earlier["folded"]))
        items[restored] = earlier["replaced"][earlier["folded"].searchsorted(codes[restored])]

        is_stale = np.abs(pairs - fitted_pairs) > _DRIFT * fitted_pairs
        stale, changed = np.flatnonzero(is_stale), rows.among(is_stale)
        holders = np.flatnonzero(changed.lengths())
        users, solved = (aligned_zeros(len(side), self._rank) for side in (holders, stale))
        solved[:] = replaced = items[stale]
        with one_blas_thread():
            self._solve(rows.take(holders), items, self._square(items), users, _FOLDING_STEPS)
        columns = changed.take(holders).transposed().take(stale)
        user_square = checked(earlier, "user_square", (self._rank, self._rank))
        self._solve(columns, users, user_square, solved, _FOLDING_STEPS)
        items[stale] = solved
        return {
            "factors": frozen(items),
            "confidence": frozen(confidence),
            "user_square": user_square,
            "fitted_pairs": fitted_pairs.astype(np.int32),
            "folded": stale,
            "replaced": replaced,
        }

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

    def _random_start(self, seed: int, wanted: Array) -> Array:
        table = np.random.default_rng(seed).random((_STARTS, self._rank), np.float32) - 0.5
        table *= 0.006
        bits = scrambled(self._weighted.graph.rows.item_hashes()[wanted], seed)
        items = aligned_zeros(len(wanted), self._rank)
        items[wanted] = sum(table[bits // _STARTS**part % _STARTS] for part in range(3))
        return items

    def _rows(self) -> tuple[Sparse, Array]:
        """The users' rows and then the tags', and the confidence that each item is scaled by."""
        weighted = self._weighted
        rows, counts = weighted.user_items.matrix, weighted.tagged_items
        if (lone := rows.lengths() == 1).any():  # they link nothing
            rows = rows.where(~lone.repeat(rows.lengths()))
        if rows.edges:  # a user with far more items than others would bend the factors to them
            lengths = rows.lengths()
            many = np.quantile(lengths[lengths > 0], _MANY_ITEMS)
            rows = rows.scale_rows(many / np.maximum(lengths, many))
        if weighted.item_tags.matrix.edges and weighted.hyperparameters.tag_trust:
            common = np.flatnonzero(counts >= _COMMON_TAG)
            strengths = 2.5 * weighted.hyperparameters.tag_trust * counts[common] ** -0.25
            tags = weighted.item_tags.T.matrix.take(common).scale_rows(strengths)
            rows = Sparse.stack([rows, tags])
        confidence = self._confidence(rows)
        return rows.scale_columns(confidence), confidence

    def _confidence(self, rows: Sparse) -> Array:
        """Popular items count for less. One with a single edge has nothing to teach."""
        degrees = self._weighted.user_items.T.degrees()
        linked = rows.column_counts() > 1
        usual = max(degrees[linked].sum(dtype=float) / max(linked.sum(), 1), 1)
        return np.asarray(linked * (np.maximum(degrees, 1) / usual) ** -0.15, np.float32)

    def _solve(
        self, matrix: Sparse, fixed: Array, square: Array, solutions: Array, steps: int = _STEPS
    ) -> None:
        others, gram = as_block(frozen(fixed)), self._gram(square)
        work = matrix.indptr + 16 * np.arange(matrix.height + 1)
        cuts = np.searchsorted(work, np.linspace(0, work[-1], _TASKS_A_THREAD * self._threads + 1))

        def solve(task: int) -> None:
            first, stop = cuts[task], cuts[task + 1]
            edges = matrix.indptr[first : stop + 1], matrix.indices, matrix.values
            refine_rows(*edges, others, gram, steps, as_block(solutions[first:stop]))

        run_all(solve, range(len(cuts) - 1), self._threads)

    def _square(self, factors: Array, edges: Sparse | None = None) -> Array:
        """VᵀV, in pieces that do not depend on the number of threads, so neither does the sum."""
        rows = np.arange(len(factors)) if edges is None else np.flatnonzero(edges.lengths())

        def square(span: slice) -> Array:
            piece = factors[rows[span]]
            return np.asarray(piece.T @ piece)

        squares = run_all(square, spans(len(rows), _ROWS_A_GRAM), self._threads)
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
