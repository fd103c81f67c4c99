"""The least of a program on our libraries: import them, and run one small compiled loop."""

import numba
import numpy as np
import polars as pl
import scipy.sparse as sp


@numba.njit(cache=True)
def product_of(indptr, indices, values, vector):
    product = np.zeros(len(indptr) - 1)
    for row in range(len(product)):
        for edge in range(indptr[row], indptr[row + 1]):
            product[row] += values[edge] * vector[indices[edge]]
    return product


if __name__ == "__main__":
    matrix = sp.eye_array(20, format="csr")
    print(pl.Series(product_of(matrix.indptr, matrix.indices, matrix.data, np.ones(20))))
