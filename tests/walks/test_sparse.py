"""Sparse's arithmetic equals NumPy's on dense arrays, for a few entries and for many."""

import numpy as np
import pytest

from folkwalk.graph.sparse import Sparse


def dense(matrix):
    assert matrix.to_scipy().has_canonical_format
    return matrix.to_scipy().toarray()


@pytest.mark.parametrize("entries", [0, 1, 60, 20_000])
def test_arithmetic_equals_dense(entries):
    random = np.random.default_rng(entries)
    pairs = []
    for _ in range(2):
        rows, columns, values = random.integers([[90], [90], [3]], size=(3, entries))
        expected = np.zeros((90, 90))
        np.add.at(expected, (rows, columns), values)
        pairs.append((Sparse.from_pairs(rows, columns, values, (90, 90)), expected))
    (left, a), (right, b) = pairs
    assert (dense(left) == a).all() and left.edges == np.count_nonzero(a)
    assert (dense(left + right) == a + b).all()
    assert (dense(left.pushed_through(right)) == a @ b).all()
    assert (dense(left.where(left.values > 1)) == a * (a > 1)).all()
    even = np.arange(90) % 2 == 0
    assert (dense(left.among(even)) == a * even).all()
    assert (left.at(*np.indices(a.shape).reshape(2, -1)) == a.ravel()).all()
    assert np.allclose(left.row_norms(), np.linalg.norm(a, axis=1))
