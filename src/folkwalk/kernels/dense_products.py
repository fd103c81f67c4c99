"""Products of dense factors, each added up in one fixed order.

BLAS would give a row different last digits alone and in a batch, and would start its own threads.
A matrix `chunks` vectors wide comes as a block in which each row takes `chunks` elements.
"""

from folkwalk.kernels.jit import Array, kernel
from folkwalk.kernels.lanes import add_scaled, dot, load, store, zeros


@kernel
def multiply_dense(left: Array, right: Array, chunks: int, product: Array) -> None:
    """`left @ right`, where `left` is a plain matrix."""
    for chunk in range(chunks):
        for row in range(left.shape[0]):
            total = zeros(right)
            for inner in range(left.shape[1]):
                total = add_scaled(total, left[row, inner], load(right, inner * chunks + chunk))
            store(product, row * chunks + chunk, total)


@kernel
def multiply_at_edges(
    indptr: Array, indices: Array, left: Array, right: Array, chunks: int, products: Array
) -> None:
    """`left @ right.T`, at a sparse matrix's entries only."""
    for row in range(len(indptr) - 1):
        for edge in range(indptr[row], indptr[row + 1]):
            own, other = row * chunks, indices[edge] * chunks
            total = dot(load(left, own), load(right, other))
            for chunk in range(1, chunks):
                total += dot(load(left, own + chunk), load(right, other + chunk))
            products[edge] = total
