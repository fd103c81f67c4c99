"""Implicit-feedback least squares, one row at a time, by conjugate gradients.

For a row with confidences c on some columns j, and `gram` = a VᵀV + λI, it solves

    (gram + Σ c_j v_j v_jᵀ) x = Σ c_j v_j
"""

from typing import Any

import numpy as np

from folkwalk.kernels.jit import Array, Index, helper, kernel
from folkwalk.kernels.lanes import add_scaled, dot, lane, load, prefetch, store, zeros

_CONVERGED = 1e-20
_AHEAD = 8  # edges between asking for a factor and needing it


@helper
def times(matrix: Array, block: Array, row: Index) -> Any:
    """A symmetric matrix times one row of a block."""
    even, odd = zeros(matrix), zeros(matrix)
    for index in range(0, len(matrix), 2):
        even = add_scaled(even, lane(block, row, index), load(matrix, index))
        odd = add_scaled(odd, lane(block, row, index + 1), load(matrix, index + 1))
    return add_scaled(even, np.float32(1), odd)


@helper
def _image(block: Array, row: Index, edges: Any, factors: Array, gram: Array, target: Any) -> Any:
    """gram x + Σ c_j (v_j · x - target) v_j, for x in a block's row."""
    columns, confidences = edges
    image, last = times(gram, block, row), len(columns) - 1
    for edge in range(len(columns)):
        prefetch(factors, columns[np.uint64(min(edge + _AHEAD, last))])
        factor = load(factors, columns[np.uint64(edge)])
        excess = dot(factor, load(block, row)) - target
        image = add_scaled(image, confidences[np.uint64(edge)] * excess, factor)
    return image


@helper
def refine(
    solutions: Array,
    row: Index,
    columns: Array,
    confidences: Array,
    factors: Array,
    gram: Array,
    steps: int,
) -> None:
    """Move one row of `solutions` toward its optimum. The row is working memory meanwhile."""
    one, edges = np.float32(1), (columns, confidences)
    solution = load(solutions, row)
    residual = add_scaled(zeros(gram), -one, _image(solutions, row, edges, factors, gram, one))
    direction, error = residual, dot(residual, residual)
    for _ in range(steps):
        if error < _CONVERGED:
            break
        store(solutions, row, direction)
        image = _image(solutions, row, edges, factors, gram, np.float32(0))
        stride = error / dot(direction, image)
        solution = add_scaled(solution, stride, direction)
        residual = add_scaled(residual, -stride, image)
        error, before = dot(residual, residual), error
        direction = add_scaled(residual, error / before, direction)
    store(solutions, row, solution)


@kernel
def refine_rows(
    indptr: Array,
    columns: Array,
    confidences: Array,
    factors: Array,
    gram: Array,
    steps: int,
    solutions: Array,
) -> None:
    for row in range(len(solutions)):
        start, stop = indptr[row], indptr[row + 1]
        if start == stop:
            store(solutions, row, zeros(solutions))
        else:
            refine(
                solutions, row, columns[start:stop], confidences[start:stop], factors, gram, steps
            )
