"""Implicit-feedback least squares, one row at a time, by conjugate gradients.

For a row with confidences c on some columns j, and `gram` = a VᵀV + λI, it solves

    (gram + Σ c_j v_j v_jᵀ) x = Σ c_j v_j
"""

from typing import Any

import numpy as np

from folkwalk.kernels.compiling import Array, Index, helper, kernel
from folkwalk.kernels.lanes import add_scaled, dot, lane, load, store, zeros

_CONVERGED = 1e-20


@helper
def times(matrix: Array, block: Array, row: Index) -> Any:
    """A symmetric matrix times one row of a block."""
    even, odd = zeros(matrix), zeros(matrix)
    for index in range(0, len(matrix), 2):
        even = add_scaled(even, lane(block, row, index), load(matrix, index))
        odd = add_scaled(odd, lane(block, row, index + 1), load(matrix, index + 1))
    return add_scaled(even, np.float32(1), odd)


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
    one = np.float32(1)
    solution = load(solutions, row)
    residual = add_scaled(zeros(gram), -one, times(gram, solutions, row))
    for edge in range(np.uint64(len(columns))):
        factor = load(factors, columns[edge])
        residual = add_scaled(residual, confidences[edge] * (one - dot(factor, solution)), factor)
    direction, error = residual, dot(residual, residual)
    for _ in range(steps):
        if error < _CONVERGED:
            break
        store(solutions, row, direction)
        image = times(gram, solutions, row)
        for edge in range(np.uint64(len(columns))):
            factor = load(factors, columns[edge])
            image = add_scaled(image, confidences[edge] * dot(factor, direction), factor)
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
